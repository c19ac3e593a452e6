#include "trace/given_names.h"

#include "trace/format/format.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\v\f"
#define NO_BREAK_SPACE "\xc2\xa0"

/// `line` is changed.
static struct error *add_line(given_names *names, char *line)
{
	for (char *space; (space = strstr(line, NO_BREAK_SPACE));)
		space[0] = space[1] = ' ';
	line += strspn(line, BLANKS);
	if (!*line || *line == '#')
		return NULL;
	char *end = line;
	errno = 0;
	struct given_name given = { 0 };
	if (!strncasecmp(line, "sub_", 4) && isxdigit((unsigned char)line[4]))
		given.address = strtoull(line + 4, &end, 16);
	if (end == line || errno || !strchr("@" BLANKS, *end))
		return error_new("expected sub_HEX, as `ptr-trace list` shows it, and then a name");
	size_t module_length = *end == '@' ? strcspn(end, BLANKS) : 0;
	char *name = end + module_length + strspn(end + module_length, BLANKS);
	size_t length = strcspn(name, "#");
	// Names such as `f::{lambda()#1}` hold the sign of a comment.
	while (name[length] && length && !strchr(BLANKS, name[length - 1]))
		length += 1 + strcspn(name + length + 1, "#");
	while (length && strchr(BLANKS, name[length - 1]))
		length--;
	if (!length || length > TRACE_MAX_TEXT)
		return error_new(length ? "the name is too long" : "the name is missing");
	given.module = module_length > 1 ? text_copy_n(end + 1, module_length - 1) : NULL;
	given.name = text_copy_n(name, length);
	VEC_PUSH(names, given);
	return NULL;
}

static int compare_names(const void *a, const void *b)
{
	const struct given_name *left = a, *right = b;
	int order = COMPARE(left->address, right->address);
	return order ? order
		     : strcmp(right->module ? right->module : "", left->module ? left->module : "");
}

struct error *given_names_add(given_names *names, const char *source, const char *text)
{
	for (size_t number = 1; *text; number++) {
		SCOPED(heap) char *line = text_copy_n(text, strcspn(text, "\r\n"));
		text += strlen(line);
		text += starts_with(text, "\r\n") ? 2 : !!*text;
		TRY(error_wrap(add_line(names, line), "%s, line %zu", source, number));
	}
	VEC_SORT(names, compare_names);
	for (size_t i = 1; i < names->count; i++) {
		const struct given_name *name = &names->items[i];
		if (!compare_names(name - 1, name) && strcmp(name[-1].name, name->name) != 0)
			return error_new("%s: sub_%llx is called both %s and %s", source,
					 (unsigned long long)name->address, name[-1].name,
					 name->name);
	}
	return NULL;
}

void given_names_deinit(given_names *names)
{
	VEC_EACH(name, names) {
		free(name->module);
		free(name->name);
	}
	VEC_FREE(names);
}

const char *given_name_at(const given_names *names, const char *module, bool is_program,
			  uint64_t address)
{
	for (struct given_name *name = names ? VEC_FROM(names, address, address) : NULL;
	     name && name <= &VEC_LAST(names) && name->address == address; name++) {
		if (name->module ? strstr(module, name->module) != NULL : is_program) {
			name->is_used = true;
			return name->name;
		}
	}
	return NULL;
}

void given_names_warn(const given_names *names, const struct warner *warner)
{
	if (!names || !names->count)
		return;
	VEC_EACH(name, names) {
		if (name->is_used)
			return;
	}
	warner_say(
		warner,
		"--names fits no function that lacks a name; HEX is its address in the file, as `list` shows it");
}

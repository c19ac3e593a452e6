#include "cli/advice.h"

#include "base/buffer.h"
#include "base/spelling.h"
#include "cli/option_scan.h"
#include "policy/survey.h"

#include <string.h>
#include <unistd.h>

typedef VEC(const char *) candidate_list;

/// As in `a, b or c`. Frees the list.
static char *join_words(candidate_list *words, const char *prefix, const char *conjunction)
{
	struct buffer text = { 0 };
	for (size_t i = 0; i < words->count; i++)
		buffer_printf(&text, "%s%s%s",
			      !i		     ? ""
			      : i + 1 < words->count ? ", "
						     : conjunction,
			      prefix, words->items[i]);
	VEC_FREE(words);
	return buffer_take_text(&text);
}

struct nearest {
	const char *typed;
	size_t distance;
	candidate_list words;
};

static struct nearest nearest_to(const char *typed)
{
	return (struct nearest){ .typed = typed, .distance = spelling_tolerance(strlen(typed)) };
}

static void consider(struct nearest *nearest, const char *word)
{
	size_t distance = spelling_distance(nearest->typed, word, nearest->distance);
	if (distance < nearest->distance)
		nearest->words.count = 0;
	if (distance <= nearest->distance) {
		nearest->distance = distance;
		VEC_PUSH(&nearest->words, word);
	}
}

struct search {
	const char *option; ///< With its dashes.
	bool found;
};

static void look_for_option(void *context, const struct syntax *syntax)
{
	struct search *search = context;
	SCOPED(vec) option_list options = option_list_of(syntax);
	const struct argp_option *option = search->option[1] == '-'
						   ? option_named(&options, search->option + 2)
						   : option_lettered(&options, search->option[1]);
	search->found = option && option_is_shown(option);
}

static candidate_list commands_with(const struct command *commands, const char *option)
{
	candidate_list names = { 0 };
	for (const struct command *command = commands; command->name; command++) {
		struct search search = { .option = option };
		command_inspect(command, look_for_option, &search);
		if (search.found)
			VEC_PUSH(&names, command->name);
	}
	return names;
}

static candidate_list options_like(const option_list *options, const char *name)
{
	struct nearest nearest = nearest_to(name);
	VEC_EACH(option, options)
		if (option->name && option_is_shown(option))
			consider(&nearest, option->name);
	if (nearest.words.count || strlen(name) < 4)
		return nearest.words;
	VEC_EACH(option, options)
		if (option->name && option_is_shown(option) &&
		    (strstr(option->name, name) || strstr(name, option->name) == name))
			VEC_PUSH(&nearest.words, option->name);
	return nearest.words;
}

static struct error *unknown_option(const struct invocation *invocation, const option_list *options,
				    const char *option)
{
	const char *command = invocation->command;
	const char *name = command ? command : invocation->commands[0].name;
	SCOPED(heap)
	char *start = command ? text_format("%s has no option %s", command, option)
			      : text_format("there is no option %s here", option);
	candidate_list owners = commands_with(invocation->commands, option);
	if (owners.count) {
		SCOPED(heap) char *list = join_words(&owners, "", " and ");
		return error_new("%s; it belongs to %s", start, list);
	}
	candidate_list near =
		option[1] == '-' ? options_like(options, option + 2) : (candidate_list){ 0 };
	if (near.count) {
		SCOPED(heap) char *list = join_words(&near, "--", " or ");
		return error_new("%s; did you mean %s?", start, list);
	}
	return error_new("%s; see `ptr-trace %s --help`", start, name);
}

static struct error *ambiguous_option(const option_list *options, const char *start)
{
	candidate_list names = { 0 };
	VEC_EACH(option, options)
		if (option->name && !strncmp(option->name, start + 2, strlen(start + 2)))
			VEC_PUSH(&names, option->name);
	SCOPED(heap) char *list = join_words(&names, "--", " or ");
	return error_new("%s could be %s", start, list);
}

static struct error *explain(const struct invocation *invocation, const option_list *options,
			     const struct scan *scan)
{
	if (scan->fault == SCAN_UNKNOWN)
		return unknown_option(invocation, options, scan->option);
	if (scan->fault == SCAN_AMBIGUOUS)
		return ambiguous_option(options, scan->option);
	if (scan->fault == SCAN_UNWANTED_VALUE)
		return error_new("%s takes no value", scan->option);
	if (scan->awaiting)
		return error_new("%s needs a value: %s", scan->option, scan->awaiting->arg);
	return error_new("cannot read the options; see `ptr-trace --help`");
}

struct error *advise_on_options(const struct invocation *invocation, const struct syntax *syntax,
				char *const *words, int count)
{
	SCOPED(vec) option_list options = option_list_of(syntax);
	struct scan scan = scan_words(&options, syntax->program, words, count);
	return explain(invocation, &options, &scan);
}

static candidate_list commands_like(const struct command *commands, const char *word)
{
	struct nearest nearest = nearest_to(word);
	nearest.distance = strlen(word) < 6 ? 1 : 2;
	for (const struct command *command = commands; command->name; command++)
		consider(&nearest, command->name);
	return nearest.words;
}

/// Also true for any file in the current folder, which the launch will try.
static bool may_be_a_program(const char *word)
{
	SCOPED(heap) char *path = survey_find_program(word);
	return strchr(path, '/') || !access(word, F_OK);
}

struct error *advise_on_program(const struct command *commands, const char *word)
{
	candidate_list near = commands_like(commands, word);
	SCOPED(heap) char *list = join_words(&near, "", " or ");
	if (!*list || may_be_a_program(word))
		return NULL;
	if (command_named(commands, word))
		return error_new(
			"%s is no program in PATH, and a command cannot stand here; start with `ptr-trace %s`",
			word, word);
	return error_new("%s is neither a command nor a program in PATH; did you mean %s?", word,
			 list);
}

struct error *advise_on_other_tools(const char *word, const char *before, bool may_be_command)
{
	bool is_recv = may_be_command && !strcmp(word, "recv");
	if ((!is_recv && strcmp(before, "-e") != 0) || may_be_a_program(word))
		return NULL;
	if (is_recv)
		return error_new("uftrace's recv is not built; " FOR_ANOTHER_HOST);
	// ltrace has a `+` between names.
	SCOPED(heap) char *names = text_copy(word);
	for (char *at = names; (at = strchr(at, '+'));)
		*at = ';';
	return error_new("-e takes no function here; for ltrace's `-e %s`, use -P '%s'", word,
			 names);
}

struct error *advise_on_command(const struct command *commands, const char *word)
{
	candidate_list near = commands_like(commands, word);
	SCOPED(heap) char *list = join_words(&near, "", " or ");
	return *list ? error_new("there is no command %s; did you mean %s?", word, list)
		     : error_new("there is no command %s; `ptr-trace --help` lists them", word);
}

#include "trace/source_filter.h"

#include <string.h>

static struct error *add_rule(struct source_filter *filter, const char *text,
			      enum match_style style)
{
	const char *at = strrchr(text, '@');
	if (at && strcmp(at, "@hide") != 0)
		return error_new("-L %s: only @hide may follow the file", text);
	size_t length = at ? (size_t)(at - text) : strlen(text);
	if (!length)
		return error_new("-L '%s' names no file or folder", text);
	VEC_PUSH(&filter->rules,
		 (struct source_rule){ .text = text_copy_n(text, length), .hides = at });
	struct source_rule *rule = &VEC_LAST(&filter->rules);
	filter->chooses |= !rule->hides;
	// Dots and pluses are too common in the names of files to make one a regex.
	if (!strpbrk(rule->text, "*?[^$|(\\"))
		return NULL;
	return pattern_set_new("-L", (const char *[]){ rule->text, NULL }, style, &rule->wild);
}

struct error *source_filter_init(struct source_filter *filter, const char *const *texts,
				 enum match_style style)
{
	*filter = (struct source_filter){ 0 };
	for (; texts && *texts; texts++)
		TRY(add_rule(filter, *texts, style));
	return NULL;
}

void source_filter_deinit(struct source_filter *filter)
{
	VEC_EACH(rule, &filter->rules) {
		free(rule->text);
		pattern_set_free(rule->wild);
	}
	VEC_FREE(&filter->rules);
}

/// Whether `part` is a run of whole components of `path`.
static bool has_components(const char *path, const char *part)
{
	size_t length = strlen(part);
	for (const char *at = path; (at = strstr(at, part)); at++)
		if ((at == path || at[-1] == '/' || *part == '/') &&
		    (!at[length] || at[length] == '/' || part[length - 1] == '/'))
			return true;
	return false;
}

static bool matches(struct source_rule *rule, const char *file)
{
	if (!rule->wild)
		return has_components(file, rule->text);
	return pattern_set_match(rule->wild, &(struct function_name){ .shown = file }) ||
	       pattern_set_match(rule->wild, &(struct function_name){ .shown = path_name(file) });
}

bool source_filter_hides(struct source_filter *filter, const char *file)
{
	bool chosen = !filter->chooses, hidden = false;
	filter->saw_source |= file != NULL;
	VEC_EACH(rule, &filter->rules) {
		if (!file || !matches(rule, file))
			continue;
		rule->matched = true;
		hidden |= rule->hides;
		chosen |= !rule->hides;
	}
	return hidden || !chosen;
}

void source_filter_warn(const struct source_filter *filter, const struct warner *warner)
{
	VEC_EACH(rule, &filter->rules)
		if (!rule->matched)
			warner_say(
				warner, "-L %s matches no source file%s", rule->text,
				filter->saw_source
					? ""
					: "; none is known, so build with -g and record with --srcline");
}

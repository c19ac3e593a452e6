#include "trace/pattern.h"

#include "base/buffer.h"
#include "base/spelling.h"
#include "base/vec.h"
#include "trace/path.h"

#include <fnmatch.h>
#include <regex.h>
#include <string.h>

#define SUGGESTIONS 3
#define UNNAMED_PREFIX "sub_"

struct suggestion {
	char *name;
	size_t distance;
};

struct pattern {
	char *given; ///< With its @MODULE.
	char *text;
	char *module; ///< NULL for any.
	size_t length;
	bool wild; ///< Still taken as a regex or glob.
	bool takes_back;
	bool may_have_facets;
	bool is_whole; ///< It is some function's whole name, so it stands for no other's end.
	regex_t *regex;
	bool matched;
	struct suggestion nearest[SUGGESTIONS]; ///< Best first.
};

struct pattern_set {
	char *option;
	VEC(struct pattern) patterns;
	bool has_taken_back;
};

/// C++ has names such as `operator[]` and `operator*`, Go has `main.(*T).run`, and Rust has
/// `{{closure}}`. These must be accepted even where they are no valid regex.
static bool may_be_a_name(const char *text)
{
	return strstr(text, "operator") || strstr(text, "(*") || strstr(text, "::{");
}

static struct error *compile(struct pattern *pattern, const char *option)
{
	SCOPED(heap) regex_t *regex = NEW(regex_t);
	int code = regcomp(regex, pattern->text, REG_EXTENDED | REG_NOSUB);
	if (!code) {
		pattern->regex = TAKE(regex);
		return NULL;
	}
	pattern->wild = false;
	if (may_be_a_name(pattern->text))
		return NULL;
	char reason[128];
	regerror(code, regex, reason, sizeof(reason));
	return error_new("%s %s is not a valid regular expression: %s%s", option, pattern->given,
			 reason, pattern->text[0] == '*' ? "; for a glob, add --match=glob" : "");
}

const char *pattern_list_item_end(const char *text)
{
	// Brackets in a function's pattern need not pair up.
	const char *sign = text + strcspn(text, "@;");
	return expression_find(*sign == '@' ? sign : text, ";");
}

static struct error *add_pattern(struct pattern_set *set, const char *given, enum match_style style)
{
	bool takes_back = set->patterns.count && starts_with(given, PATTERN_TAKES_BACK);
	set->has_taken_back |= takes_back;
	given += takes_back ? strlen(PATTERN_TAKES_BACK) : 0;
	const char *at = strrchr(given, '@');
	size_t length = at ? (size_t)(at - given) : strlen(given);
	if (!length)
		return error_new("%s '%s' names no function; '.' matches them all", set->option,
				 given);
	if (at && !at[1])
		return error_new("%s %s names no module after the @", set->option, given);
	VEC_PUSH(&set->patterns,
		 (struct pattern){ .given = text_copy(given),
				   .text = text_copy_n(given, length),
				   .module = at ? text_copy(path_name(at + 1)) : NULL,
				   .length = length,
				   .takes_back = takes_back,
				   .may_have_facets = strpbrk(given, "(<:") });
	struct pattern *pattern = &VEC_LAST(&set->patterns);

	// `-P.` means every function under either style.
	if (style == MATCH_GLOB && strcmp(pattern->text, ".") != 0) {
		pattern->wild = strpbrk(pattern->text, "*?[\\");
		return NULL;
	}
	pattern->wild = strpbrk(pattern->text, ".?*+^$|()[]{}\\");
	return pattern->wild ? compile(pattern, set->option) : NULL;
}

struct error *pattern_set_new(const char *option, const char *const *texts, enum match_style style,
			      struct pattern_set **out)
{
	SCOPED(pattern_set) struct pattern_set *set = NEW(struct pattern_set);
	set->option = text_copy(option);
	for (; texts && *texts; texts++)
		TRY(add_pattern(set, *texts, style));
	*out = TAKE(set);
	return NULL;
}

void pattern_set_free(struct pattern_set *set)
{
	if (!set)
		return;
	VEC_EACH(pattern, &set->patterns) {
		if (pattern->regex)
			regfree(pattern->regex);
		free(pattern->regex);
		free(pattern->given);
		free(pattern->text);
		free(pattern->module);
		for (size_t i = 0; i < SUGGESTIONS; i++)
			free(pattern->nearest[i].name);
	}
	VEC_FREE(&set->patterns);
	free(set->option);
	free(set);
}

bool pattern_set_is_empty(const struct pattern_set *set)
{
	return !set->patterns.count;
}

static bool equals(const struct pattern *pattern, const char *name)
{
	return name && !strncmp(name, pattern->text, pattern->length) &&
	       (!name[pattern->length] || is_clone_suffix(name + pattern->length));
}

/// One of a function's names.
struct spelling {
	struct function_name name; ///< With that one as its symbol.
	const char *simple;	   ///< What patterns go by, whatever style is shown.
	char *owned;
};

static void spelling_cleanup(struct spelling *spelling)
{
	free(spelling->owned);
}

/// `index` is 0 for the name that is shown, and then counts the aliases.
static struct spelling spell(const struct function_name *name, size_t index)
{
	struct spelling spelling = { *name, name->shown, NULL };
	const char *symbol = spelling.name.symbol = index ? name->aliases[index - 1] : name->symbol;
	if (symbol && name->demangle && (index || name->style != DEMANGLE_SIMPLE))
		spelling.simple = spelling.owned = name->demangle(symbol, DEMANGLE_SIMPLE);
	if (index)
		spelling.name.shown = spelling.simple;
	return spelling;
}

static bool spells(const struct pattern *pattern, const struct function_name *name,
		   const char *simple)
{
	return equals(pattern, simple) ||
	       (pattern->may_have_facets && function_answers_to(name, simple, pattern->text));
}

static bool is_name_of(const struct pattern *pattern, const struct spelling *spelling)
{
	const struct function_name *name = &spelling->name;
	return equals(pattern, name->shown) || equals(pattern, name->symbol) ||
	       spells(pattern, name, spelling->simple);
}

/// As in gdb, the outer scopes may be left out.
static bool is_end_of(const struct pattern *pattern, const struct spelling *spelling)
{
	for (const char *at = spelling->simple; !pattern->is_whole && (at = strstr(at, "::"));) {
		if (spells(pattern, &spelling->name, at += strlen("::")))
			return true;
	}
	return false;
}

static bool covers_module(const struct pattern *pattern, const char *module)
{
	return !pattern->module || (module && strstr(module, pattern->module));
}

static bool covers(const struct pattern *pattern, const struct function_name *name)
{
	return covers_module(pattern, name->module) ||
	       (name->is_library_call && !strcasecmp(pattern->module, LIBRARY_CALLS_MODULE));
}

static void consider_suggesting(struct pattern *pattern, const char *name)
{
	size_t limit = spelling_tolerance(pattern->length);
	size_t distance = spelling_distance(pattern->text, name, limit);
	if (distance > limit) {
		// A name given without its scope or prefix is a likelier slip than a distant typo.
		if (pattern->length < 3 || !strstr(name, pattern->text))
			return;
		distance = 2;
	}
	struct suggestion *nearest = pattern->nearest;
	size_t place = 0;
	for (; place < SUGGESTIONS && nearest[place].name && nearest[place].distance <= distance;
	     place++)
		if (!strcmp(nearest[place].name, name))
			return;
	if (place == SUGGESTIONS)
		return;
	free(nearest[SUGGESTIONS - 1].name);
	memmove(&nearest[place + 1], &nearest[place], (SUGGESTIONS - 1 - place) * sizeof(*nearest));
	nearest[place] = (struct suggestion){ text_copy(name), distance };
}

static void learn(struct pattern *pattern, const struct spelling *spelling)
{
	if (!covers(pattern, &spelling->name))
		return;
	if (is_name_of(pattern, spelling)) {
		pattern->wild = false;
		pattern->matched = pattern->is_whole = true;
	} else if (!pattern->matched) {
		consider_suggesting(pattern, spelling->simple);
	}
}

void pattern_set_learn(struct pattern_set *set, const struct function_name *name)
{
	for (size_t i = 0; set->patterns.count && i <= name->alias_count; i++) {
		SCOPED(spelling) struct spelling spelling = spell(name, i);
		VEC_EACH(pattern, &set->patterns)
			learn(pattern, &spelling);
	}
}

static bool matches_wild(const struct pattern *pattern, const char *name)
{
	return pattern->regex ? !regexec(pattern->regex, name, 0, NULL, 0)
			      : !fnmatch(pattern->text, name, 0);
}

static bool matches(const struct pattern *pattern, const struct spelling *spelling)
{
	const char *shown = spelling->name.shown;
	return covers(pattern, &spelling->name) &&
	       (is_name_of(pattern, spelling) || is_end_of(pattern, spelling) ||
		(pattern->wild && (matches_wild(pattern, spelling->simple) ||
				   (shown != spelling->simple && matches_wild(pattern, shown)))));
}

bool pattern_set_match(struct pattern_set *set, const struct function_name *name)
{
	// Of those that match any of its names, the last one decides.
	const struct pattern *last = NULL;
	for (size_t i = 0; set->patterns.count && i <= name->alias_count; i++) {
		SCOPED(spelling) struct spelling spelling = spell(name, i);
		VEC_EACH(pattern, &set->patterns) {
			bool is_settled = last && pattern->matched &&
					  (pattern <= last || !set->has_taken_back);
			if (is_settled || !matches(pattern, &spelling))
				continue;
			pattern->matched = true;
			last = last && last > pattern ? last : pattern;
		}
	}
	return last && !last->takes_back;
}

bool pattern_set_is_exact(const struct pattern_set *set)
{
	VEC_EACH(pattern, &set->patterns)
		if (pattern->wild)
			return false;
	return true;
}

bool pattern_set_names_module(const struct pattern_set *set, const char *module)
{
	VEC_EACH(pattern, &set->patterns)
		if (pattern->module && covers_module(pattern, module))
			return true;
	return false;
}

/// Whether a regex or glob needs a character that no sub_HEX has. Only the plain text before its
/// first special character is judged, so the answer errs towards no.
static bool needs_other_letters(const char *text)
{
	if (strchr(text, '|'))
		return false;
	text += *text == '^';
	size_t plain = strcspn(text, ".?*+$()[]{}\\");
	if (plain && text[plain] && strchr("?*{", text[plain]))
		plain--;
	return strspn(text, UNNAMED_PREFIX "0123456789abcdef") < plain;
}

bool pattern_set_may_match_unnamed(const struct pattern_set *set)
{
	VEC_EACH(pattern, &set->patterns)
		if (pattern->wild ? !needs_other_letters(pattern->text)
				  : !strncmp(pattern->text, UNNAMED_PREFIX, strlen(UNNAMED_PREFIX)))
			return true;
	return false;
}

void pattern_set_warn(const struct pattern_set *set, absence_explainer explain, void *context,
		      const struct warner *warner)
{
	VEC_EACH(pattern, &set->patterns) {
		if (pattern->matched || pattern->takes_back)
			continue;
		SCOPED(buffer) struct buffer hint = { 0 };
		SCOPED(heap) char *reason = explain ? explain(context, pattern->text) : NULL;
		const struct suggestion *nearest = pattern->nearest;
		if (reason) {
			buffer_printf(&hint, "; %s", reason);
		} else if (nearest[0].name) {
			buffer_printf(&hint, "; did you mean %s", nearest[0].name);
			for (size_t i = 1; i < SUGGESTIONS && nearest[i].name &&
					   nearest[i].distance == nearest[0].distance;
			     i++)
				buffer_printf(&hint, " or %s", nearest[i].name);
			buffer_append_text(&hint, "?");
		}
		warner_say(warner, "%s %s matches no function%s", set->option, pattern->given,
			   buffer_text(&hint));
	}
}

void pattern_set_warn_uncalled(const struct pattern_set *set, absence_explainer explain,
			       void *context, const struct warner *warner)
{
	VEC_EACH(pattern, &set->patterns) {
		SCOPED(heap)
		char *reason = pattern->is_whole ? explain(context, pattern->text) : NULL;
		if (reason)
			warner_say(warner, "%s %s has no calls; %s", set->option, pattern->given,
				   reason);
	}
}

#include "trace/import/uftrace/specs.h"

#include "trace/automaton.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/// `PATTERN[@[MODULE,]SPECS]`
struct spec_rule {
	char *name;   ///< Demangled.
	char *common; ///< From common_name().
	char *specs;
	struct automaton *automaton; ///< NULL if the pattern is a name.
};

/// A function as the rules see it.
struct candidate {
	const struct saved_module *module;
	const struct saved_symbol *symbol;
	const struct saved_function *debug; ///< May be NULL.
	const char *name, *common;
};

static char *simple_name(const struct spec_chooser *chooser, const char *symbol)
{
	return chooser->demangle ? chooser->demangle(symbol, DEMANGLE_SIMPLE) : text_copy(symbol);
}

static void remove_all(char *text, const char *part)
{
	size_t length = strlen(part);
	while ((text = strstr(text, part)))
		memmove(text, text + length, strlen(text + length) + 1);
}

/// What is left of a name without the parts that uftrace spells otherwise than we do, as in
/// `_GLOBAL__N_1::f::cxx11`, `std::basic_ostream::put` and `Box::operator(cast)`.
static char *common_name(const char *name)
{
	char *text = text_copy(name), *at;
	remove_all(text, "_GLOBAL__N_1::");
	remove_all(text, "::cxx11");
	if (starts_with(text, "std::"))
		remove_all(text, "basic_");
	if ((at = strstr(text, "operator\"\"")))
		at[strlen("operator\"\"")] = 0;
	if ((at = strstr(text, "operator(cast)")) ||
	    ((at = strstr(text, "operator ")) && !starts_with(at, "operator new") &&
	     !starts_with(at, "operator delete")))
		at[strlen("operator")] = 0;
	return text;
}

/// uftrace leaves the suffix of a clone out of a C++ name.
static char *candidate_name(const struct spec_chooser *chooser, const char *symbol)
{
	SCOPED(heap)
	char *stem = text_copy_n(symbol, strcspn(symbol, starts_with(symbol, "_Z") ? "." : ""));
	return simple_name(chooser, stem);
}

static bool is_pattern(const char *text, enum match_style style)
{
	return !starts_with(text, "operator ") &&
	       strpbrk(text, style == MATCH_GLOB ? "*?[" : ".?*+-^$|()[]{}");
}

/// Returns whether it has understood them all.
static bool add_rules(const struct spec_chooser *chooser, const char *list, enum match_style style,
		      const struct warner *damage, spec_rules *rules)
{
	bool is_whole = true;
	SCOPED(heap) char *copy = text_copy(list);
	for (char *rest = copy, *specs; (specs = strsep(&rest, ";"));) {
		const char *pattern = strsep(&specs, "@");
		if (!*pattern)
			continue;
		struct spec_rule rule = { .name = simple_name(chooser, pattern),
					  .specs = text_copy(specs ? specs : "") };
		rule.common = common_name(rule.name);
		SCOPED(error)
		struct error *error = is_pattern(rule.name, style)
					      ? automaton_compile(rule.name, style, &rule.automaton)
					      : NULL;
		if (error)
			warner_say(
				damage,
				"values are left out, since the pattern %s cannot be matched: %s",
				pattern, error->message);
		is_whole &= !error;
		VEC_PUSH(rules, rule);
	}
	return is_whole;
}

void spec_chooser_init(struct spec_chooser *chooser, const struct header *header,
		       demangler demangle, const struct warner *damage)
{
	static const char *const given[] = { "argspec", "retspec" }, *const known[] = { "argauto",
											"retauto" };
	enum match_style style =
		strcmp(header_value(header, "pattern_type"), "glob") ? MATCH_REGEX : MATCH_GLOB;
	*chooser = (struct spec_chooser){ .word_size = header->word_size, .demangle = demangle };
	chooser->has_auto_args = *header_value(header, "auto-args");
	for (size_t side = 0; side < COUNT(given); side++) {
		chooser->is_unsure[side] = !add_rules(chooser, header_value(header, given[side]),
						      style, damage, &chooser->given[side]);
		add_rules(chooser, header_value(header, known[side]), style, damage,
			  &chooser->known[side]);
	}
}

static void rules_deinit(spec_rules *rules)
{
	VEC_EACH(rule, rules) {
		free(rule->name);
		free(rule->common);
		free(rule->specs);
		free(rule->automaton);
	}
	VEC_FREE(rules);
}

void spec_chooser_deinit(struct spec_chooser *chooser)
{
	for (size_t side = 0; side < COUNT(chooser->given); side++) {
		rules_deinit(&chooser->given[side]);
		rules_deinit(&chooser->known[side]);
	}
}

/// What follows the slash: a letter, and a size in bits. A struct's is in bytes.
static void read_format(const char *text, struct value_spec *spec)
{
	if (isalpha((unsigned char)*text))
		spec->format = *text++;
	if (isdigit((unsigned char)*text)) {
		unsigned long size = strtoul(text, NULL, 10);
		spec->size = (uint16_t)MIN(spec->format == 't' ? size : size / 8, UINT16_MAX);
	} else if (spec->format == 'c') {
		spec->size = 1;
	} else if (spec->format == 'f') {
		spec->size = sizeof(double);
	}
	if (spec->format == 'e' && *text == ':')
		snprintf(spec->enum_name, sizeof(spec->enum_name), "%.*s",
			 (int)strcspn(text + 1, "%"), text + 1);
}

static struct value_spec read_spec(const char *text, uint8_t word_size)
{
	bool is_float = starts_with(text, "fparg");
	struct value_spec spec = { .format = is_float ? 'f' : 0,
				   .size = is_float ? sizeof(double) : word_size };
	size_t length = strcspn(text, "/%");
	if (text[length] == '/')
		read_format(text + length + 1, &spec);
	const char *place = strchr(text, '%');
	if (place && !starts_with(text, "retval"))
		length = strlen(text = place);
	for (size_t i = 0, kept = 0; i < length && kept + 1 < sizeof(spec.place); i++) {
		if (text[i] != '+')
			spec.place[kept++] = (char)tolower((unsigned char)text[i]);
	}
	return spec;
}

static void merge(value_specs *specs, struct value_spec spec)
{
	VEC_EACH(earlier, specs) {
		if (strcmp(earlier->place, spec.place) != 0)
			continue;
		if (spec.is_exact || !earlier->is_exact)
			*earlier = spec;
		return;
	}
	VEC_PUSH(specs, spec);
}

static bool is_spec_of(const char *word, enum value_side side)
{
	if (side == VALUES_RESULT)
		return starts_with(word, "retval");
	word += starts_with(word, "fp") ? strlen("fp") : 0;
	return starts_with(word, "arg") && isdigit((unsigned char)word[strlen("arg")]);
}

static bool is_spec(const char *word)
{
	return is_spec_of(word, VALUES_ARGUMENTS) || is_spec_of(word, VALUES_RESULT);
}

/// Returns whether the list has any spec, of either side.
static bool merge_list(const struct spec_chooser *chooser, const char *list, enum value_side side,
		       bool is_exact, value_specs *out)
{
	bool has_any = false;
	SCOPED(heap) char *copy = text_copy(list);
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		has_any |= is_spec(word);
		if (!is_spec_of(word, side))
			continue;
		struct value_spec spec = read_spec(word, chooser->word_size);
		spec.is_exact = is_exact;
		merge(out, spec);
	}
	return has_any;
}

/// A word among the specs that is none names a module, by the start of its name.
static bool is_for_module(const struct spec_rule *rule, const struct candidate *function)
{
	SCOPED(heap) char *copy = text_copy(rule->specs);
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		if (*word && !is_spec(word))
			return strcasecmp(word, "plt")
				       ? starts_with(path_name(function->module->path), word)
				       : function->symbol->is_stub;
	}
	return true;
}

static bool applies(const struct spec_rule *rule, const struct candidate *function)
{
	const char *theirs = function->debug ? function->debug->name : function->name;
	bool matches =
		rule->automaton
			? automaton_matches(
				  rule->automaton,
				  (struct values){ (const uint8_t *)theirs, strlen(theirs) }, false)
			: !strcmp(rule->name, theirs) || !strcmp(rule->name, function->name);
	// Only a debug file gives uftrace's own spelling.
	if (!function->debug)
		matches = matches || !strcmp(rule->common, function->common);
	return matches && is_for_module(rule, function);
}

/// What -a records, and a rule that lists no values.
static void merge_usual(const struct spec_chooser *chooser, const struct candidate *function,
			enum value_side side, bool is_exact, value_specs *out)
{
	if (function->debug && function->debug->specs[side]) {
		merge_list(chooser, function->debug->specs[side], side, is_exact, out);
		return;
	}
	VEC_EACH(rule, &chooser->known[side]) {
		if (applies(rule, function))
			merge_list(chooser, rule->specs, side, is_exact, out);
	}
}

void spec_chooser_choose(const struct spec_chooser *chooser, const struct saved_module *module,
			 const struct saved_symbol *symbol, enum value_side side, value_specs *out)
{
	if (chooser->is_unsure[side])
		return;
	SCOPED(heap) char *name = candidate_name(chooser, symbol->name);
	SCOPED(heap) char *common = common_name(name);
	const struct saved_function *debug = saved_function_at(module, symbol->address);
	const struct candidate function = { module, symbol, debug, name, common };
	VEC_EACH(rule, &chooser->given[side]) {
		if (applies(rule, &function) &&
		    !merge_list(chooser, rule->specs, side, !rule->automaton, out))
			merge_usual(chooser, &function, side, !rule->automaton, out);
	}
	if (!out->count && chooser->has_auto_args)
		merge_usual(chooser, &function, side, true, out);
}

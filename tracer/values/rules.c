/// The -A and -R options, and what has come of them.
#include "values/rules.h"

#include <string.h>

static const char *option_of(const struct value_spec *spec)
{
	return spec->is_result ? "-R" : "-A";
}

static struct error *add_rule(struct value_rules *rules, const char *text, bool is_result,
			      enum match_style match)
{
	VEC_PUSH(&rules->rules, (struct rule){ 0 });
	struct rule *rule = &VEC_LAST(&rules->rules);
	TRY(value_spec_parse(text, is_result, rules->convention, &rule->spec));
	return pattern_set_new(option_of(&rule->spec), (const char *[]){ rule->spec.pattern, NULL },
			       match, &rule->pattern);
}

/// As in uftrace, one option may hold several specifications with `;` between them.
static struct error *add_rules(struct value_rules *rules, const char *const *texts, bool is_result,
			       const struct value_options *options)
{
	for (size_t left = text_list_count(texts); left; left--, texts++) {
		for (const char *start = *texts, *end = ";"; *end; start = end + 1) {
			end = pattern_list_item_end(start);
			SCOPED(heap) char *text = text_copy_n(start, (size_t)(end - start));
			TRY(add_rule(rules, text, is_result, options->match));
			VEC_LAST(&rules->rules).is_optional = left <= options->optional[is_result];
		}
	}
	return NULL;
}

struct error *value_rules_new(const struct value_options *options,
			      const struct convention *convention, struct value_rules **out)
{
	if (options->string_size > MAX_STRING_SIZE)
		return error_new("--string-size can be at most %d", MAX_STRING_SIZE);
	SCOPED(value_rules) struct value_rules *rules = NEW(struct value_rules);
	rules->convention = convention;
	rules->automatic = options->automatic;
	rules->follows_pointers = options->deref;
	rules->string_size = options->string_size ? options->string_size : DEFAULT_STRING_SIZE;
	TRY(add_rules(rules, options->arguments, false, options));
	TRY(add_rules(rules, options->results, true, options));
	*out = TAKE(rules);
	return NULL;
}

struct error *value_options_check(const struct value_options *options)
{
	static const struct convention *const conventions[] = {
		&i386_convention,    &aarch64_convention, &arm_convention,
		&riscv64_convention, &x86_64_convention,
	};
	struct error *error = NULL;
	for (size_t i = 0; i < COUNT(conventions) && (!i || error); i++) {
		SCOPED(value_rules) struct value_rules *rules = NULL;
		error_free(error);
		error = value_rules_new(options, conventions[i], &rules);
	}
	return error;
}

void value_rules_free(struct value_rules *rules)
{
	if (!rules)
		return;
	VEC_EACH(rule, &rules->rules) {
		value_spec_deinit(&rule->spec);
		pattern_set_cleanup(&rule->pattern);
	}
	VEC_FREE(&rules->rules);
	free(rules);
}

bool value_rules_are_active(const struct value_rules *rules)
{
	return rules->automatic || rules->rules.count;
}

void value_rules_learn(struct value_rules *rules, const struct function_name *name)
{
	VEC_EACH(rule, &rules->rules)
		pattern_set_learn(rule->pattern, name);
	value_rules_match(rules, name);
}

bool value_rules_match(struct value_rules *rules, const struct function_name *name)
{
	bool any = false;
	VEC_EACH(rule, &rules->rules)
		any |= pattern_set_match(rule->pattern, name);
	return any;
}

bool value_rules_have_paths(const struct value_rules *rules)
{
	VEC_EACH(rule, &rules->rules) {
		VEC_EACH(item, &rule->spec.items) {
			if (!spec_item_is_plain(item, rule->spec.is_result))
				return true;
		}
	}
	return false;
}

static struct error *check_rule(const struct rule *rule)
{
	VEC_EACH(item, &rule->spec.items) {
		if (path_fate_problem(&item->fate))
			return error_new("%s %s@%s: %s", option_of(&rule->spec), rule->spec.pattern,
					 item->path.text, path_fate_problem(&item->fate));
	}
	return NULL;
}

struct error *value_rules_check(const struct value_rules *rules)
{
	VEC_EACH(rule, &rules->rules)
		TRY(check_rule(rule));
	return NULL;
}

bool value_rules_are_in_doubt(struct value_rules *rules, const struct function_name *name)
{
	bool any = false;
	VEC_EACH(rule, &rules->rules) {
		VEC_EACH(item, &rule->spec.items)
			any |= !item->fate.has_served &&
			       !spec_item_is_plain(item, rule->spec.is_result) &&
			       pattern_set_match(rule->pattern, name);
	}
	return any;
}

void value_rules_warn(const struct value_rules *rules, absence_explainer explain, void *context,
		      const struct warner *warner)
{
	VEC_EACH(rule, &rules->rules) {
		const struct value_spec *spec = &rule->spec;
		SCOPED(error) struct error *error = check_rule(rule);
		if (!rule->is_optional || pattern_set_is_exact(rule->pattern))
			pattern_set_warn(rule->pattern, explain, context, warner);
		if (error)
			warner_say(warner, "%s", error->message);
		if (rule->lacked_types && !rule->found_types)
			warner_say(warner, "%s %s: no debug information gives its types; try %s@%s",
				   option_of(spec), spec->pattern, spec->pattern,
				   spec->is_result ? "retval" : "arg1,arg2/s");
	}
}

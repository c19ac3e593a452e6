#include "trace/filter.h"

#include <string.h>

/// A library call's probe is on a stub of about this size.
#define STUB_SIZE 16

/// The values of `timing`, besides 0. A time= action sets TIMING_RULES plus its rule's index.
enum { TIMING_PATHS = 1, TIMING_RULES };
enum { MOST_RULES = UINT8_MAX - TIMING_RULES, MOST_SIZINGS = 127 };

typedef VEC(char *) text_list;

/// The patterns that marks alone can serve, while the options are read.
struct plain_patterns {
	text_list show, drop, hide;
};

typedef VEC(struct filter_rule) rule_list;

static struct error *parse_options(const struct filter_options *options, rule_list *out)
{
	const struct {
		const char *option;
		const char *const *texts;
		unsigned actions;
	} lists[] = { { "-F", options->show, ACTION_FILTER },
		      { "-N", options->drop, ACTION_NOTRACE },
		      { "-H", options->hide, ACTION_HIDE },
		      { "-C", options->callers, ACTION_CALLER },
		      { "-T", options->triggers, 0 } };
	for (size_t i = 0; i < COUNT(lists); i++) {
		for (const char *const *text = lists[i].texts; text && *text; text++) {
			struct filter_rule rule = { .option = lists[i].option };
			TRY(trigger_parse(rule.option, *text, lists[i].actions, options->match,
					  &rule.trigger));
			VEC_PUSH(out, rule);
		}
	}
	return NULL;
}

/// A clear with the same pattern takes an action back for good, so that the last -F can go too.
/// Returns the actions that any clear names.
static unsigned apply_clears(rule_list *rules)
{
	unsigned cleared = 0;
	VEC_EACH(later, rules) {
		const struct trigger *clear = &later->trigger;
		cleared |= clear->clears;
		for (struct filter_rule *rule = rules->items; clear->clears && rule < later;
		     rule++) {
			if (!strcmp(clear->pattern, ".") ||
			    !strcmp(clear->pattern, rule->trigger.pattern))
				rule->trigger.actions &= ~clear->clears;
		}
	}
	return cleared;
}

/// Takes over the rule's trigger.
static void add_rule(struct filter *filter, struct filter_rule *rule, unsigned cleared,
		     struct plain_patterns *plain)
{
	struct trigger *trigger = &rule->trigger;
	filter->actions |= trigger->actions;
	filter->has_conditions |= trigger->condition.tests.count != 0;
	filter->has_late_conditions |= trigger->condition.is_late;
	filter->tests_time |= trigger->condition.tests_time;
	text_list *list = trigger->actions == ACTION_FILTER    ? &plain->show
			  : trigger->actions == ACTION_NOTRACE ? &plain->drop
			  : trigger->actions == ACTION_HIDE    ? &plain->hide
							       : NULL;
	if (list && strcmp(rule->option, "-T") != 0 && !trigger->condition.tests.count &&
	    !trigger->clears && !(trigger->actions & cleared)) {
		VEC_PUSH(list, TAKE(trigger->pattern));
		trigger_deinit(trigger);
	} else {
		VEC_PUSH(&filter->rules, *rule);
	}
}

static void add_small_rule(struct filter *filter, uint64_t size, uint8_t sizing)
{
	VEC_PUSH(&filter->rules, (struct filter_rule){ { .actions = ACTION_SMALL, .size = size },
						       .option = "-Z",
						       .sizing = sizing });
}

/// Numbers each size=. Whether a function is too small then depends on the thread's state, so -Z
/// and each of those get a rule with no pattern, which filter_shape_marks() gives to smaller
/// functions.
static struct error *add_size_rules(struct filter *filter)
{
	uint8_t sizing = 0;
	for (size_t i = 0; i < filter->rules.count; i++) {
		struct filter_rule *rule = &filter->rules.items[i];
		if (!(rule->trigger.actions & ACTION_SIZE))
			continue;
		if (sizing == MOST_SIZINGS)
			return error_new("at most %d triggers can have size=", MOST_SIZINGS);
		rule->sizing = ++sizing;
		add_small_rule(filter, rule->trigger.size, sizing);
	}
	if (sizing)
		add_small_rule(filter, filter->min_size, 0);
	return NULL;
}

static struct error *add_options(struct filter *filter, const struct filter_options *options,
				 struct plain_patterns *plain)
{
	SCOPED(vec) rule_list parsed = { 0 };
	struct error *error = parse_options(options, &parsed);
	unsigned cleared = apply_clears(&parsed);
	VEC_EACH(rule, &parsed)
		add_rule(filter, rule, cleared, plain);
	TRY(error);
	if (filter->rules.count > MOST_RULES)
		return error_new(
			"at most %d triggers are allowed; one pattern can match many functions",
			MOST_RULES);
	TRY(add_size_rules(filter));
	VEC_EACH(rule, &filter->rules)
		TRY(pattern_set_new(rule->option, (const char *[]){ rule->trigger.pattern, NULL },
				    options->match, &rule->pattern));
	return NULL;
}

/// Empties `texts`. Passes an earlier error through.
static struct error *make_set(struct error *error, const char *option, text_list *texts,
			      enum match_style match, struct pattern_set **out)
{
	VEC_PUSH(texts, NULL);
	if (!error)
		error = pattern_set_new(option, (const char *const *)texts->items, match, out);
	VEC_EACH(text, texts)
		free(*text);
	VEC_FREE(texts);
	return error;
}

struct error *filter_init(struct filter *filter, const struct filter_options *options)
{
	*filter = (struct filter){ .depth = options->depth ? options->depth : UINT32_MAX,
				   .max_stack = options->max_stack,
				   .starts_off = options->starts_off,
				   .hides_preemption = options->hides_preemption,
				   .min_size = options->min_size };
	if (filter->max_stack)
		filter->depth = MIN(filter->depth, filter->max_stack);
	struct plain_patterns plain = { 0 };
	struct error *error = add_options(filter, options, &plain);
	error = make_set(error, "-F", &plain.show, options->match, &filter->show);
	error = make_set(error, "-N", &plain.drop, options->match, &filter->drop);
	TRY(make_set(error, "-H", &plain.hide, options->match, &filter->hide));
	return source_filter_init(&filter->sources, options->sources, options->match);
}

void filter_deinit(struct filter *filter)
{
	pattern_set_free(filter->show);
	pattern_set_free(filter->drop);
	pattern_set_free(filter->hide);
	VEC_EACH(rule, &filter->rules) {
		trigger_deinit(&rule->trigger);
		pattern_set_free(rule->pattern);
	}
	VEC_FREE(&filter->rules);
	VEC_FREE(&filter->links);
	map_deinit(&filter->links_by_key);
	source_filter_deinit(&filter->sources);
	*filter = (struct filter){ 0 };
}

bool filter_has_patterns(const struct filter *filter)
{
	return filter->actions || filter->rules.count || filter->min_size ||
	       filter->hides_preemption || filter_needs_sources(filter);
}

bool filter_follows_stack(const struct filter *filter)
{
	return !(filter->actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF));
}

bool filter_may_mark_unnamed(const struct filter *filter)
{
	VEC_EACH(rule, &filter->rules)
		if (pattern_set_may_match_unnamed(rule->pattern))
			return true;
	return pattern_set_may_match_unnamed(filter->show) ||
	       pattern_set_may_match_unnamed(filter->drop);
}

void filter_learn(struct filter *filter, const struct function_name *name)
{
	pattern_set_learn(filter->show, name);
	pattern_set_learn(filter->drop, name);
	pattern_set_learn(filter->hide, name);
	VEC_EACH(rule, &filter->rules)
		pattern_set_learn(rule->pattern, name);
}

static uint32_t extend_list(struct filter *filter, uint32_t previous, uint32_t rule,
			    unsigned actions)
{
	_Static_assert((uint64_t)(EVERY_ACTION + 1) * (MOST_RULES + MOST_SIZINGS + 1) <= UINT32_MAX,
		       "a key holds both");
	uint64_t key = (uint64_t)previous << 32 | ((uint64_t)rule * (EVERY_ACTION + 1) + actions);
	if (!map_get(&filter->links_by_key, key)) {
		VEC_PUSH(&filter->links, (struct rule_link){ rule, actions, previous });
		map_put(&filter->links_by_key, key, filter->links.count);
	}
	return (uint32_t)map_get(&filter->links_by_key, key);
}

/// `link` points at each of the function's links, from the last option given to the first.
#define EACH_LINK(link, filter, marks)                                                             \
	for (const struct rule_link *link = link_at(filter, (marks) / MARK_RULES); (link);         \
	     (link) = link_at(filter, (link)->previous))

static const struct rule_link *link_at(const struct filter *filter, uint32_t place)
{
	return place ? &filter->links.items[place - 1] : NULL;
}

uint32_t filter_marks(struct filter *filter, const struct function_name *name)
{
	SCOPED(vec) VEC(struct rule_link) matched = { 0 };
	for (uint32_t i = 0; i < filter->rules.count; i++) {
		const struct filter_rule *rule = &filter->rules.items[i];
		if (!pattern_set_match(rule->pattern, name))
			continue;
		VEC_EACH(earlier, &matched)
			earlier->actions &= ~rule->trigger.clears;
		VEC_PUSH(&matched, (struct rule_link){ i, .actions = rule->trigger.actions });
	}
	uint32_t list = 0;
	VEC_EACH(link, &matched)
		list = link->actions ? extend_list(filter, list, link->rule, link->actions) : list;
	return (pattern_set_match(filter->show, name) ? MARK_SHOW : 0) |
	       (pattern_set_match(filter->drop, name) ? MARK_DROP : 0) |
	       (pattern_set_match(filter->hide, name) ? MARK_HIDE : 0) | list * MARK_RULES;
}

uint32_t filter_event_marks(struct filter *filter, const char *name, enum function_kind kind)
{
	const struct function_name subject = { .shown = name };
	if (kind != KIND_SCHEDULE) {
		filter_learn(filter, &subject);
		return filter_marks(filter, &subject);
	}
	pattern_set_learn(filter->drop, &subject);
	pattern_set_learn(filter->hide, &subject);
	bool dropped = pattern_set_match(filter->drop, &subject) ||
		       (filter->hides_preemption && !strcmp(name, PREEMPTED_NAME));
	return pattern_set_match(filter->hide, &subject) || dropped ? MARK_HIDE : 0;
}

uint32_t filter_shape_marks(struct filter *filter, uint32_t marks,
			    const struct function_shape *shape)
{
	uint64_t size = shape->is_library_call ? STUB_SIZE : shape->size;
	if (source_filter_hides(&filter->sources, shape->source))
		return marks | MARK_HIDE;
	if (!(filter->actions & ACTION_SIZE))
		return marks | (size && size < filter->min_size ? MARK_HIDE : 0);
	uint32_t list = marks / MARK_RULES;
	for (uint32_t i = 0; size && i < filter->rules.count; i++) {
		const struct trigger *trigger = &filter->rules.items[i].trigger;
		if (trigger->actions == ACTION_SMALL && size < trigger->size)
			list = extend_list(filter, list, i, ACTION_SMALL);
	}
	return marks % MARK_RULES | list * MARK_RULES;
}

struct function_style filter_style(const struct filter *filter, uint32_t marks)
{
	struct function_style style = { 0 };
	EACH_LINK(link, filter, marks) {
		if (!style.tint && link->actions & ACTION_COLOR)
			style.tint = filter->rules.items[link->rule].trigger.tint;
		style.backtrace |= !!(link->actions & ACTION_BACKTRACE);
	}
	return style;
}

bool filter_keeps_site(const struct filter *filter, uint32_t marks)
{
	unsigned actions = 0;
	EACH_LINK(link, filter, marks)
		actions |= link->actions;
	return actions & ACTION_CALLSITE;
}

uint8_t filter_gauges(const struct filter *filter, uint32_t marks)
{
	uint8_t gauges = 0;
	EACH_LINK(link, filter, marks)
		gauges |= link->actions & ACTION_READ
				  ? filter->rules.items[link->rule].trigger.gauges
				  : 0;
	return gauges;
}

test_list filter_tests(const struct filter *filter, uint32_t marks)
{
	test_list tests = { 0 };
	EACH_LINK(link, filter, marks) {
		VEC_EACH(test, &filter->rules.items[link->rule].trigger.condition.tests) {
			if (test->path.root != ROOT_TIME)
				VEC_PUSH(&tests, test);
		}
	}
	return tests;
}

struct call_rules filter_rules(struct filter *filter, uint32_t marks,
			       const struct signature *signature)
{
	struct buffer bytes = { 0 };
	EACH_LINK(link, filter, marks) {
		struct trigger *trigger = &filter->rules.items[link->rule].trigger;
		size_t start = bytes.size;
		// Rules are compared by their bytes.
		memset(buffer_reserve(&bytes, sizeof(struct call_rule)), 0,
		       sizeof(struct call_rule));
		bytes.size += sizeof(struct call_rule);
		condition_compile(&trigger->condition, trigger->pattern, signature, &bytes);
		struct call_rule *rule = (void *)(bytes.bytes + start);
		rule->size = (uint32_t)(bytes.size - start);
		rule->time = trigger->time;
		rule->depth = trigger->depth;
		rule->actions = (uint16_t)link->actions;
		rule->sizing = filter->rules.items[link->rule].sizing;
		rule->timing = (uint8_t)(TIMING_RULES + link->rule);
		rule->is_late = trigger->condition.is_late;
	}
	return (struct call_rules){ marks, (uint32_t)bytes.size, (void *)bytes.bytes };
}

static const char *problem_of(const struct filter_rule *rule)
{
	VEC_EACH(test, &rule->trigger.condition.tests) {
		if (path_fate_problem(&test->fate))
			return path_fate_problem(&test->fate);
	}
	return NULL;
}

struct error *filter_check_conditions(const struct filter *filter)
{
	VEC_EACH(rule, &filter->rules) {
		if (problem_of(rule))
			return error_new("%s %s: %s", rule->option, rule->trigger.pattern,
					 problem_of(rule));
	}
	return NULL;
}

void filter_warn(const struct filter *filter, absence_explainer explain, void *context,
		 const struct warner *warner)
{
	pattern_set_warn(filter->show, explain, context, warner);
	pattern_set_warn(filter->drop, explain, context, warner);
	pattern_set_warn(filter->hide, explain, context, warner);
	VEC_EACH(rule, &filter->rules) {
		pattern_set_warn(rule->pattern, explain, context, warner);
		if (problem_of(rule))
			warner_say(warner,
				   "%s %s: a comparison in its condition never holds, since %s",
				   rule->option, rule->trigger.pattern, problem_of(rule));
	}
	source_filter_warn(&filter->sources, warner);
}

struct filter_state filter_start(const struct filter *filter)
{
	bool outside = filter->actions & ACTION_FILTER;
	return (struct filter_state){ .levels = outside ? 0 : filter->depth,
				      .timing = filter->actions & ACTION_CALLER ? TIMING_PATHS : 0,
				      .outside = outside,
				      .off = filter->starts_off };
}

struct call_terms filter_terms(const struct filter *filter, const struct call_rules *rules,
			       const struct call_effect *effect)
{
	size_t rule = (size_t)effect->timing - TIMING_RULES;
	struct call_terms terms = { TERMS_USUAL,
				    effect->finish_after,
				    rules,
				    effect->levels_before,
				    rules ? effect->open_actions : 0,
				    effect->actions & ACTION_FILTER,
				    effect->is_forced && effect->finish_after == TERMS_NEVER };
	bool only_finishes = effect->is_forced && effect->finish_after;
	if (effect->actions & ACTION_TRACE && !only_finishes)
		terms.min_duration = 0;
	else if (only_finishes || filter->actions & ~effect->actions & ACTION_CALLER)
		terms.min_duration = TERMS_NEVER;
	else if (rule < filter->rules.count)
		terms.min_duration = filter->rules.items[rule].trigger.time;
	return terms;
}

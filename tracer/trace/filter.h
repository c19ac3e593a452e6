/// Reads the options that choose calls, and works out each function's marks and rules for
/// calls/filtering.h. docs/filters.md gives the meaning of each option.
#pragma once

#include "base/map.h"
#include "calls/filtering.h"
#include "trace/source_filter.h"
#include "trace/trigger.h"

/// Lists end in NULL, and may be NULL.
struct filter_options {
	const char *const *show; ///< -F
	const char *const *drop; ///< -N
	uint32_t depth;		 ///< -D, or 0 for no limit.
	enum match_style match;
	const char *const *hide;     ///< -H
	const char *const *callers;  ///< -C
	const char *const *triggers; ///< -T
	const char *const *sources;  ///< -L
	uint64_t min_size;	     ///< -Z
	uint32_t max_stack;	     ///< --max-stack, or 0. Only a recording heeds it.
	bool starts_off;	     ///< --trace=off
	bool hides_preemption;	     ///< --no-sched-preempt
};

/// A trigger that a mark's own bits cannot stand for.
struct filter_rule {
	struct trigger trigger;
	struct pattern_set *pattern;
	const char *option;
	uint8_t sizing; ///< As in struct call_rule.
};

/// The rules that match a function, as a list that shares its start with others.
struct rule_link {
	uint32_t rule;
	unsigned actions;  ///< Those of the rule's that no later one has cleared.
	uint32_t previous; ///< Counted from 1, or 0.
};

struct filter {
	struct pattern_set *show, *drop, *hide;
	uint32_t depth;	    ///< UINT32_MAX for no limit.
	uint32_t max_stack; ///< 0 for no limit.
	VEC(struct filter_rule) rules;
	VEC(struct rule_link) links;
	struct map links_by_key;
	unsigned actions; ///< enum trigger_action: all that any option asks for.
	bool has_conditions;
	bool has_late_conditions, tests_time; ///< On a result or the time, and on the time.
	bool starts_off;		      ///< For threads that begin from now on.
	bool hides_preemption;
	uint64_t min_size;
	struct source_filter sources;
};

/// Needs filter_deinit() even after a failure.
MUST_USE struct error *filter_init(struct filter *filter, const struct filter_options *options);
void filter_deinit(struct filter *filter);
#define filter_cleanup filter_deinit

/// Whether filter_learn(), filter_marks() and filter_shape_marks() have anything to do.
bool filter_has_patterns(const struct filter *filter);

/// Whether all that a function does to the filter ends when it returns.
bool filter_follows_stack(const struct filter *filter);

/// Whether some pattern could match a name of the form sub_HEX.
bool filter_may_mark_unnamed(const struct filter *filter);

/// Call for all the functions in sight before filter_marks() for any of them.
void filter_learn(struct filter *filter, const struct function_name *name);

/// The bits from MARK_RULES up count the last link of its rules from 1.
uint32_t filter_marks(struct filter *filter, const struct function_name *name);

/// The same for an event, which patterns see by its name too. They can only leave a wait out.
uint32_t filter_event_marks(struct filter *filter, const char *name, enum function_kind kind);

struct function_shape {
	uint64_t size; ///< 0 if it is not known.
	bool is_library_call;
	const char *source; ///< NULL if it is not known. Needed only if filter_needs_sources().
};

/// `marks`, from filter_marks(), with what -Z, size= and -L say of the function.
uint32_t filter_shape_marks(struct filter *filter, uint32_t marks,
			    const struct function_shape *shape);

static inline bool filter_needs_sources(const struct filter *filter)
{
	return filter->sources.rules.count;
}

/// What color= and backtrace ask for.
struct function_style filter_style(const struct filter *filter, uint32_t marks);

/// Whether a trigger asks for the function's call sites.
bool filter_keeps_site(const struct filter *filter, uint32_t marks);

/// A bit for each enum gauge that read= asks for.
uint8_t filter_gauges(const struct filter *filter, uint32_t marks);

typedef VEC(struct condition_test *) test_list;

/// The comparisons of a function's values that conditions make. The caller frees the vector.
test_list filter_tests(const struct filter *filter, uint32_t marks);

/// The rules of a function, of which this much is captured. `signature` may be NULL. The caller
/// frees `rules`.
struct call_rules filter_rules(struct filter *filter, uint32_t marks,
			       const struct signature *signature);

/// Names a comparison that could not be made for any function so far, and says why.
MUST_USE struct error *filter_check_conditions(const struct filter *filter);

/// What is to be done with a call that is shown. `rules` must outlive the call, and may be NULL.
struct call_terms filter_terms(const struct filter *filter, const struct call_rules *rules,
			       const struct call_effect *effect);

void filter_warn(const struct filter *filter, absence_explainer explain, void *context,
		 const struct warner *warner);

/// The state of a thread with an empty stack.
struct filter_state filter_start(const struct filter *filter);

/// Whether a call of some function could be shown, or could change what is.
static inline bool filter_is_alert(const struct filter *filter, struct filter_state state)
{
	return filter_is_open(state) ||
	       (!state.dropped && (filter->actions & ACTION_FILTER || filter->rules.count ||
				   (state.off && filter->actions & ACTION_NOTRACE)));
}

/// Whether a signal would be shown.
static inline bool filter_shows_signals(const struct filter *filter, struct filter_state state)
{
	return filter_is_open(state) && !(filter->actions & ACTION_CALLER);
}

/// The one rule for which calls are shown, when recording and when viewing: all that is decided at
/// a call's entry. What must wait for its end goes to trace/gate.h as the call's terms.
/// docs/filters.md gives the meaning of each option.
#pragma once

#include "base/map.h"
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
	bool starts_off;	     ///< --trace=off
	bool hides_preemption;	     ///< --no-sched-preempt
	bool omits_arguments;	     ///< Conditions see them, but they are not to be recorded.
};

/// A trigger that a mark's own bits cannot stand for.
struct filter_rule {
	struct trigger trigger;
	struct pattern_set *pattern;
	const char *option;
	bool lacked_argument, found_argument;
};

/// The rules that match a function, as a list that shares its start with others.
struct rule_link {
	uint32_t rule;
	uint32_t previous; ///< Counted from 1, or 0.
};

struct filter {
	struct pattern_set *show, *drop, *hide;
	uint32_t depth; ///< UINT32_MAX for no limit.
	VEC(struct filter_rule) rules;
	VEC(struct rule_link) links;
	struct map links_by_key;
	unsigned actions; ///< enum action: all that any option asks for.
	bool has_conditions;
	bool starts_off; ///< For threads that begin from now on.
	bool omits_arguments, hides_preemption;
	uint64_t min_size;
	struct source_filter sources;
};

/// What the options say of one function. Worked out once for each. The bits from MARK_RULES up
/// count its last link from 1.
enum filter_mark { MARK_SHOW = 1, MARK_DROP = 2, MARK_HIDE = 4, MARK_RULES = 8 };

/// A thread's state inside a frame.
struct filter_state {
	uint32_t levels; ///< How many more levels are shown below here.
	uint8_t timing;	 ///< 0 if calls have the usual terms. Else see filter.c.
	bool outside;	 ///< There are -F functions, and this is under none.
	bool dropped;	 ///< Under a -N function.
	bool off;	 ///< After trace_off. Unlike the rest, it outlasts the frame.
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
uint32_t filter_marks(struct filter *filter, const struct function_name *name);

/// The same for an event, which patterns see by its name too. They can only leave a wait out.
uint32_t filter_event_marks(struct filter *filter, const char *name, enum function_kind kind);

struct function_shape {
	uint64_t size; ///< 0 if it is not known.
	bool is_library_call;
	const char *source; ///< NULL if it is not known. Needed only if filter_needs_sources().
};

/// MARK_HIDE if -Z or -L leaves the function out, else 0.
uint32_t filter_shape_marks(struct filter *filter, const struct function_shape *shape);

static inline bool filter_needs_sources(const struct filter *filter)
{
	return filter->sources.rules.count;
}

/// What color= and backtrace ask for.
struct function_style filter_style(const struct filter *filter, uint32_t marks);

/// The arguments of a function that conditions compare, with bit 0 for arg1.
uint64_t filter_compared_arguments(const struct filter *filter, uint32_t marks);

/// Tells the filter what is captured of a function, for filter_warn(). `signature` may be NULL.
void filter_note_signature(struct filter *filter, uint32_t marks,
			   const struct signature *signature);

void filter_warn(const struct filter *filter, library_finder find_library, void *context,
		 const struct warner *warner);

/// The state of a thread with an empty stack.
struct filter_state filter_start(const struct filter *filter);

/// Whether a call of an unmarked function would be shown in this state.
static inline bool filter_is_open(struct filter_state state)
{
	return state.levels && !state.off;
}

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

/// Whether filter_enter() will do for this call. If not, it takes filter_enter_fully().
static inline bool filter_is_simple(struct filter_state state, uint32_t marks)
{
	return marks < MARK_RULES && !state.timing;
}

/// Moves `*state` into a function with `marks`, and returns whether that call is shown.
static inline bool filter_enter(const struct filter *filter, struct filter_state *state,
				uint32_t marks)
{
	if (UNLIKELY(marks & (MARK_SHOW | MARK_DROP)) && !state->dropped) {
		state->dropped = marks & MARK_DROP;
		state->levels = state->dropped ? 0 : filter->depth;
		state->outside = false;
	}
	if (!filter_is_open(*state) || marks & MARK_HIDE)
		return false;
	state->levels--;
	return true;
}

/// The same for any call, and sets the terms of one that is shown.
bool filter_enter_fully(const struct filter *filter, struct filter_state *state, uint32_t marks,
			enum opening opening, const struct call_arguments *arguments,
			struct call_terms *terms);

/// Moves `*state` out of a frame, to which it was `outer` at entry.
static inline void filter_leave(struct filter_state *state, struct filter_state outer)
{
	outer.off = state->off;
	*state = outer;
}

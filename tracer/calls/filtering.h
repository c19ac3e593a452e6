/// The one rule for which calls are shown: all that is decided at a call's entry. It runs in the
/// helper, in the controller and in the views. trace/filter.h turns the options into its terms, and
/// what must wait for a call's end goes to trace/verdicts.h and trace/gate.h. Freestanding, and
/// with one layout whatever the word size.
#pragma once

#include "calls/testing.h"

/// What the options say of one function. With MARK_RULES or any higher bit, it has call_rules.
enum filter_mark { MARK_SHOW = 1, MARK_DROP = 2, MARK_HIDE = 4, MARK_RULES = 8 };

enum trigger_action {
	ACTION_FILTER = 1 << 0,
	ACTION_NOTRACE = 1 << 1,
	ACTION_HIDE = 1 << 2,
	ACTION_CALLER = 1 << 3, ///< -C
	ACTION_DEPTH = 1 << 4,
	ACTION_TIME = 1 << 5,
	ACTION_TRACE = 1 << 6,
	ACTION_TRACE_ON = 1 << 7,
	ACTION_TRACE_OFF = 1 << 8,
	ACTION_FINISH = 1 << 9,
	ACTION_SIZE = 1 << 10,	///< Puts its `sizing` in force.
	ACTION_SMALL = 1 << 11, ///< Hides the call while its `sizing` is in force.
};

/// Those that a condition on a call's result or time can have.
#define LATE_ACTIONS (ACTION_FILTER | ACTION_NOTRACE | ACTION_FINISH)

/// A thread's state inside a frame. It may lie in the target, so its flags can hold any byte.
struct filter_state {
	uint32_t levels;     ///< How many more levels are shown below here.
	uint8_t timing;	     ///< 0 if calls have the usual terms. Else see trace/filter.c.
	uint8_t outside : 1; ///< There are -F functions, and this is under none.
	uint8_t sizing : 7;  ///< Which size= holds, counted from 1, or 0 for -Z.
	uint8_t dropped;     ///< Under a -N function.
	uint8_t off;	     ///< After trace_off. Unlike the rest, it outlasts the frame.
};

/// A trigger, as it applies to one function. The tests of its condition follow it, if it has one.
struct call_rule {
	_Alignas(8) uint64_t time; ///< For ACTION_FINISH.
	uint32_t size;		   ///< With its tests.
	uint32_t depth;		   ///< For ACTION_DEPTH.
	uint16_t actions;	   ///< enum trigger_action
	uint8_t timing;		   ///< For ACTION_TIME.
	uint8_t is_late;	   ///< Its condition tests a result or the time.
	uint8_t sizing;		   ///< For ACTION_SIZE and ACTION_SMALL.
};

/// A function's marks, with its rules from the last option given to the first.
struct call_rules {
	uint32_t marks;
	uint32_t size; ///< Of the rules, in bytes.
	const struct call_rule *rules;
};

#define EACH_RULE(rule, all)                                                                       \
	for (const struct call_rule *rule = (all)->rules;                                          \
	     (size_t)((const char *)(rule) - (const char *)(all)->rules) < (all)->size;            \
	     (rule) = (const void *)((const char *)(rule) + (rule)->size))

static inline enum verdict rule_judge(const struct call_rule *rule, const struct call_facts *facts)
{
	return rule->size > sizeof(*rule) ? tests_judge((const void *)(rule + 1), facts)
					  : VERDICT_YES;
}

/// What the rules ask for one call. trace/filter.h makes its terms from this.
struct call_effect {
	_Alignas(8) uint64_t finish_after;
	uint32_t levels_before; ///< What it would have had without an ACTION_FILTER that is open.
	uint16_t actions;	///< Those that are certain.
	uint16_t open_actions;	///< Those that depend on how the call ends.
	uint8_t timing;
	/// It is hidden, but has open actions, or may end the trace, which must have a visible
	/// cause.
	uint8_t is_forced;
};

/// Whether a call of an unmarked function would be shown in this state.
static inline bool filter_is_open(struct filter_state state)
{
	return state.levels && !state.off;
}

/// Whether a call of a function with `marks` could be shown, or could change what is.
static inline bool filter_heeds(struct filter_state state, uint32_t marks)
{
	return filter_is_open(state) || (marks && !state.dropped);
}

/// Whether filter_enter() will do for this call. If not, it takes filter_enter_fully().
static inline bool filter_is_simple(struct filter_state state, uint32_t marks)
{
	return marks < MARK_RULES && !state.timing;
}

/// Moves `*state` into a function with `marks`, and returns whether that call is shown. `depth` is
/// that of -D, or UINT32_MAX.
static inline bool filter_enter(uint32_t depth, struct filter_state *state, uint32_t marks)
{
	if (UNLIKELY(marks & (MARK_SHOW | MARK_DROP)) && !state->dropped) {
		state->dropped = !!(marks & MARK_DROP);
		state->levels = state->dropped ? 0 : depth;
		state->outside = false;
	}
	if (!filter_is_open(*state) || marks & MARK_HIDE)
		return false;
	state->levels--;
	return true;
}

struct filter_limits {
	uint32_t depth; ///< That of -D, or UINT32_MAX.
	uint32_t room;	///< The levels that --max-stack has left, or UINT32_MAX.
};

/// The same for any call. Sets `*effect` if it is shown. While a condition is open, all is shown
/// that may have to be; trace/verdicts.h takes the rest away.
bool filter_enter_fully(struct filter_limits limits, struct filter_state *state,
			const struct call_rules *rules, enum opening opening,
			struct values arguments, struct call_effect *effect);

/// Moves `*state` out of a frame, to which it was `outer` at entry.
static inline void filter_leave(struct filter_state *state, struct filter_state outer)
{
	outer.off = state->off;
	*state = outer;
}

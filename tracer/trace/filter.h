/// -F, -N and -D: the one rule for which calls are shown, when recording and when viewing.
#pragma once

#include "trace/pattern.h"

struct filter_options {
	const char *const *show; ///< -F patterns, ending in NULL. May be NULL.
	const char *const *drop; ///< -N
	uint32_t depth;		 ///< -D, or 0 for no limit.
	enum match_style match;
};

struct filter {
	struct pattern_set *show, *drop;
	uint32_t depth; ///< UINT32_MAX for no limit.
};

/// What the patterns say of one function. Worked out once for each.
enum filter_mark { MARK_SHOW = 1, MARK_DROP = 2 };

/// A thread's state inside a frame.
struct filter_state {
	uint32_t levels; ///< How many more levels are shown below here.
	bool dropped;	 ///< Under a -N function.
};

MUST_USE struct error *filter_init(struct filter *filter, const struct filter_options *options);
void filter_deinit(struct filter *filter);

/// Call for all the functions in sight before filter_marks() for any of them.
void filter_learn(struct filter *filter, const struct function_name *name);
unsigned filter_marks(struct filter *filter, const struct function_name *name);

/// Whether filter_learn() and filter_marks() have anything to do.
bool filter_has_patterns(const struct filter *filter);

void filter_warn(const struct filter *filter, library_finder find_library, void *context,
		 const struct warner *warner);

/// The state of a thread with an empty stack.
struct filter_state filter_start(const struct filter *filter);

/// Moves `*state` into a function with `marks`, and returns whether that call is shown.
static inline bool filter_enter(const struct filter *filter, struct filter_state *state,
				unsigned marks)
{
	if (UNLIKELY(marks) && !state->dropped) {
		state->dropped = marks & MARK_DROP;
		state->levels = state->dropped ? 0 : filter->depth;
	}
	if (!state->levels)
		return false;
	state->levels--;
	return true;
}

/// Whether a call of an unmarked function, or a signal, would be shown in this state.
static inline bool filter_is_open(struct filter_state state)
{
	return state.levels > 0;
}

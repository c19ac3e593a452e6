/// Gives probes back to the functions that the budget has turned off: first to those that were held
/// back wholesale, outer and slow ones before the rest, and then to those that were muted as hot.
#pragma once

#include "source/engine.h"

struct muted_function {
	struct function *function;
	uint64_t due;
};

/// A zeroed one has nothing to raise.
struct raising {
	VEC(struct function *) held; ///< The next one last, once `is_sorted`.
	bool is_sorted;
	size_t slice; ///< How many were raised last time.
	uint64_t raised_at;
	double spent; ///< The share of a full allowance that has gone since. The budget adds to it.
	bool is_busy; ///< Some has, since the attach.
	uint64_t quiet_until; ///< Before that, the user has yet to be told that tracing has begun.
	VEC(struct muted_function) muted;
	double long_call; ///< The budget's share of this time pays for one call. May be 0.
};

static inline bool raising_is_due(const struct raising *raising)
{
	return raising->held.count;
}

/// Whether it is a library call so long that its probes are within the budget, however often it is
/// made. Without its frames, its system calls and its waits would be taken for a caller's.
bool raising_is_worth_its_probes(const struct raising *raising, const struct function *function);

/// Marks a function's figures as lower bounds, since some of its calls may go unseen.
void raising_note_loss(struct engine *engine, struct function *function);

/// Turns off all functions that no filter names, if there are more than `least`.
void raising_hold_back(struct raising *raising, struct engine *engine, size_t least);

/// For a function that has just been muted.
void raising_note_muted(struct raising *raising, struct function *function);

/// `fill` is how full the allowance is, up to 1. Returns whether any function was raised.
bool raising_chores(struct raising *raising, struct engine *engine, double fill, uint64_t now);

/// --max-overhead. Probes spend from an allowance that fills at the budget's rate. When it is
/// empty, the hottest functions are muted, and if that is not enough, all are held back. They come
/// back as the allowance lets them.
#pragma once

#include "policy/raising.h"
#include "target/procfs.h"

/// Set `max_overhead`, and zero the rest.
struct budget {
	double max_overhead; ///< A share of the target's time, or 0 for no limit.
	uint64_t functions_muted;
	bool has_muted_all; ///< For a while, since the allowance was overdrawn.

	double allowance; ///< In nanoseconds of the target's time.
	double capacity;  ///< The most that can be saved up.
	double share;	  ///< Of a cost that holds the target up, where threads run side by side.
	double next_judgement; ///< The allowance at which it is due.
	uint64_t filled_at, packets_then;
	struct raising raising;

	// Hits are counted over a period, which lasts until the allowance is full again.
	uint64_t period_start, stops;
	double stopped, spent;
	double stopped_at_probes; ///< The part of `stopped` that was no wait for a full ring.
	bool is_owed_pause;	  ///< The attach's own has yet to be charged.
};

/// Whether a process runs for under a millisecond at a time, by two readings of its threads' sums.
bool budget_turns_are_short(struct thread_times before, struct thread_times after);

/// The least time between samples. `pid` is the process to be attached to, which it watches
/// for 10 ms, or 0.
uint64_t budget_sample_period(const struct budget *budget, int pid);

/// For an attach, before any probe is planted. A large program starts with none.
void budget_before_probes(struct budget *budget, struct engine *engine);

/// For a thread that is about to resume. Returns whether any function's level has fallen.
bool budget_resuming(struct budget *budget, struct thread *thread);

void budget_chores(struct budget *budget, struct engine *engine);

/// --limit-calls and --max-overhead: stops tracing the functions that run too often.
#pragma once

#include "probe/probes.h"

struct engine;
struct space;
struct thread;

/// How often the cost to the target is judged.
#define MUTING_INTERVAL (100 * NS_PER_MS)

struct muting {
	uint64_t limit_calls; ///< 0 for no limit.
	double max_overhead;  ///< A share of the target's time, or 0 for no limit.
	double slowness;      ///< Of this machine: 1 for a server, and more for a small board.
	uint64_t functions_muted;
	uint64_t billed_at, judged_at, stops_then, stopped_then;
};

/// What a thread has done since the cost was last judged.
struct thread_load {
	uint64_t hits;
	uint64_t stopped_then, delayed_then;
};

static inline bool muting_is_on(const struct muting *muting)
{
	return muting->limit_calls || muting->max_overhead > 0;
}

/// A thread has hit `site`, at which a frame did or did not return. Takes away the roles of muted
/// functions, and under --fast the probe of a return site that is of no more use.
void muting_note_hit(struct thread *thread, struct site *site, bool returned);

/// The thread is stopped at the entry of `function`.
void muting_note_first_call(const struct thread *thread, struct function *function);

/// A call of `function` has been shown to start, or to end.
void muting_note_opening(struct thread *thread, struct function *function, enum opening opening);
void muting_note_closing(const struct thread *thread, struct function *function);

void muting_note_resuming(struct thread *thread);

/// The return site at `address` is needed after all.
void muting_keep_return(struct space *space, uint64_t address);

/// Call every few milliseconds.
void muting_chores(struct engine *engine);

/// A thread's latest sleep. Its start tells how long a call that a stop has cut had waited.
#pragma once

#include "source/switches.h"

/// A zeroed one is unknown.
struct last_sleep {
	uint64_t start, length;
	uint64_t ran;		///< Since it woke, on a CPU.
	uint64_t running_since; ///< When it last came onto one.
};

/// For each wait in turn. `last_event` is the time of the thread's latest event before it.
void last_sleep_note(struct last_sleep *sleep, const struct wait *wait, uint64_t last_event);

/// For a stop at `time`. A thread that is woken for a stop takes it at once. One that has run on,
/// or met a probe, may be in another call by now. `slowness` is the engine's.
void last_sleep_stop(struct last_sleep *sleep, uint64_t time, uint64_t last_event, double slowness);

/// When the stopped thread fell asleep in the call that this stop has interrupted, or 0 if that is
/// not known. A sleep as long as the call's `limit` has ended by itself, and so was another call's.
static inline uint64_t last_sleep_start(const struct last_sleep *sleep, uint64_t limit)
{
	return sleep->length < limit ? sleep->start : 0;
}

/// Spares a thread under --fast the records of calls that the filter hides. The matcher still
/// decides what is shown: the helper is only told at which stack pointers the answer is known.
#pragma once

#include "engine/engine.h"

/// Sets the zone of a stopped thread whose ring has been drained.
void quiet_update(struct thread *thread);

/// Ends the zones of running threads, after a change in what the filter shows.
void quiet_end_all(struct engine *engine);

/// Call after draining `records` of the thread's. If many in a row have been hidden, asks for a
/// stop at its next one.
void quiet_after_drain(struct thread *thread, uint64_t records);

/// The frames of functions that an interpreter runs: its probes, and the frames that are running
/// when those go in.
///
/// All such functions share those probes, so they are muted as one. Meanwhile no frame of theirs is
/// open, and afterwards each thread's are read again.
#pragma once

#include "source/engine.h"

/// For the first hit of an interpreter's probe, at which the thread is stopped.
void interpreter_prepare(struct thread *thread, const struct site *site);

/// Acts on the levels that have changed, and on an obstacle that the runtime has met.
void interpreter_follow_levels(struct space *space);

/// Opens the frames at the end of `stack`, which are the outermost, as far as they lie above `sp`.
void interpreter_open_above(struct space *space, struct history *history, interpreted_stack *stack,
			    uint64_t sp);

/// Whether the thread has yet to be given its frames, while the probes are in.
bool interpreter_owes_frames(const struct thread *thread);

/// Gives them to a thread that is stopped at a probe.
void interpreter_reopen(struct thread *thread);

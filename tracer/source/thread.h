/// A thread's life in the engine, from stop to stop.
#pragma once

#include "source/engine.h"

/// Adds a thread, with an empty stack, to `space`.
void thread_join(struct thread *thread, struct space *space);

/// Records its last events, closes its frames as unfinished and takes it out of its space.
void thread_leave(struct thread *thread);

/// Opens the frames that a child has from `parent`.
void thread_inherit_frames(struct thread *thread, const struct thread *parent);

/// The thread has been stopped since `time`. Takes in its ring, and makes it the one through which
/// its space is changed.
void thread_stopped(struct thread *thread, uint64_t time);

/// Call before it resumes.
void thread_resuming(struct thread *thread);

/// A signal is about to be delivered to it.
void thread_signalled(struct thread *thread, const siginfo_t *info);

/// Applies trace_on or trace_off to every thread, running or not, and to those yet to start.
void threads_switch_tracing(struct engine *engine, bool on);

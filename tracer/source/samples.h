/// Samples of the pc: whose code a thread was found in.
#pragma once

#include "source/engine.h"

/// Passes a sample to the trace. The thread's packets up to `time` must have been taken in.
/// Returns whether it was in the tracer's code.
bool samples_take(struct thread *thread, uint64_t pc, uint64_t time);

/// The same for one in a system call or a page fault. It counts only for a function with no frames.
void samples_take_in_kernel(struct thread *thread, uint64_t pc, uint64_t time);

/// What the files of the Python runtime share.
#pragma once

#include "analysis/python.h"
#include "runtime/runtime.h"

// These are as in struct runtime.
void python_find_frames(const struct runtimes *runtimes, const struct memory *memory, int tid,
			uint64_t sp, interpreted_stack *out);
bool python_describe(const struct runtimes *runtimes, const struct memory *memory,
		     const struct interpreted_frame *frame, struct code_description *out);

/// The innermost frame of the thread with this stack pointer, even if it has yet to start. False if
/// it has none.
bool python_current_frame(const struct runtimes *runtimes, const struct memory *memory, int tid,
			  uint64_t sp, struct interpreted_frame *out);

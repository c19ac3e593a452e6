/// What the files of the Python runtime share.
#pragma once

#include "analysis/python.h"
#include "runtime/runtime.h"

// These are as in struct runtime.
bool python_find_frames(const struct runtimes *runtimes, const struct memory *memory, int tid,
			uint64_t sp, uint64_t pc, interpreted_stack *out);
bool python_describe(const struct runtimes *runtimes, const struct memory *memory,
		     const struct interpreted_frame *frame, struct code_description *out);

/// The innermost frame of the thread with this stack pointer, even if it has yet to start. False if
/// it has none.
bool python_current_frame(const struct runtimes *runtimes, const struct memory *memory, int tid,
			  uint64_t sp, struct interpreted_frame *out);

/// Fills in where the handler at which the thread is stopped keeps the current frame.
bool python_find_frame_pointer(const struct interpreter_stop *stop, uint64_t frame,
			       struct python_site *site);

/// Where a thread is, as to the probes. A frame learns of an instruction only after its probe.
enum python_place {
	PYTHON_OUTSIDE,	    ///< Of the interpreter's file.
	PYTHON_IN_PROLOGUE, ///< Of a call from C, which links a record before it fills that in.
	PYTHON_ELSEWHERE,
	PYTHON_LEAVING, ///< Further on than PYTHON_CLOSED. The caller's frame may be current again.
	PYTHON_CLOSED,	///< Past a probe that closes the current frame, which has yet to be told.
	PYTHON_OPENED,
	PYTHON_BEFORE_OPENING,
};

enum python_place python_place_of(const struct runtimes *runtimes, uint64_t pc);

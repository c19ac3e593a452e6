/// What a trace says about one thread. Calls nest strictly: every opening gets one closing.
#pragma once

#include "base/base.h"

/// The deepest stack that a trace holds. Calls below it are dropped and counted.
#define TRACE_MAX_DEPTH (1u << 20)

/// A point in a thread's life. Neither field ever decreases.
struct moment {
	uint64_t time;	  ///< CLOCK_MONOTONIC, in nanoseconds.
	uint64_t stopped; ///< How much of that the thread has spent stopped for the tracer.
};

enum opening {
	OPEN_CALL,
	OPEN_RUNNING, ///< On the stack at attach, or inherited through fork. Not a call.
	OPEN_RESUMED, ///< Its coroutine was switched in. Not a call.
};

enum closing {
	CLOSE_RETURN,
	CLOSE_UNWOUND,	  ///< Left by an exception, longjmp or thread cancellation.
	CLOSE_SUSPENDED,  ///< Its coroutine was switched out.
	CLOSE_UNFINISHED, ///< The program or the recording ended first.
};

/// Captured arguments or a return value, laid out as the function's signature says.
struct values {
	const uint8_t *bytes;
	size_t size;
};

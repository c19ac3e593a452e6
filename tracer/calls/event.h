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
	/// It stands for calls that have no frames of their own: for time that samples have shown
	/// to be theirs, or for as many calls as its 32-bit value says. It holds nothing.
	OPEN_SAMPLED,
};

/// Which of a function's figures are only lower bounds. These numbers are stored in traces.
enum partial { PARTIAL_NOTHING, PARTIAL_TOTAL, PARTIAL_TOTAL_AND_CALLS };

enum closing {
	CLOSE_RETURN,
	CLOSE_UNWOUND,	  ///< Left by an exception, longjmp or thread cancellation.
	CLOSE_SUSPENDED,  ///< Its coroutine was switched out.
	CLOSE_UNFINISHED, ///< The program or the recording ended first.
};

/// What a frame stands for. An event is an ordinary frame, of a function that no program has.
/// These numbers are stored in traces.
enum function_kind {
	KIND_FUNCTION,
	KIND_SCHEDULE, ///< Time off the CPU. Always a leaf.
	KIND_SYSCALL,  ///< Such as `sys_read`. It has a result, and may hold time off the CPU.
	KIND_PROBE, ///< A USDT probe, `PROVIDER:NAME`: a leaf with arguments, which takes no time.
	KIND_LOCK,  ///< A wait for a lock. Its values are the lock, its waiter and its holder.
};

#define LOCK_WAIT_NAME "lock:wait"
#define LOCKS_FACT "locks"
#define SCHEDULE_NAME "linux:schedule"
#define PREEMPTED_NAME "linux:schedule (pre-empted)"

/// -T color=. These numbers are stored in traces.
enum tint {
	TINT_NONE,
	TINT_RED,
	TINT_GREEN,
	TINT_YELLOW,
	TINT_BLUE,
	TINT_MAGENTA,
	TINT_CYAN,
	TINT_BOLD,
	TINT_GRAY,
};

/// How -T asks for a function's calls to be presented.
struct function_style {
	uint8_t tint; ///< enum tint
	bool backtrace;
};

#define TERMS_NEVER UINT64_MAX
#define TERMS_USUAL (UINT64_MAX - 1)

struct call_rules;

/// What triggers ask for one call.
struct call_terms {
	uint64_t min_duration; ///< In place of -t, or TERMS_USUAL. With TERMS_NEVER, it is shown
			       ///< only as a caller.
	uint64_t finish_after; ///< The trace ends if the call lasts this long, or TERMS_NEVER.

	// For trace/verdicts.h. The rest are as in struct call_effect.
	const struct call_rules *rules; ///< The function's, if it has open actions.
	uint32_t levels_before;
	uint16_t open_actions;
	bool is_filter; ///< It is certain to be a -F function.
	bool is_hidden; ///< It is there only for its verdict.
};

/// Captured arguments or a return value, laid out as the function's signature says.
struct values {
	const uint8_t *bytes;
	size_t size;
};

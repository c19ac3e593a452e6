/// The writer's hot path, for trace/writer.h alone. A run is a stretch of one thread's plain calls
/// and returns, for which room has been made and nothing else needs checking.
#pragma once

#include "base/encode.h"
#include "trace/event.h"

/// In a trace, a plain return is 0, and a plain call is this plus the function's id.
#define OP_CALL 64

struct writer_frame {
	struct moment moment;
	uint32_t function;
	uint32_t opening;
};

/// The start of a struct writer_thread.
struct writer_run {
	uint32_t left;	   ///< Events. 0 if there is no run.
	struct moment now; ///< Of the last event given, made consistent.
	uint64_t given_stopped;
	uint64_t deadline;
	uint8_t *ops, *times;
	struct writer_frame *top;   ///< Where the next frame goes.
	struct writer_frame *floor; ///< The frames below this cannot be closed in the run.
};

static inline bool writer_run_takes(const struct writer_run *run, struct moment moment,
				    const struct values *values)
{
	return run->left && moment.stopped == run->given_stopped && moment.time >= run->now.time &&
	       moment.time <= run->deadline && !(values && values->size);
}

static inline void writer_run_add(struct writer_run *run, uint64_t op, uint64_t time)
{
	// Bytes may alias anything, so all loads come before their stores.
	uint8_t *ops = run->ops, *times = run->times;
	uint64_t elapsed = time - run->now.time;
	run->now.time = time;
	run->left--;
	run->ops = encode_small_uleb(ops, op);
	run->times = encode_small_uleb(times, elapsed);
}

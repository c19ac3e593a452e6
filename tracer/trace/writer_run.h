/// The writer's hot path. A run is a stretch of one thread's calls and returns with no stop among
/// them, for which room has been made and nothing else needs checking.
#pragma once

#include "base/encode.h"
#include "trace/queue.h"

#include <string.h>

/// An event's code in a trace. 0 is a plain return, and OP_CALL + N a plain call of function N.
enum {
	OP_KIND_MASK = 3, ///< enum event_kind
	OP_HOW_SHIFT = 2,
	OP_HOW_MASK = 3,
	OP_HAS_STOP = 16,
	OP_HAS_VALUES = 32,
	OP_CALL = 64,
};

/// How many events may be encoded between two checks of the buffers and limits.
#define LONGEST_RUN 1024

struct writer_frame {
	struct moment moment;
	uint32_t function;
	uint32_t opening : 2;
	uint32_t extras_left : 30; ///< If it was opened in a run with values, the room before them.
};

/// The start of a struct writer_thread.
struct writer_run {
	uint32_t left;	   ///< Events. 0 if there is no run.
	struct moment now; ///< Of the last event given, made consistent.
	uint64_t given_stopped;
	uint64_t deadline;
	uint8_t *ops, *times, *extras, *extras_end;
	struct writer_frame *top;   ///< Where the next frame goes.
	struct writer_frame *floor; ///< The frames below this cannot be closed in the run.
};

static inline bool writer_run_has_room(const struct writer_run *run, size_t values_size)
{
	return !values_size ||
	       values_size + ULEB_MAX_SIZE <= (size_t)(run->extras_end - run->extras);
}

static inline bool writer_run_takes(const struct writer_run *run, struct moment moment,
				    size_t values_size)
{
	return run->left && moment.stopped == run->given_stopped && moment.time >= run->now.time &&
	       moment.time <= run->deadline && writer_run_has_room(run, values_size);
}

static inline bool writer_run_can_leave(const struct writer_run *run)
{
	return run->top != run->floor;
}

/// Where values of under 128 bytes may be put together for the next event, which saves a copy.
static inline uint8_t *writer_run_place(const struct writer_run *run)
{
	return run->extras + 1;
}

/// Most values are so short that a call of memcpy would take longer than the copy.
ALWAYS_INLINE uint8_t *append_values(uint8_t *to, struct values values)
{
	size_t size = values.size;
	if (size < 4 || size > 64) {
		memcpy(to, values.bytes, size);
	} else if (size < 8) {
		memcpy(to, values.bytes, 4);
		memcpy(to + size - 4, values.bytes + size - 4, 4);
	} else if (size < 16) {
		memcpy(to, values.bytes, 8);
		memcpy(to + size - 8, values.bytes + size - 8, 8);
	} else {
		for (size_t at = 0; at + 16 < size; at += 16)
			memcpy(to + at, values.bytes + at, 16);
		memcpy(to + size - 16, values.bytes + size - 16, 16);
	}
	return to + size;
}

ALWAYS_INLINE void writer_run_add(struct writer_run *run, uint64_t op, uint64_t time,
				  struct values values)
{
	// Bytes may alias anything, so loads come before their stores.
	uint8_t *ops = run->ops, *times = run->times;
	uint64_t elapsed = time - run->now.time;
	run->now.time = time;
	run->left--;
	run->ops = encode_small_uleb(ops, op);
	run->times = encode_small_uleb(times, elapsed);
	if (values.bytes == writer_run_place(run)) {
		*run->extras = (uint8_t)values.size;
		run->extras += 1 + values.size;
	} else if (values.size)
		run->extras = append_values(encode_small_uleb(run->extras, values.size), values);
}

ALWAYS_INLINE void writer_run_enter(struct writer_run *run, uint32_t function, uint64_t time,
				    struct values values)
{
	*run->top++ = (struct writer_frame){ { time, run->now.stopped },
					     function,
					     OPEN_CALL,
					     values.size ? (uint32_t)(run->extras_end - run->extras)
							 : 0 };
	if (values.size)
		*run->ops++ = EVENT_ENTER | OP_HAS_VALUES;
	writer_run_add(run, (uint64_t)function + (values.size ? 0 : OP_CALL), time, values);
}

ALWAYS_INLINE void writer_run_leave(struct writer_run *run, uint64_t time, struct values values)
{
	run->top--;
	writer_run_add(run, values.size ? EVENT_LEAVE | OP_HAS_VALUES : 0, time, values);
}

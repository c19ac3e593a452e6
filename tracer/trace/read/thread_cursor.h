/// One thread's way through the walker: decoded, filtered, judged, gated by -t, and cut to -r.
#pragma once

#include "trace/gate.h"
#include "trace/read/cursor_rules.h"
#include "trace/verdicts.h"

/// A backtrace lists at most this many of the innermost callers.
#define MOST_CALLERS UINT8_MAX

/// Where a thread is parted. Events at this very moment lie before the cut.
struct cut {
	bool exists;
	struct moment moment;
};

struct filtered_frame {
	struct filter_state outer;
	uint32_t function;
	bool shown;
};

struct thread_cursor {
	struct event_queue ready; ///< What is shown.
	size_t next;		  ///< The first of those not yet taken.
	bool finished;		  ///< Nothing will be added to `ready`.

	struct cursor_rules *rules;
	struct decoder decoder;
	struct filter_state state;
	VEC(struct filtered_frame) filtered;
	size_t shown_depth; ///< How many of those are shown.
	struct finish_watch watch;
	struct verdicts verdicts;
	struct gate gate;
	bool has_read_all;		 ///< Only what waits for a verdict is left.
	uint64_t from, to;		 ///< The times of the events to show, by -r or by the cuts.
	struct moment opens, closes;	 ///< For the frames that cross those ends.
	struct event_queue before_range; ///< The entries of the frames open before -r begins.
	bool in_range;
	size_t range_depth;
	struct moment previous;
	uint64_t stopped; ///< At the last event that the filter has seen.

	// For --on-cpu:
	bool is_waiting;
	uint64_t last_clock, waited;
};

/// Whether a thread cursor can start at any chunk that carries its stack.
bool thread_cursor_can_seek(const struct cursor_rules *rules);

/// The cuts take the place of -r.
void thread_cursor_init(struct thread_cursor *thread_cursor, struct cursor_rules *rules,
			struct reader *reader, struct trace_thread *thread, struct cut start,
			struct cut end);
void thread_cursor_deinit(struct thread_cursor *thread_cursor);

static inline size_t thread_cursor_ready_count(const struct thread_cursor *thread_cursor)
{
	return thread_cursor->ready.events.count - thread_cursor->next;
}

/// Reads a little further, which may add nothing to `ready`. False if there is nothing to read,
/// for now or for good. At most one event may be waiting in `ready`.
bool thread_cursor_advance(struct thread_cursor *thread_cursor);

/// Ends the thread cursor where it has got to, closing its frames as unfinished.
void thread_cursor_abandon(struct thread_cursor *thread_cursor);

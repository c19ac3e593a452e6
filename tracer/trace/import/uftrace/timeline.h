/// One thread on its way into the trace: its stack of calls, with its marks merged in by time.
#pragma once

#include "trace/import/uftrace/events.h"
#include "trace/import/uftrace/functions.h"

/// What all threads share.
struct conversion {
	struct recorded_functions functions;
	struct recorded_events events;
	struct range times; ///< No sound record lies outside.
};

struct timeline {
	struct conversion *conversion;
	struct recorded_task *task;
	struct writer_thread *out;
	struct whereabouts where; ///< Its time is that of the last record.
	uint64_t next_change;	  ///< Before this, timeline_advance() has nothing to do.
	struct map by_address;	  ///< The functions that have been looked up.
	/// The first frame is no call. It is one level above depth 0, and matches no exit.
	recorded_stack stack;
	size_t doubtful; ///< How many frames were open at the last loss.
	uint64_t strays; ///< How many returns have fitted no call, with nothing to explain it.

	// Its own:
	size_t next_mark;
	uint64_t next_load;
	const struct mark *switched_out;
	recorded_stack at_fork; ///< As it was in the last call of fork.
	uint64_t fork_time;
};

/// `first` is the word of the thread's first record, or 0. It says how much of its parent's stack
/// a forked child has.
void timeline_begin(struct timeline *timeline, struct conversion *conversion,
		    struct recorded_task *task, uint64_t time, uint64_t first);

/// Releases it, and returns the time of its end. With `is_cut`, that is the time of its last
/// record.
uint64_t timeline_end(struct timeline *timeline, bool is_cut);

/// Moves on to a record's time, through the marks before it.
void timeline_advance(struct timeline *timeline, uint64_t time);

struct recorded_function *timeline_function(struct timeline *timeline, uint64_t address);

/// Whether the record, an entry or an exit, lies in or ends a call that the stack does not have.
bool timeline_lacks_frames(const struct timeline *timeline, uint64_t word);

/// Opens the frame that the exit `word` will close, whose entry is not recorded, unless it is open.
void timeline_open_running(struct timeline *timeline, uint64_t word);

/// These happen at the present time. `word` is the record's, and `values` may be empty.
void timeline_enter(struct timeline *timeline, uint64_t word, struct values values);
void timeline_leave(struct timeline *timeline, uint64_t word, struct values values);
void timeline_event(struct timeline *timeline, uint32_t function, struct values values);
void timeline_lose(struct timeline *timeline, uint64_t count);

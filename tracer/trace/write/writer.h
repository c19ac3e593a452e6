/// Writes a trace file; docs/trace-format.md describes it. Not thread-safe. A failed write does
/// not stop the caller: later events are counted as lost, and writer_failure() says why.
#pragma once

#include "base/error.h"
#include "calls/packet.h"
#include "trace/write/costs.h"

struct writer;
struct writer_thread;

/// How many bytes may wait in memory for a slow file.
#define WRITER_QUEUE_SIZE (16u << 20)

/// What the writer does when the file is slower than the events.
enum writer_pace {
	WRITER_WAITS,  ///< It has no queue, and each write is over when the call returns.
	WRITER_QUEUES, ///< It never waits. The caller holds events back while writer_is_full().
	WRITER_DROPS,  ///< It never waits. While it is full, chunks of events are counted as lost.
};

struct writer_options {
	uint64_t start_time;   ///< CLOCK_MONOTONIC when the recording began.
	uint64_t min_duration; ///< -t: calls shorter than this are not written.
	bool raw_time;	       ///< `min_duration` counts time stopped for the tracer too.
	enum writer_pace when_slow;
};

/// Starts a trace in the empty file `fd`, which stays the caller's.
MUST_USE struct error *writer_open(int fd, const struct writer_options *options,
				   struct writer **out);

/// Closes open frames as unfinished, ends every thread, writes the index and frees the writer.
/// Gives up on whatever is still queued.
MUST_USE struct error *writer_close(struct writer *writer, uint64_t time);

/// All of writer_close() but the freeing, so that writer_totals() can give the final figures.
/// Nothing more may be written.
void writer_finish(struct writer *writer, uint64_t time);

/// --last: from now on, keeps about `size` bytes of the newest events in memory, and writes only
/// those, at the end. Must come before any thread.
void writer_keep_last(struct writer *writer, uint64_t size);

/// Has the tracer's time taken out of durations. Must come before any thread.
void writer_set_costs(struct writer *writer, const struct cost_options *options);

/// Lets entries' terms have open actions. Must come before any thread.
void writer_expect_verdicts(struct writer *writer);

/// Ends the trace at `time`, as a finish trigger does: later events are left out.
void writer_stop_at(struct writer *writer, uint64_t time);

/// Whether that, or a finish trigger, has happened. The recording may as well end.
bool writer_has_stopped(const struct writer *writer);

/// The first write that failed, or NULL.
const struct error *writer_failure(const struct writer *writer);

/// How many bytes have yet to reach the file. 0 after a failure.
uint64_t writer_queued(struct writer *writer);
bool writer_is_full(struct writer *writer);

/// If any have, makes that a failure and counts their events as lost.
void writer_give_up(struct writer *writer);

/// Sends everything so far to the file, and promises readers that no later event is older than
/// `time`. A reader that follows the file can then show all threads up to there. Call it
/// while the program is idle too, so that a call that waits is shown; it then writes next to
/// nothing. Entries that -t still holds back are outside the promise.
void writer_sync(struct writer *writer, uint64_t time);

/// A line for `info`, such as "command" or "engine". A key may repeat.
void writer_metadata(struct writer *writer, const char *key, const char *value);

struct module_record {
	const char *path;
	const char *build_id; ///< Hex, or "".
};

struct function_record {
	uint32_t module;
	uint64_t address; ///< In the module's file. For a library call, the caller's stub or slot.
	uint64_t size;
	const char *name;    ///< Mangled. NULL stands for sub_HEX.
	const char *library; ///< For a library call, the file that defines it or ""; else NULL.
	enum function_kind kind;
	struct function_style style;
};

/// These return ids, counted from 1.
uint32_t writer_add_module(struct writer *writer, const struct module_record *module);
uint32_t writer_add_function(struct writer *writer, const struct function_record *function);

/// These must come before the first event that needs them. A signature is opaque here, and at
/// most 1 MiB.
void writer_set_signature(struct writer *writer, uint32_t function, const void *bytes, size_t size);
void writer_set_source(struct writer *writer, uint32_t function, const char *file, uint32_t line);

/// Where calls are made.
struct site_record {
	const char *file; ///< With no line, any text that says where.
	uint32_t line;
	const char *inlined; ///< The symbol of the inlined function that it lies in, or NULL.
	uint32_t outer;	     ///< The site that calls that.
};

/// Returns an id among the sites, counted from 1.
uint32_t writer_add_site(struct writer *writer, const struct site_record *site);

/// Returns another id for `function`, for its calls from `site`. All that is said of the function
/// must come before this.
uint32_t writer_add_variant(struct writer *writer, uint32_t function, uint32_t site);

void writer_add_alias(struct writer *writer, uint32_t function, const char *symbol);

/// Must come before the function's first frame with OPEN_SAMPLED.
void writer_set_partial(struct writer *writer, uint32_t function, enum partial partial);

/// Names the `size` bytes at `start` in process `pid`, for values that point there.
void writer_add_symbol(struct writer *writer, int pid, uint64_t start, uint64_t size,
		       const char *name);

/// From `time` on, `module` lies in process `pid` at its file addresses plus `bias`.
void writer_map_module(struct writer *writer, int pid, uint32_t module, uint64_t bias,
		       uint64_t time);

struct thread_record {
	int pid, tid;
	int parent_tid; ///< The thread that made it, or 0.
	const char *name;
	bool is_goroutine; ///< Then `tid` and `parent_tid` are goroutine ids.
};

/// The result is valid until writer_thread_end(), which closes open frames as unfinished.
struct writer_thread *writer_thread_begin(struct writer *writer, const struct thread_record *record,
					  uint64_t time);
/// The name holds from `time` on, or from the thread's last event if that is later.
void writer_thread_rename(struct writer_thread *thread, const char *name, uint64_t time);
void writer_thread_command(struct writer_thread *thread, const char *command_line);
void writer_thread_end(struct writer_thread *thread, struct moment moment);

/// Sets the terms of the thread's next entry.
void writer_set_terms(struct writer_thread *thread, const struct call_terms *terms);

/// The function of the thread's innermost frame, or 0 if it is inside no shown call.
uint32_t writer_innermost(const struct writer_thread *thread);

/// A sample of the pc, taken since the thread's last event.
void writer_sample(struct writer_thread *thread, struct sample sample, struct moment moment);

/// The place of one that has found the program's own code running.
void writer_sampled_place(struct writer_thread *thread, uint32_t module, uint64_t address,
			  struct moment moment);

/// A probe has had a page fault, since the thread's last event.
void writer_page_fault(struct writer_thread *thread);

/// Calls that have been made since then, and were only counted.
void writer_count(struct writer_thread *thread, uint32_t function, uint32_t calls);

/// The time of the thread's last event.
uint64_t writer_last_time(const struct writer_thread *thread);

/// About how much of the thread's time up to `now` was the tracer's.
uint64_t writer_time_lost(const struct writer_thread *thread, struct moment now);

/// `values` may be NULL.
void writer_enter(struct writer_thread *thread, uint32_t function, enum opening opening,
		  struct moment moment, const struct values *values);
void writer_leave(struct writer_thread *thread, enum closing closing, struct moment moment,
		  const struct values *values);

/// How many events may be encoded between two checks of a chunk's size.
#define LONGEST_BATCH 1024

struct valued_packet {
	uint64_t header;
	struct values values;
};

/// Packets from a ring, where the target can still change them.
struct packet_batch {
	const uint64_t *words;
	size_t count;
	struct packet_clock clock;
	uint64_t until;
	/// Gets those that were written with values. It has room for LONGEST_BATCH.
	struct valued_packet *valued;
	size_t valued_count;
};

/// A quick path for writer_enter() and writer_leave(). Takes the plain calls and returns with which
/// `batch` starts, up to the first that needs a closer look, and returns how many words they had.
/// Moves `*now` and `*depth` on with them.
size_t writer_add_packets(struct writer_thread *thread, struct packet_batch *batch,
			  struct moment *now, uint32_t *depth);

/// So many events have been left out since the last one given. Their cost is the tracer's.
void writer_skip(struct writer_thread *thread, size_t events);

/// Opens the frame of an event, which does not count as a call. writer_leave() closes it.
void writer_enter_event(struct writer_thread *thread, uint32_t function, struct moment moment,
			const struct values *values);

/// Returns its id. `address` is UINT64_MAX if the kernel gives none, and `site` may be 0.
uint32_t writer_add_fault(struct writer *writer, uint64_t address, uint32_t site);

/// `fault` may be 0.
void writer_signal(struct writer_thread *thread, int number, uint32_t fault, struct moment moment);

/// `count` events of this thread are missing at this point.
void writer_lost(struct writer_thread *thread, uint64_t count, struct moment moment);

struct writer_totals {
	uint64_t calls, threads, bytes, lost;
};

struct writer_totals writer_totals(const struct writer *writer);

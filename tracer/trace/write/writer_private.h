/// What writer.c, which frames the file, shares with writer_thread.c, which encodes events.
#pragma once

#include "base/map.h"
#include "trace/format/queue.h"
#include "trace/write/packer.h"
#include "trace/write/spool.h"
#include "trace/write/writer.h"

/// A chunk of events that is not yet known to be in the file.
struct receipt {
	uint64_t end; ///< Where it ends in the file.
	uint64_t calls, events;
};

struct writer {
	struct spool *spool;
	uint64_t size; ///< What the spool has been given. `totals.bytes` of it is written.
	VEC(struct receipt) receipts;
	struct writer_options options;
	struct error *failure;
	bool finished, has_verdicts;
	struct writer_totals totals; ///< Without the events that threads still hold.
	struct packer *packer;	     ///< Feeds `backlog`.

	// A batch goes out as `records`, then the backlog, then `endings`.
	struct buffer record;  ///< The fields of the one being built.
	struct buffer records; ///< Those that events may refer to.
	struct backlog backlog;
	struct buffer endings; ///< The records of threads' ends.
	struct buffer output;  ///< Whole chunks, to be written together.
	struct buffer index;   ///< Entries since the last index chunk.
	uint64_t last_index;   ///< Where that chunk is, or 0.
	uint64_t last;	       ///< --last, or 0.

	uint32_t module_count, function_count, site_count, fault_count;
	struct map bases; ///< From the id of a variant to its function's own.
	struct costs costs;
	VEC(struct writer_thread *) threads; ///< Those that have not ended.
	struct event_queue released;	     ///< Scratch space for what passes a thread's gate.

	uint64_t newest;      ///< The time of the latest event in the file.
	uint64_t promised;    ///< The time of the last sync chunk.
	uint64_t finish_time; ///< Later events are left out. UINT64_MAX until a trigger sets it.
};

/// Moves the fields in `writer->record` into a record at the end of `records`.
void writer_move_record(struct writer *writer, enum record_type type, struct buffer *records);

/// Writes a batch if one is due. Call it after adding to any part of one.
void writer_check_batch(struct writer *writer);

/// The parts of the file, in their order. A promise says that no event before `time` is to come.
MUST_USE bool writer_write_header(struct writer *writer);
void writer_write_batch(struct writer *writer);
void writer_write_promise(struct writer *writer, uint64_t time);
void writer_write_end(struct writer *writer, uint64_t time);

/// Hands over the events that the thread has gathered, if any.
void writer_thread_flush(struct writer_thread *thread);

/// Adds the calls and losses among those events.
void writer_thread_count(struct writer_thread *thread, struct writer_totals *totals);

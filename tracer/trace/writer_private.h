/// What writer.c, which frames the file, shares with writer_thread.c, which encodes events.
#pragma once

#include "trace/format.h"
#include "trace/queue.h"
#include "trace/writer.h"

struct writer {
	int fd;
	struct writer_options options;
	struct error *failure;
	bool finished;
	struct writer_totals totals; ///< Without the events that threads still hold.
	ZSTD_CCtx *packer;
	ZSTD_CCtx *time_packer; ///< Tuned for noise, in which matches are not worth looking for.

	struct buffer chunk;   ///< The one being built, with room for its header.
	struct buffer record;  ///< The fields of the one being built.
	struct buffer records; ///< Those not yet written.
	struct buffer index;   ///< Entries since the last index chunk.
	uint64_t last_index;   ///< Where that chunk is, or 0.

	uint32_t module_count, function_count;
	VEC(struct writer_thread *) threads; ///< Those that have not ended.
	struct event_queue released;	     ///< Scratch space for what passes a thread's gate.

	uint64_t newest;   ///< The time of the latest event in the file.
	uint64_t promised; ///< The time of the last sync chunk.
};

/// Moves the fields in `writer->record` into a record.
void writer_end_record(struct writer *writer, enum record_type type);

/// Returns the buffer to append a payload to. Pending records are written first, since the
/// payload may refer to them.
struct buffer *writer_begin_chunk(struct writer *writer);

/// Fills in the chunk's place and size, and writes it. False if the file takes no more.
bool writer_end_chunk(struct writer *writer, struct chunk chunk);

/// Writes the events that the thread has gathered, if any.
void writer_thread_flush(struct writer_thread *thread);

/// Adds the calls and losses among those events.
void writer_thread_count(const struct writer_thread *thread, struct writer_totals *totals);

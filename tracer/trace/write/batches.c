/// Lays records and events out as the file's chunks, with their index, and hands them to the spool.
#include "base/encode.h"
#include "trace/write/writer_private.h"

#include <inttypes.h>

#define RECORDS_PER_CHUNK_SIZE (64u << 10)
#define INDEX_PER_CHUNK_SIZE (32u << 10)
#define BATCH_SIZE (64u << 10)

/// Learns how far the spool has come. After a failure, what it has not written counts as lost.
static void follow_spool(struct writer *writer)
{
	if (!writer->failure) {
		struct spool_progress progress = spool_progress(writer->spool);
		writer->totals.bytes = progress.written;
		if (progress.failure)
			writer->failure = error_os(progress.failure, "cannot write the trace");
	}
	size_t kept = 0;
	VEC_EACH(receipt, &writer->receipts) {
		if (receipt->end <= writer->totals.bytes)
			continue;
		if (writer->failure) {
			writer->totals.calls -= receipt->calls;
			writer->totals.lost += receipt->events;
		} else {
			writer->receipts.items[kept++] = *receipt;
		}
	}
	writer->receipts.count = kept;
}

static bool write_output(struct writer *writer)
{
	if (writer->output.size && !writer->failure)
		spool_add(writer->spool, writer->output.bytes, writer->output.size);
	writer->size += writer->output.size;
	writer->output.size = 0;
	follow_spool(writer);
	return !writer->failure;
}

uint64_t writer_queued(struct writer *writer)
{
	if (writer->totals.bytes < writer->size)
		follow_spool(writer);
	return writer->failure ? 0 : writer->size - writer->totals.bytes;
}

bool writer_is_full(struct writer *writer)
{
	return writer->size - writer->totals.bytes >= WRITER_QUEUE_SIZE &&
	       writer_queued(writer) >= WRITER_QUEUE_SIZE;
}

void writer_give_up(struct writer *writer)
{
	uint64_t left = writer_queued(writer);
	if (!left)
		return;
	writer->failure =
		error_new("cannot write the trace: its disk or pipe has stalled, with %" PRIu64
			  " bytes to go",
			  left);
	follow_spool(writer);
}

/// The payload is then appended to the output, and end_chunk() gets the result.
static size_t begin_chunk(struct writer *writer)
{
	size_t start = writer->output.size;
	buffer_reserve(&writer->output, CHUNK_HEADER_SIZE);
	writer->output.size += CHUNK_HEADER_SIZE;
	return start;
}

/// Returns the chunk's offset in the file.
static uint64_t end_chunk(struct writer *writer, size_t start, struct chunk chunk)
{
	chunk.offset = writer->size + start;
	chunk.size = (uint32_t)(writer->output.size - start - CHUNK_HEADER_SIZE);
	format_put_chunk_header(writer->output.bytes + start, &chunk);
	if (chunk.type != CHUNK_INDEX && chunk.type != CHUNK_END)
		format_put_index_entry(&writer->index, &chunk);
	return chunk.offset;
}

/// The index goes out in pieces, each naming the one before, so that it never piles up here.
static void put_index(struct writer *writer)
{
	size_t start = begin_chunk(writer);
	encode_append_unsigned(&writer->output, writer->last_index, 8);
	format_put_block(&writer->output, packer_context(writer->packer), &writer->index);
	writer->last_index = end_chunk(writer, start, (struct chunk){ .type = CHUNK_INDEX });
	writer->index.size = 0;
}

static void put_records(struct writer *writer, struct buffer *records)
{
	struct cursor in = cursor_over(records->bytes, records->size);
	while (cursor_left(&in)) {
		struct buffer piece = { .bytes = records->bytes + (in.at - records->bytes) };
		while (cursor_left(&in) && (size_t)(in.at - piece.bytes) < RECORDS_PER_CHUNK_SIZE) {
			cursor_uleb(&in);
			cursor_bytes(&in, cursor_uleb(&in));
		}
		piece.size = (size_t)(in.at - piece.bytes);
		size_t start = begin_chunk(writer);
		format_put_block(&writer->output, packer_context(writer->packer), &piece);
		end_chunk(writer, start, (struct chunk){ .type = CHUNK_RECORDS });
	}
	records->size = 0;
}

/// Writes some of the backlog.
static void write_parcels(struct writer *writer)
{
	do {
		SCOPED(heap) struct parcel *parcel = backlog_take(&writer->backlog);
		size_t start = begin_chunk(writer);
		buffer_append(&writer->output, parcel->bytes, parcel->chunk.size);
		end_chunk(writer, start, parcel->chunk);
		VEC_PUSH(&writer->receipts,
			 (struct receipt){ writer->size + writer->output.size, parcel->header.calls,
					   parcel->header.count });
	} while (writer->backlog.oldest && writer->output.size < BATCH_SIZE);
	if (writer->index.size >= INDEX_PER_CHUNK_SIZE)
		put_index(writer);
	write_output(writer);
}

void writer_write_batch(struct writer *writer)
{
	// A thread's end must follow its events.
	if (writer->endings.size)
		packer_finish(writer->packer);
	put_records(writer, &writer->records);
	while (!writer->last && writer->backlog.oldest)
		write_parcels(writer);
	put_records(writer, &writer->endings);
	write_output(writer);
}

void writer_check_batch(struct writer *writer)
{
	if (writer->last)
		backlog_trim(&writer->backlog, writer->last);
	if (writer->records.size + writer->endings.size +
		    (writer->last ? 0 : writer->backlog.size) >=
	    BATCH_SIZE)
		writer_write_batch(writer);
}

void writer_move_record(struct writer *writer, enum record_type type, struct buffer *records)
{
	ENCODE_ULEBS(records, type, writer->record.size);
	buffer_append(records, writer->record.bytes, writer->record.size);
	writer->record.size = 0;
}

bool writer_write_header(struct writer *writer)
{
	uint8_t header[TRACE_HEADER_SIZE];
	format_put_file_header(header, TRACE_VERSION);
	buffer_append(&writer->output, header, sizeof(header));
	return write_output(writer);
}

void writer_write_promise(struct writer *writer, uint64_t time)
{
	end_chunk(writer, begin_chunk(writer),
		  (struct chunk){ .type = CHUNK_SYNC, .first_time = time, .last_time = time });
	write_output(writer);
}

void writer_write_end(struct writer *writer, uint64_t time)
{
	put_index(writer);
	size_t start = begin_chunk(writer);
	encode_append_unsigned(&writer->output, writer->last_index, 8);
	end_chunk(writer, start,
		  (struct chunk){ .type = CHUNK_END, .first_time = time, .last_time = time });
	write_output(writer);
}

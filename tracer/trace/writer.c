#include "base/encode.h"
#include "trace/writer_private.h"

#include <errno.h>
#include <unistd.h>

#define RECORDS_PER_CHUNK_SIZE (64u << 10)
#define INDEX_PER_CHUNK_SIZE (32u << 10)

static bool write_bytes(struct writer *writer, const uint8_t *bytes, size_t size)
{
	while (size && !writer->failure) {
		ssize_t written = write(writer->fd, bytes, size);
		if (written > 0) {
			bytes += written;
			size -= (size_t)written;
			writer->totals.bytes += (size_t)written;
		} else if (!written || errno != EINTR) {
			writer->failure =
				error_os(written ? errno : ENOSPC, "cannot write the trace");
		}
	}
	return !writer->failure;
}

static struct buffer *begin_chunk(struct writer *writer)
{
	writer->chunk.size = 0;
	buffer_reserve(&writer->chunk, CHUNK_HEADER_SIZE);
	writer->chunk.size = CHUNK_HEADER_SIZE;
	return &writer->chunk;
}

static bool write_chunk(struct writer *writer, struct chunk *chunk)
{
	chunk->offset = writer->totals.bytes;
	chunk->size = (uint32_t)(writer->chunk.size - CHUNK_HEADER_SIZE);
	format_put_chunk_header(writer->chunk.bytes, chunk);
	return write_bytes(writer, writer->chunk.bytes, writer->chunk.size);
}

/// The index goes out in pieces, each naming the one before, so that it never piles up here.
static void flush_index(struct writer *writer)
{
	struct buffer *payload = begin_chunk(writer);
	encode_append_unsigned(payload, writer->last_index, 8);
	format_put_block(payload, writer->packer, &writer->index);
	struct chunk chunk = { .type = CHUNK_INDEX };
	write_chunk(writer, &chunk);
	writer->last_index = chunk.offset;
	writer->index.size = 0;
}

bool writer_end_chunk(struct writer *writer, struct chunk chunk)
{
	if (!write_chunk(writer, &chunk))
		return false;
	format_put_index_entry(&writer->index, &chunk);
	if (writer->index.size >= INDEX_PER_CHUNK_SIZE)
		flush_index(writer);
	return true;
}

static void flush_records(struct writer *writer)
{
	if (!writer->records.size)
		return;
	format_put_block(begin_chunk(writer), writer->packer, &writer->records);
	writer_end_chunk(writer, (struct chunk){ .type = CHUNK_RECORDS });
	writer->records.size = 0;
}

struct buffer *writer_begin_chunk(struct writer *writer)
{
	flush_records(writer);
	return begin_chunk(writer);
}

void writer_end_record(struct writer *writer, enum record_type type)
{
	encode_append_uleb(&writer->records, type);
	encode_append_uleb(&writer->records, writer->record.size);
	buffer_append(&writer->records, writer->record.bytes, writer->record.size);
	writer->record.size = 0;
	if (writer->records.size >= RECORDS_PER_CHUNK_SIZE)
		flush_records(writer);
}

static void writer_free(struct writer *writer)
{
	ZSTD_freeCCtx(writer->packer);
	ZSTD_freeCCtx(writer->time_packer);
	buffer_deinit(&writer->chunk);
	buffer_deinit(&writer->record);
	buffer_deinit(&writer->records);
	buffer_deinit(&writer->index);
	event_queue_deinit(&writer->released);
	VEC_FREE(&writer->threads);
	error_free(writer->failure);
	free(writer);
}
DEFINE_SCOPED(writer, writer_free)

struct error *writer_open(int fd, const struct writer_options *options, struct writer **out)
{
	SCOPED(writer) struct writer *writer = NEW(struct writer);
	writer->fd = fd;
	writer->options = *options;
	writer->packer = ZSTD_createCCtx();
	writer->time_packer = ZSTD_createCCtx();
	if (!writer->packer || !writer->time_packer)
		return error_os(ENOMEM, "cannot start zstd");
	ZSTD_CCtx_setParameter(writer->packer, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(writer->time_packer, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(writer->time_packer, ZSTD_c_minMatch,
			       ZSTD_cParam_getBounds(ZSTD_c_minMatch).upperBound);
	ZSTD_CCtx_setParameter(writer->time_packer, ZSTD_c_hashLog,
			       ZSTD_cParam_getBounds(ZSTD_c_hashLog).lowerBound);

	uint8_t header[TRACE_HEADER_SIZE];
	format_put_file_header(header, TRACE_VERSION);
	if (!write_bytes(writer, header, sizeof(header)))
		return TAKE(writer->failure);
	encode_append_uleb(&writer->record, options->start_time);
	writer_end_record(writer, RECORD_START);
	*out = TAKE(writer);
	return NULL;
}

void writer_finish(struct writer *writer, uint64_t time)
{
	if (writer->finished)
		return;
	writer->finished = true;
	while (writer->threads.count)
		writer_thread_end(VEC_LAST(&writer->threads), (struct moment){ .time = time });
	flush_records(writer);
	flush_index(writer);
	encode_append_unsigned(begin_chunk(writer), writer->last_index, 8);
	time = MAX(time, writer->newest);
	write_chunk(writer,
		    &(struct chunk){ .type = CHUNK_END, .first_time = time, .last_time = time });
}

struct error *writer_close(struct writer *writer, uint64_t time)
{
	writer_finish(writer, time);
	struct error *failure = TAKE(writer->failure);
	writer_free(writer);
	return failure;
}

const struct error *writer_failure(const struct writer *writer)
{
	return writer->failure;
}

/// A promise is news only if it passes events, or ends a reader's wait for a return.
static bool promise_is_news(const struct writer *writer, uint64_t time)
{
	uint64_t patience_end = writer->newest + TRACE_PATIENCE;
	return time > writer->promised &&
	       (writer->promised <= writer->newest ||
		(writer->promised < patience_end && time >= patience_end));
}

void writer_sync(struct writer *writer, uint64_t time)
{
	VEC_EACH(thread, &writer->threads)
		writer_thread_flush(*thread);
	flush_records(writer);
	if (!promise_is_news(writer, time))
		return;
	writer->promised = time;
	begin_chunk(writer);
	writer_end_chunk(
		writer,
		(struct chunk){ .type = CHUNK_SYNC, .first_time = time, .last_time = time });
}

void writer_fact(struct writer *writer, const char *key, const char *value)
{
	format_put_text(&writer->record, key);
	format_put_text(&writer->record, value);
	writer_end_record(writer, RECORD_FACT);
}

uint32_t writer_add_module(struct writer *writer, const struct module_record *module)
{
	encode_append_uleb(&writer->record, ++writer->module_count);
	format_put_text(&writer->record, module->path);
	format_put_text(&writer->record, module->build_id);
	writer_end_record(writer, RECORD_MODULE);
	return writer->module_count;
}

uint32_t writer_add_function(struct writer *writer, const struct function_record *function)
{
	struct buffer *record = &writer->record;
	encode_append_uleb(record, ++writer->function_count);
	encode_append_uleb(record, function->module);
	encode_append_uleb(record, function->address);
	encode_append_uleb(record, function->size);
	encode_append_uleb(record, (function->name ? FUNCTION_IS_NAMED : 0) |
					   (function->library ? FUNCTION_IS_LIBRARY_CALL : 0));
	format_put_text(record, function->name);
	format_put_text(record, function->library);
	encode_append_uleb(record, function->kind);
	encode_append_uleb(record, function->style.tint);
	encode_append_uleb(record, function->style.backtrace);
	writer_end_record(writer, RECORD_FUNCTION);
	return writer->function_count;
}

void writer_set_signature(struct writer *writer, uint32_t function, const void *bytes, size_t size)
{
	if (size > TRACE_MAX_VALUES)
		return;
	encode_append_uleb(&writer->record, function);
	encode_append_uleb(&writer->record, size);
	buffer_append(&writer->record, bytes, size);
	writer_end_record(writer, RECORD_SIGNATURE);
}

void writer_set_source(struct writer *writer, uint32_t function, const char *file, uint32_t line)
{
	encode_append_uleb(&writer->record, function);
	encode_append_uleb(&writer->record, line);
	format_put_text(&writer->record, file);
	writer_end_record(writer, RECORD_SOURCE);
}

void writer_add_symbol(struct writer *writer, int pid, uint64_t start, uint64_t size,
		       const char *name)
{
	encode_append_uleb(&writer->record, (uint32_t)pid);
	encode_append_uleb(&writer->record, start);
	encode_append_uleb(&writer->record, size);
	format_put_text(&writer->record, name);
	writer_end_record(writer, RECORD_SYMBOL);
}

void writer_map_module(struct writer *writer, int pid, uint32_t module, uint64_t bias,
		       uint64_t time)
{
	encode_append_uleb(&writer->record, (uint32_t)pid);
	encode_append_uleb(&writer->record, module);
	encode_append_uleb(&writer->record, bias);
	encode_append_uleb(&writer->record, time);
	writer_end_record(writer, RECORD_MAPPING);
}

struct writer_totals writer_totals(const struct writer *writer)
{
	struct writer_totals totals = writer->totals;
	VEC_EACH(thread, &writer->threads)
		writer_thread_count(*thread, &totals);
	return totals;
}

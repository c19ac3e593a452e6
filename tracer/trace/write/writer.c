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

static void write_batch(struct writer *writer)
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
		write_batch(writer);
}

void writer_move_record(struct writer *writer, enum record_type type, struct buffer *records)
{
	ENCODE_ULEBS(records, type, writer->record.size);
	buffer_append(records, writer->record.bytes, writer->record.size);
	writer->record.size = 0;
}

static void end_record(struct writer *writer, enum record_type type)
{
	writer_move_record(writer, type, &writer->records);
	writer_check_batch(writer);
}

static void writer_free(struct writer *writer)
{
	costs_deinit(&writer->costs);
	packer_free(writer->packer);
	spool_free(writer->spool);
	VEC_FREE(&writer->receipts);
	buffer_deinit(&writer->endings);
	buffer_deinit(&writer->output);
	buffer_deinit(&writer->record);
	buffer_deinit(&writer->records);
	buffer_deinit(&writer->index);
	event_queue_deinit(&writer->released);
	VEC_FREE(&writer->threads);
	map_deinit(&writer->bases);
	error_free(writer->failure);
	free(writer);
}
DEFINE_SCOPED(writer, writer_free)

struct error *writer_open(int fd, const struct writer_options *options, struct writer **out)
{
	SCOPED(writer) struct writer *writer = NEW(struct writer);
	writer->options = *options;
	writer->finish_time = UINT64_MAX;
	costs_add_function(&writer->costs, false);
	TRY(spool_new(fd, options->when_slow != WRITER_WAITS, &writer->spool));
	TRY(packer_new(&writer->backlog, &writer->packer));

	uint8_t header[TRACE_HEADER_SIZE];
	format_put_file_header(header, TRACE_VERSION);
	buffer_append(&writer->output, header, sizeof(header));
	if (!write_output(writer))
		return TAKE(writer->failure);
	encode_append_uleb(&writer->record, options->start_time);
	end_record(writer, RECORD_START);
	*out = TAKE(writer);
	return NULL;
}

void writer_keep_last(struct writer *writer, uint64_t size)
{
	writer->last = size;
}

static void tell_costs(struct writer *writer, bool is_last)
{
	struct probe_cost cost;
	for (uint32_t kind = 0; costs_next_news(&writer->costs, &kind, is_last, &cost); kind++) {
		ENCODE_ULEBS(&writer->record, kind, cost.share, cost.limit);
		end_record(writer, RECORD_COST);
	}
}

void writer_set_costs(struct writer *writer, const struct cost_options *options)
{
	writer->costs.options = *options;
	tell_costs(writer, false);
}

void writer_expect_verdicts(struct writer *writer)
{
	writer->has_verdicts = true;
}

bool writer_has_stopped(const struct writer *writer)
{
	return writer->finish_time != UINT64_MAX;
}

/// Turns what --last has kept into an ordinary batch.
static void release_last(struct writer *writer)
{
	uint64_t calls = 0, seen = writer->totals.calls;
	writer->totals.threads = backlog_mend(&writer->backlog, &writer->records);
	for (const struct parcel *parcel = writer->backlog.oldest; parcel; parcel = parcel->next)
		calls += parcel->header.calls;
	writer->totals.calls = calls;
	writer->last = 0;
	SCOPED(heap)
	char *kept = text_format("the last %" PRIu64 " of %" PRIu64 " calls", calls, seen);
	writer_metadata(writer, "kept", kept);
}

void writer_finish(struct writer *writer, uint64_t time)
{
	if (writer->finished)
		return;
	writer->finished = true;
	while (writer->threads.count)
		writer_thread_end(VEC_LAST(&writer->threads), (struct moment){ .time = time });
	tell_costs(writer, true);
	packer_finish(writer->packer);
	if (writer->last)
		release_last(writer);
	write_batch(writer);
	put_index(writer);
	size_t start = begin_chunk(writer);
	encode_append_unsigned(&writer->output, writer->last_index, 8);
	time = MAX(MIN(time, writer->finish_time), writer->newest);
	end_chunk(writer, start,
		  (struct chunk){ .type = CHUNK_END, .first_time = time, .last_time = time });
	write_output(writer);
}

struct error *writer_close(struct writer *writer, uint64_t time)
{
	writer_finish(writer, time);
	writer_give_up(writer);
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
	tell_costs(writer, false);
	packer_finish(writer->packer);
	write_batch(writer);
	if (writer->last || writer_is_full(writer) || !promise_is_news(writer, time))
		return;
	writer->promised = time;
	end_chunk(writer, begin_chunk(writer),
		  (struct chunk){ .type = CHUNK_SYNC, .first_time = time, .last_time = time });
	write_output(writer);
}

void writer_metadata(struct writer *writer, const char *key, const char *value)
{
	format_put_text(&writer->record, key);
	format_put_text(&writer->record, value);
	end_record(writer, RECORD_METADATA);
}

uint32_t writer_add_module(struct writer *writer, const struct module_record *module)
{
	encode_append_uleb(&writer->record, ++writer->module_count);
	format_put_text(&writer->record, module->path);
	format_put_text(&writer->record, module->build_id);
	end_record(writer, RECORD_MODULE);
	return writer->module_count;
}

uint32_t writer_add_function(struct writer *writer, const struct function_record *function)
{
	struct buffer *record = &writer->record;
	ENCODE_ULEBS(record, ++writer->function_count, function->module, function->address,
		     function->size,
		     (function->name ? FUNCTION_IS_NAMED : 0) |
			     (function->library ? FUNCTION_IS_LIBRARY_CALL : 0));
	format_put_text(record, function->name);
	format_put_text(record, function->library);
	ENCODE_ULEBS(record, function->kind, function->style.tint, function->style.backtrace);
	end_record(writer, RECORD_FUNCTION);
	costs_add_function(&writer->costs, function->library || function->kind);
	return writer->function_count;
}

void writer_set_signature(struct writer *writer, uint32_t function, const void *bytes, size_t size)
{
	if (size > TRACE_MAX_VALUES)
		return;
	ENCODE_ULEBS(&writer->record, function, size);
	buffer_append(&writer->record, bytes, size);
	end_record(writer, RECORD_SIGNATURE);
}

void writer_set_source(struct writer *writer, uint32_t function, const char *file, uint32_t line)
{
	ENCODE_ULEBS(&writer->record, function, line);
	format_put_text(&writer->record, file);
	end_record(writer, RECORD_SOURCE);
}

uint32_t writer_add_site(struct writer *writer, const struct site_record *site)
{
	ENCODE_ULEBS(&writer->record, ++writer->site_count, site->outer, site->line);
	format_put_text(&writer->record, site->file);
	format_put_text(&writer->record, site->inlined);
	end_record(writer, RECORD_SITE);
	return writer->site_count;
}

uint32_t writer_add_fault(struct writer *writer, uint64_t address, uint32_t site)
{
	ENCODE_ULEBS(&writer->record, ++writer->fault_count, address, site);
	end_record(writer, RECORD_FAULT);
	return writer->fault_count;
}

uint32_t writer_add_variant(struct writer *writer, uint32_t function, uint32_t site)
{
	ENCODE_ULEBS(&writer->record, ++writer->function_count, function, site);
	end_record(writer, RECORD_VARIANT);
	costs_add_function(&writer->costs, false);
	map_put(&writer->bases, writer->function_count, function);
	return writer->function_count;
}

void writer_add_alias(struct writer *writer, uint32_t function, const char *symbol)
{
	ENCODE_ULEBS(&writer->record, function);
	format_put_text(&writer->record, symbol);
	end_record(writer, RECORD_ALIAS);
}

void writer_set_partial(struct writer *writer, uint32_t function, enum partial partial)
{
	ENCODE_ULEBS(&writer->record, function, partial);
	end_record(writer, RECORD_PARTIAL);
}

void writer_add_symbol(struct writer *writer, int pid, uint64_t start, uint64_t size,
		       const char *name)
{
	ENCODE_ULEBS(&writer->record, (uint32_t)pid, start, size);
	format_put_text(&writer->record, name);
	end_record(writer, RECORD_SYMBOL);
}

void writer_map_module(struct writer *writer, int pid, uint32_t module, uint64_t bias,
		       uint64_t time)
{
	ENCODE_ULEBS(&writer->record, (uint32_t)pid, module, bias, time);
	end_record(writer, RECORD_MAPPING);
}

struct writer_totals writer_totals(const struct writer *writer)
{
	struct writer_totals totals = writer->totals;
	VEC_EACH(thread, &writer->threads)
		writer_thread_count(*thread, &totals);
	return totals;
}

#include "base/encode.h"
#include "trace/write/writer_private.h"

#include <inttypes.h>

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

	if (!writer_write_header(writer))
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
	writer_write_batch(writer);
	writer_write_end(writer, MAX(MIN(time, writer->finish_time), writer->newest));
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
	writer_write_batch(writer);
	if (writer->last || writer_is_full(writer) || !promise_is_news(writer, time))
		return;
	writer->promised = time;
	writer_write_promise(writer, time);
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

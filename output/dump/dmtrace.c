/// An Android method trace of version 3. Its thread clock leaves out stops for the tracer.
#include "trace/import/dmtrace.h"

#include "base/encode.h"
#include "output/dump/dump.h"
#include "output/function.h"
#include "output/profile/scope.h"
#include "output/summary.h"

#include <inttypes.h>

#define VERSION 3
#define RECORD_SIZE 14

/// The field has 16 bits, but dmtracedump takes no more than this.
#define LARGEST_THREAD_ID 32767

/// dmtracedump gives up on a deeper stack.
#define MAX_DEPTH 10000

struct exporter {
	const struct dump_job *job;
	struct summary summary;
	uint64_t first_time, last_time;
	uint16_t *thread_ids; ///< By a thread's index.
};

/// Ids stay as they are if they all fit and differ.
static bool keep_thread_ids(struct exporter *exporter)
{
	SCOPED(map) struct map taken = { 0 };
	VEC_EACH(summary, &exporter->summary.threads) {
		const struct trace_thread *thread = summary->thread;
		if (!thread->tid || thread->tid > LARGEST_THREAD_ID ||
		    map_get(&taken, (uint64_t)thread->tid))
			return false;
		map_put(&taken, (uint64_t)thread->tid, 1);
		exporter->thread_ids[thread->index] = (uint16_t)thread->tid;
	}
	return true;
}

static void print_threads(struct exporter *exporter)
{
	struct sink *sink = exporter->job->sink;
	bool kept = keep_thread_ids(exporter);
	uint16_t count = 0;
	sink_text(sink, "*threads\n");
	VEC_EACH(summary, &exporter->summary.threads) {
		const struct trace_thread *thread = summary->thread;
		if (!kept)
			exporter->thread_ids[thread->index] = ++count;
		sink_printf(sink, "%u\t", exporter->thread_ids[thread->index]);
		sink_escaped(sink, *thread->name ? thread->name : "?");
		if (!kept)
			sink_printf(sink, " [%d]", thread->tid);
		sink_text(sink, "\n");
	}
}

static uint32_t method_id(uint32_t name)
{
	return (name + 1) * (DMTRACE_ACTION_MASK + 1);
}

static void print_methods(const struct exporter *exporter)
{
	const struct reader *reader = exporter->job->reader;
	struct sink *sink = exporter->job->sink;
	sink_text(sink, "*methods\n");
	for (uint32_t name = 0; name < reader->names.count; name++) {
		if (!exporter->summary.functions[name].seen)
			continue;
		const struct trace_function *function = function_named(reader, name);
		SCOPED(scoped_name) struct scoped_name scope = scoped_name_of(reader, name);
		const char *fields[] = { scope.class_name, scope.method,
					 *scope.signature ? scope.signature : "()",
					 function->file };
		sink_printf(sink, "0x%" PRIx32, method_id(name));
		for (size_t i = 0; i < COUNT(fields) && fields[i]; i++) {
			sink_text(sink, "\t");
			sink_escaped(sink, *fields[i] ? fields[i] : "?");
		}
		if (function->file)
			sink_printf(sink, "\t%" PRIu32, function->line);
		sink_text(sink, "\n");
	}
}

static void print_headers(struct exporter *exporter)
{
	struct sink *sink = exporter->job->sink;
	const struct summary *summary = &exporter->summary;
	uint64_t calls = 0;
	VEC_EACH(thread, &summary->threads)
		calls += thread->calls;
	sink_printf(sink,
		    DMTRACE_START
		    "%d\ndata-file-overflow=%s\nclock=dual\nelapsed-time-usec=%" PRIu64
		    "\nnum-method-calls=%" PRIu64 "\npid=%d\n",
		    VERSION, summary->lost ? "true" : "false",
		    (exporter->last_time - exporter->first_time) / NS_PER_US, calls,
		    summary->threads.count ? summary->threads.items[0].thread->pid : 0);
	print_threads(exporter);
	print_methods(exporter);
	sink_text(sink, "*end\n");

	uint8_t header[DMTRACE_HEADER_SIZE] = DMTRACE_MAGIC, *at = header + strlen(DMTRACE_MAGIC);
	at = encode_unsigned(at, VERSION, 2);
	at = encode_unsigned(at, sizeof(header), 2);
	at = encode_unsigned(at, exporter->first_time / NS_PER_US, 8);
	encode_unsigned(at, RECORD_SIZE, 2);
	sink_write(sink, header, sizeof(header));
}

static struct error *print_records(const struct exporter *exporter)
{
	const struct dump_job *job = exporter->job;
	SCOPED(walker) struct walker *walker = NULL;
	TRY(walker_new(job->reader, job->walk, WALK_BY_TIME, &walker));
	SCOPED(heap)
	uint64_t *first_clocks = mem_zeroed(job->reader->threads.count, sizeof(*first_clocks));
	bool is_cut = false;
	for (const struct step *step; !job->sink->error && (step = walker_next(walker));) {
		if (step->kind == STEP_THREAD_BEGIN)
			first_clocks[step->thread->index] = step->clock;
		is_cut |= dump_is_too_deep(step, MAX_DEPTH);
		if (step->kind > STEP_LEAVE || dump_is_too_deep(step, MAX_DEPTH))
			continue;
		unsigned action = step->kind == STEP_ENTER	   ? DMTRACE_ENTER
				  : step->closing == CLOSE_UNWOUND ? DMTRACE_UNROLL
								   : DMTRACE_EXIT;
		uint8_t record[RECORD_SIZE], *at = record;
		at = encode_unsigned(at, exporter->thread_ids[step->thread->index], 2);
		at = encode_unsigned(
			at,
			method_id(job->reader->functions.items[step->frame->function].name) |
				action,
			4);
		at = encode_unsigned(
			at, (step->clock - first_clocks[step->thread->index]) / NS_PER_US, 4);
		encode_unsigned(at, (step->time - exporter->first_time) / NS_PER_US, 4);
		sink_write(job->sink, record, sizeof(record));
	}
	if (is_cut)
		dump_warn_of_depth(job, MAX_DEPTH);
	return NULL;
}

static struct error *export(struct exporter *exporter)
{
	summary_collect(&exporter->summary, exporter->job->walker);
	exporter->first_time = exporter->summary.threads.count ? UINT64_MAX : 0;
	VEC_EACH(thread, &exporter->summary.threads) {
		exporter->first_time = MIN(exporter->first_time, thread->first_time);
		exporter->last_time = MAX(exporter->last_time, thread->last_time);
	}
	if ((exporter->last_time - exporter->first_time) / NS_PER_US > UINT32_MAX)
		return error_new(
			"an Android method trace holds at most 71 minutes; choose a part with -r");
	if (exporter->summary.threads.count > LARGEST_THREAD_ID)
		return error_new(
			"an Android method trace holds at most %d threads; choose some with --tid or -r",
			LARGEST_THREAD_ID);
	print_headers(exporter);
	return print_records(exporter);
}

struct error *dump_dmtrace(const struct dump_job *job)
{
	SCOPED(heap)
	uint16_t *thread_ids = mem_zeroed(job->reader->threads.count, sizeof(*thread_ids));
	struct exporter exporter = { .job = job, .thread_ids = thread_ids };
	summary_init(&exporter.summary, job->reader, 0);
	struct error *error = export(&exporter);
	summary_deinit(&exporter.summary);
	return error;
}

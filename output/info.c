#include "output/info.h"

#include "base/escape.h"
#include "output/function.h"
#include "output/number.h"

#include <inttypes.h>

static void print_key(struct sink *sink, const char *key)
{
	SCOPED(heap) char *safe = escape_copy(key);
	sink_printf(sink, "# %-19s : ", safe);
}

void info_print_fact(struct sink *sink, const char *key, const char *value)
{
	print_key(sink, key);
	sink_escaped(sink, value);
	sink_text(sink, "\n");
}

static void print_count(struct sink *sink, const char *key, uint64_t count)
{
	print_key(sink, key);
	sink_printf(sink, "%" PRIu64 "\n", count);
}

static void print_title(struct sink *sink, const char *title, bool first)
{
	sink_printf(sink, "%s# %s\n# ", first ? "" : "#\n", title);
	for (; *title; title++)
		sink_text(sink, "=");
	sink_text(sink, "\n");
}

static void print_totals(const struct reader *reader, const struct thread_totals *threads,
			 struct sink *sink)
{
	struct thread_totals sum = { 0 };
	SCOPED(map) struct map processes = { 0 };
	for (size_t i = 0; i < reader->threads.count; i++) {
		sum.calls += threads[i].calls;
		sum.lost += threads[i].lost;
		map_put(&processes, (uint64_t)reader->threads.items[i]->pid, 1);
	}
	print_title(sink, "trace", !reader->metadata.count);
	info_print_fact(sink, "file", reader->path);
	print_key(sink, "size");
	sink_text(sink, size_text(reader->size).text);
	if (sum.calls)
		sink_printf(sink, " (%.1f bytes a call)", (double)reader->size / (double)sum.calls);
	sink_text(sink, "\n");
	info_print_fact(sink, "state",
			!reader->complete      ? "incomplete"
			: reader->damage.count ? "damaged"
					       : "complete");
	info_print_fact(
		sink, "elapsed time",
		duration_text(reader->end_time - MIN(reader->start_time, reader->end_time)).text);
	print_count(sink, "calls", sum.calls);
	print_count(sink, "functions named", reader->functions.count - 1);
	print_count(sink, "processes", processes.count);
	print_count(sink, "threads", reader->threads.count);
	print_count(sink, "lost events", sum.lost);
	VEC_EACH(damage, &reader->damage)
		info_print_fact(sink, "damage", damage->message);
}

static void print_threads(const struct reader *reader, const struct thread_totals *totals,
			  struct sink *sink)
{
	print_title(sink, "threads", false);
	sink_printf(sink, "# %7s %7s %7s %10s %10s %12s %8s  %s\n", "TID", "PID", "PARENT", "START",
		    "LIFETIME", "CALLS", "LOST", "NAME");
	for (size_t i = 0; i < reader->threads.count; i++) {
		const struct trace_thread *thread = reader->threads.items[i];
		sink_printf(sink, "# %7d %7d %7d %10s %10s %12" PRIu64 " %8" PRIu64 "  ",
			    thread->tid, thread->pid, thread->parent_tid,
			    duration_text(thread->start_time -
					  MIN(reader->start_time, thread->start_time))
				    .text,
			    duration_text(thread->end_time - thread->start_time).text,
			    totals[i].calls, totals[i].lost);
		print_thread_name(sink, thread);
		sink_text(sink, "\n");
	}
}

static void print_modules(const struct reader *reader, struct sink *sink)
{
	SCOPED(heap) size_t *functions = mem_zeroed(reader->modules.count, sizeof(*functions));
	VEC_EACH(function, &reader->functions)
		functions[function->module]++;
	print_title(sink, "modules", false);
	sink_printf(sink, "# %9s  %-40s  %s\n", "FUNCTIONS", "BUILD ID", "PATH");
	for (size_t i = 1; i < reader->modules.count; i++) {
		const struct trace_module *module = &reader->modules.items[i];
		SCOPED(heap)
		char *build_id = escape_copy(*module->build_id ? module->build_id : "-");
		sink_printf(sink, "# %9zu  %-40s  ", functions[i], build_id);
		sink_escaped(sink, module->path);
		sink_text(sink, "\n");
	}
}

void info_print(struct reader *reader, struct sink *sink)
{
	SCOPED(heap)
	struct thread_totals *totals = mem_zeroed(reader->threads.count, sizeof(*totals));
	for (size_t i = 0; i < reader->threads.count; i++)
		totals[i] = reader_thread_totals(reader, reader->threads.items[i]);
	if (reader->metadata.count)
		print_title(sink, "recording", true);
	VEC_EACH(fact, &reader->metadata)
		info_print_fact(sink, fact->key, fact->value);
	print_totals(reader, totals, sink);
	if (reader->threads.count)
		print_threads(reader, totals, sink);
	if (reader->modules.count > 1)
		print_modules(reader, sink);
}

/// F is for a process, and S for one that has started a program of its own.
static const char *task_flags(const struct reader *reader, const struct trace_thread *thread)
{
	if (thread->is_goroutine || thread->tid != thread->pid)
		return "";
	return !thread->parent_tid || reader_program_at(reader, thread, thread->start_time) !=
					      reader_program_at(reader, thread, thread->end_time)
		       ? "FS"
		       : "F";
}

void info_print_tasks(const struct reader *reader, struct sink *sink)
{
	sink_text(sink, "#         TIMESTAMP       FLAGS     TID    TASK              DATA SIZE\n");
	VEC_EACH(item, &reader->threads) {
		const struct trace_thread *thread = *item;
		uint64_t size = 0;
		VEC_EACH(chunk, &thread->chunks)
			size += chunk->size;
		SCOPED(heap) char *name = escape_copy(thread->name);
		sink_printf(sink, "%24s  %-5s  [%6d]  %-16s %10.3f MB\n",
			    timestamp_text(thread->start_time).text, task_flags(reader, thread),
			    thread->tid, name, (double)size / 1e6);
	}
}

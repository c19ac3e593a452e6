/// The Trace Event Format of chrome://tracing, which Perfetto and speedscope read too.
#include "output/dump/details.h"
#include "output/dump/overhead.h"
#include "output/function.h"
#include "output/number.h"
#include "output/quote.h"
#include "output/snippet.h"

#include <inttypes.h>
#include <stdio.h>

#define EVENT_SLACK 192

struct chrome {
	const struct dump_job *job;
	struct snippet *labels; ///< By function: the members that all its events have.
	struct details details;
	bool has_details; ///< The event being written has some.
	struct map named_processes;
	char prefix[64]; ///< How each event of the current thread starts.
	size_t prefix_length;
	struct clock_text clock;
};

static void print_metadata(struct sink *sink, const char *separator,
			   const struct trace_thread *thread, const char *kind, const char *name)
{
	sink_printf(sink,
		    "%s\n{\"pid\":%d,\"tid\":%" PRId64
		    ",\"ts\":0,\"ph\":\"M\",\"name\":\"%s\",\"args\":{\"%s\":",
		    separator, thread->pid, dump_thread_number(thread), kind,
		    strstr(kind, "labels") ? "labels" : "name");
	quote_json(sink, name);
	sink_text(sink, "}}");
}

static void begin_thread(struct chrome *chrome, const struct trace_thread *thread)
{
	struct sink *sink = chrome->job->sink;
	print_metadata(sink, chrome->prefix_length ? "," : "", thread, "thread_name", thread->name);
	if (!map_get(&chrome->named_processes, (uint64_t)thread->pid))
		print_metadata(sink, ",", thread, "process_name",
			       dump_process_name(chrome->job->reader, thread));
	if (thread->command_line)
		print_metadata(sink, ",", thread, "process_labels", thread->command_line);
	map_put(&chrome->named_processes, (uint64_t)thread->pid, 1);
	chrome->prefix_length =
		(size_t)snprintf(chrome->prefix, sizeof(chrome->prefix),
				 ",\n{\"pid\":%d,\"tid\":%" PRId64 ",\"ts\":", thread->pid,
				 dump_thread_number(thread));
}

static inline char *put_start(struct chrome *chrome, const struct step *step, size_t room)
{
	char *at = sink_reserve(chrome->job->sink, room + EVENT_SLACK);
	memcpy(at, chrome->prefix, sizeof(chrome->prefix));
	return put_clock(at + chrome->prefix_length, &chrome->clock, step->time);
}

static void print_detail(void *context, const char *key, const char *text)
{
	struct chrome *chrome = context;
	struct sink *sink = chrome->job->sink;
	sink_text(sink, chrome->has_details ? ",\"" : ",\"args\":{\"");
	sink_text(sink, key);
	sink_text(sink, "\":");
	quote_json(sink, text);
	chrome->has_details = true;
}

static struct snippet make_label(const struct reader *reader, const struct step *step)
{
	// The viewer takes only these names for colours.
	static const char *const colors[] = {
		[TINT_RED] = "terrible",
		[TINT_GREEN] = "good",
		[TINT_YELLOW] = "yellow",
		[TINT_BLUE] = "rail_response",
		[TINT_MAGENTA] = "detailed_memory_dump",
		[TINT_CYAN] = "thread_state_runnable",
		[TINT_BOLD] = "black",
		[TINT_GRAY] = "grey",
	};
	uint32_t id = step->frame->function;
	const struct trace_function *function = &reader->functions.items[id];
	const char *color =
		colors[function->kind == KIND_SCHEDULE ? TINT_GRAY : step->styles[id].tint];
	struct sink text = { .fd = -1 };
	sink_text(&text, ",\"name\":");
	quote_json(&text, reader_function_name(reader, id));
	if (function->kind)
		sink_printf(&text, ",\"cat\":\"%s\"", kind_name(function));
	if (color)
		sink_printf(&text, ",\"cname\":\"%s\"", color);
	return snippet_take(&text.buffer);
}

static inline void print_call(struct chrome *chrome, const struct step *step)
{
	const struct reader *reader = chrome->job->reader;
	struct sink *sink = chrome->job->sink;
	struct snippet *label = &chrome->labels[step->frame->function];
	if (UNLIKELY(!label->text))
		*label = make_label(reader, step);
	char *at = put_start(chrome, step, label->length);
	if (step->kind != STEP_LEAF) {
		at = PUT_LITERAL(at, ",\"ph\":\"B\"");
		at[-2] = step->kind == STEP_ENTER ? 'B' : 'E';
	} else if (UNLIKELY(reader->functions.items[step->frame->function].kind == KIND_PROBE)) {
		at = PUT_LITERAL(at, ",\"ph\":\"i\",\"s\":\"t\"");
	} else {
		at = put_thousandths(PUT_LITERAL(at, ",\"ph\":\"X\",\"dur\":"),
				     step->end_time - step->time, 0);
	}
	at = put_snippet(at, *label);
	if (LIKELY(!details_are_likely(&chrome->details, step))) {
		sink_commit(sink, PUT_LITERAL(at, "}"));
		return;
	}
	sink_commit(sink, at);
	chrome->has_details = false;
	details_add(&chrome->details, step);
	sink_text(sink, chrome->has_details ? "}}" : "}");
}

static void print_note(struct chrome *chrome, const struct step *step)
{
	SCOPED(heap) char *name = dump_note_name(chrome->job->reader, step);
	sink_commit(chrome->job->sink, put_start(chrome, step, 0));
	sink_printf(chrome->job->sink, ",\"ph\":\"i\",\"s\":\"t\",\"name\":\"%s\"}", name);
}

static bool note_cut(struct chrome *chrome, const struct step *step)
{
	if (!dump_starts_cut(step, PERFETTO_MAX_DEPTH))
		return false;
	print_note(chrome, step);
	return true;
}

static void print_overhead(struct chrome *chrome, const struct trace_thread *thread,
			   const struct overhead *overhead)
{
	sink_commit(chrome->job->sink,
		    put_start(chrome, &(struct step){ .time = overhead->from }, 0));
	sink_printf(chrome->job->sink,
		    ",\"ph\":\"C\",\"name\":\"%s\",\"id\":%" PRId64 ",\"args\":{\"share\":%u}}",
		    OVERHEAD_TRACK, dump_thread_number(thread), overhead->percent);
}

struct error *dump_chrome(const struct dump_job *job)
{
	size_t function_count = job->reader->functions.count;
	SCOPED(heap) struct snippet *labels = mem_zeroed(function_count, sizeof(*labels));
	struct chrome chrome = { .job = job,
				 .labels = labels,
				 .details = details_of(job, print_detail, &chrome) };
	struct overhead overhead = { 0 };
	bool marks_overhead = overhead_is_known(job), is_cut = false;
	sink_text(job->sink, "{\"traceEvents\":[");
	for (const struct step *step; !job->sink->error && (step = walker_next(job->walker));) {
		if (dump_is_too_deep(step, PERFETTO_MAX_DEPTH))
			is_cut |= note_cut(&chrome, step);
		else if (LIKELY(step->kind <= STEP_LEAF))
			print_call(&chrome, step);
		else if (step->kind == STEP_THREAD_BEGIN)
			begin_thread(&chrome, step->thread);
		else if (step->kind != STEP_THREAD_END)
			print_note(&chrome, step);
		if (marks_overhead && overhead_changes(&overhead, step))
			print_overhead(&chrome, step->thread, &overhead);
	}
	if (is_cut)
		dump_warn_of_depth(job, PERFETTO_MAX_DEPTH);
	const char *command = reader_metadata(job->reader, "command");
	sink_text(job->sink, "\n],\"displayTimeUnit\":\"ns\",\"metadata\":{\"command_line\":");
	quote_json(job->sink, command ? command : "");
	sink_text(job->sink, "}}\n");
	for (size_t i = 0; i < function_count; i++)
		free(labels[i].text);
	details_deinit(&chrome.details);
	map_deinit(&chrome.named_processes);
	return NULL;
}

/// The Trace Event Format of chrome://tracing, which Perfetto and speedscope read too.
#include "output/call_values.h"
#include "output/dump/dump.h"
#include "output/dump/quoted_names.h"
#include "output/line.h"
#include "output/number.h"
#include "output/quote.h"

#include <stdio.h>

#define EVENT_SLACK 192

struct chrome {
	const struct dump_job *job;
	struct quoted_names names;
	struct call_values values;
	struct map named_processes;
	char prefix[64]; ///< How each event of the current thread starts.
	size_t prefix_length;
};

static void print_metadata(struct sink *sink, const char *separator,
			   const struct trace_thread *thread, const char *kind, const char *name)
{
	sink_printf(
		sink,
		"%s\n{\"pid\":%d,\"tid\":%d,\"ts\":0,\"ph\":\"M\",\"name\":\"%s\",\"args\":{\"name\":",
		separator, thread->pid, thread->tid, kind);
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
	map_put(&chrome->named_processes, (uint64_t)thread->pid, 1);
	chrome->prefix_length =
		(size_t)snprintf(chrome->prefix, sizeof(chrome->prefix),
				 ",\n{\"pid\":%d,\"tid\":%d,\"ts\":", thread->pid, thread->tid);
}

static char *put_start(const struct chrome *chrome, const struct step *step, size_t room)
{
	char *at = sink_reserve(chrome->job->sink, room + EVENT_SLACK);
	memcpy(at, chrome->prefix, sizeof(chrome->prefix));
	return put_thousandths(at + chrome->prefix_length, step->time, 0);
}

static void print_argument(struct sink *sink, bool *any, const char *key, const char *text)
{
	if (!text)
		return;
	sink_text(sink, *any ? ",\"" : ",\"args\":{\"");
	sink_text(sink, key);
	sink_text(sink, "\":");
	quote_json(sink, text);
	*any = true;
}

static void print_arguments(struct chrome *chrome, const struct step *step)
{
	struct sink *sink = chrome->job->sink;
	uint32_t function = step->frame->function;
	bool any = false, values = !chrome->job->options.no_args;
	if (step->kind != STEP_LEAVE) {
		print_argument(sink, &any, "arguments",
			       values ? call_values_arguments(&chrome->values, function,
							      step->thread->pid, step->arguments)
				      : NULL);
		print_argument(sink, &any, "opened", opening_name(step->frame->opening));
	}
	if (step->kind != STEP_ENTER) {
		print_argument(sink, &any, "retval",
			       values ? call_values_result(&chrome->values, function,
							   step->thread->pid, step->result)
				      : NULL);
		print_argument(sink, &any, "closed", closing_name(step->closing));
	}
	sink_text(sink, any ? "}}" : "}");
}

static void print_call(struct chrome *chrome, const struct step *step)
{
	const struct buffer *name = quoted_name(
		&chrome->names, chrome->job->reader->functions.items[step->frame->function].name);
	char *at = put_start(chrome, step, name->size);
	if (step->kind == STEP_LEAF)
		at = put_thousandths(PUT_LITERAL(at, ",\"ph\":\"X\",\"dur\":"),
				     step->end_time - step->time, 0);
	else
		at = step->kind == STEP_ENTER ? PUT_LITERAL(at, ",\"ph\":\"B\"")
					      : PUT_LITERAL(at, ",\"ph\":\"E\"");
	at = mempcpy(PUT_LITERAL(at, ",\"name\":"), name->bytes, name->size);

	bool has_more =
		(step->kind != STEP_LEAVE && (step->arguments.size || step->frame->opening)) ||
		(step->kind != STEP_ENTER && (step->result.size || step->closing));
	sink_commit(chrome->job->sink, has_more ? at : PUT_LITERAL(at, "}"));
	if (has_more)
		print_arguments(chrome, step);
}

static void print_note(const struct chrome *chrome, const struct step *step)
{
	SCOPED(heap) char *name = dump_note_name(step);
	sink_commit(chrome->job->sink, put_start(chrome, step, 0));
	sink_printf(chrome->job->sink, ",\"ph\":\"i\",\"s\":\"t\",\"name\":\"%s\"}", name);
}

struct error *dump_chrome(const struct dump_job *job)
{
	struct chrome chrome = { .job = job,
				 .names = { .reader = job->reader, .quote = quote_json },
				 .values = { .reader = job->reader,
					     .names = job->options.arg_names } };
	sink_text(job->sink, "{\"traceEvents\":[");
	for (const struct step *step; !job->sink->error && (step = walker_next(job->walker));) {
		if (LIKELY(step->kind <= STEP_LEAF))
			print_call(&chrome, step);
		else if (step->kind == STEP_THREAD_BEGIN)
			begin_thread(&chrome, step->thread);
		else if (step->kind != STEP_THREAD_END)
			print_note(&chrome, step);
	}
	const char *command = reader_fact(job->reader, "command");
	sink_text(job->sink, "\n],\"displayTimeUnit\":\"ns\",\"metadata\":{\"command_line\":");
	quote_json(job->sink, command ? command : "");
	sink_text(job->sink, "}}\n");
	quoted_names_cleanup(&chrome.names);
	call_values_deinit(&chrome.values);
	map_deinit(&chrome.named_processes);
	return NULL;
}

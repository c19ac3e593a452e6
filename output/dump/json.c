/// One JSON object on a line for each call, written when the call ends.
#include "output/call_values.h"
#include "output/dump/dump.h"
#include "output/dump/quoted_names.h"
#include "output/line.h"
#include "output/number.h"
#include "output/quote.h"

#define NUMBERS_SLACK 384

struct json {
	const struct dump_job *job;
	struct quoted_names names;
	struct call_values values;
	struct map arguments; ///< The texts of open calls, by thread and depth.
};

static uint64_t frame_key(const struct step *step)
{
	return (uint64_t)step->thread->id * (TRACE_MAX_DEPTH + 1) + step->depth;
}

static void keep_arguments(struct json *json, const struct step *step)
{
	const char *text = call_values_arguments(&json->values, step->frame->function,
						 step->thread->pid, step->arguments);
	if (text)
		map_put_pointer(&json->arguments, frame_key(step), text_copy(text));
}

static void print_member(struct sink *sink, const char *start, const char *text)
{
	if (!text)
		return;
	sink_text(sink, start);
	quote_json(sink, text);
}

static void print_call(struct json *json, const struct step *step)
{
	const struct reader *reader = json->job->reader;
	const struct trace_function *function = &reader->functions.items[step->frame->function];
	const struct buffer *name = quoted_name(&json->names, function->name);
	struct sink *sink = json->job->sink;
	char *at = sink_reserve(sink, name->size + NUMBERS_SLACK);
	at = mempcpy(PUT_LITERAL(at, "{\"function\":"), name->bytes, name->size);
	at = put_decimal(PUT_LITERAL(at, ",\"pid\":"), (uint64_t)step->thread->pid, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"tid\":"), (uint64_t)step->thread->tid, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"depth\":"), step->depth, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"start_ns\":"), step->frame->time, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"end_ns\":"), step->end_time, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"total_ns\":"), step->total, 0);
	sink_commit(sink, put_decimal(PUT_LITERAL(at, ",\"self_ns\":"), step->self, 0));
	print_member(sink, ",\"module\":", reader->modules.items[function->module].name);

	SCOPED(heap) char *arguments = map_get_pointer(&json->arguments, frame_key(step));
	if (arguments)
		map_remove(&json->arguments, frame_key(step));
	print_member(sink, ",\"arguments\":", arguments);
	if (!json->job->options.no_args)
		print_member(sink, ",\"retval\":",
			     call_values_result(&json->values, step->frame->function,
						step->thread->pid, step->result));
	print_member(sink, ",\"opened\":", opening_name(step->frame->opening));
	print_member(sink, ",\"closed\":", closing_name(step->closing));
	sink_text(sink, "}\n");
}

struct error *dump_json(const struct dump_job *job)
{
	struct json json = { .job = job,
			     .names = { .reader = job->reader, .quote = quote_json },
			     .values = { .reader = job->reader, .names = job->options.arg_names } };
	for (const struct step *step; !job->sink->error && (step = walker_next(job->walker));) {
		if (step->kind == STEP_ENTER && !job->options.no_args)
			keep_arguments(&json, step);
		else if (step->kind == STEP_LEAVE)
			print_call(&json, step);
	}
	MAP_EACH(slot, &json.arguments)
		free(map_slot_pointer(slot));
	map_deinit(&json.arguments);
	quoted_names_cleanup(&json.names);
	call_values_deinit(&json.values);
	return NULL;
}

/// One JSON object on a line for each call, written when the call ends.
#include "output/dump/details.h"
#include "output/function.h"
#include "output/number.h"
#include "output/quote.h"
#include "output/snippet.h"

#define NUMBERS_SLACK 384

struct json {
	const struct dump_job *job;
	struct snippet *labels; ///< By function: how its lines start.
	struct details details;
	struct sink members; ///< The details of one step.
	struct map entries;  ///< Those of the open calls' entries, by thread and depth.
};

static uint64_t frame_key(const struct step *step)
{
	return (uint64_t)step->thread->id * (TRACE_MAX_DEPTH + 1) + step->depth;
}

static void print_member(void *sink, const char *key, const char *text)
{
	sink_text(sink, ",\"");
	sink_text(sink, key);
	sink_text(sink, "\":");
	quote_json(sink, text);
}

static const char *members_of(struct json *json, const struct step *step)
{
	json->members.buffer.size = 0;
	details_add(&json->details, step);
	return buffer_text(&json->members.buffer);
}

static struct snippet make_label(const struct reader *reader, uint32_t id)
{
	const struct trace_function *function = &reader->functions.items[id];
	struct sink text = { .fd = -1 };
	sink_text(&text, "{\"function\":");
	quote_json(&text, reader_function_name(reader, id));
	if (function->kind)
		print_member(&text, "event", kind_name(function));
	else
		print_member(&text, "module", reader->modules.items[function->module].name);
	return snippet_take(&text.buffer);
}

static void print_call(struct json *json, const struct step *step)
{
	struct snippet *label = &json->labels[step->frame->function];
	if (UNLIKELY(!label->text))
		*label = make_label(json->job->reader, step->frame->function);
	struct sink *sink = json->job->sink;
	char *at = put_snippet(sink_reserve(sink, label->length + NUMBERS_SLACK), *label);
	at = put_decimal(PUT_LITERAL(at, ",\"pid\":"), (uint64_t)step->thread->pid, 0);
	at = step->thread->is_goroutine ? PUT_LITERAL(at, ",\"goroutine\":")
					: PUT_LITERAL(at, ",\"tid\":");
	at = put_decimal(at, (uint64_t)step->thread->tid, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"depth\":"), step->depth, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"start_ns\":"), step->frame->time, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"end_ns\":"), step->end_time, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"total_ns\":"), step->total, 0);
	sink_commit(sink, put_decimal(PUT_LITERAL(at, ",\"self_ns\":"), step->self, 0));

	SCOPED(heap) char *entry = map_get_pointer(&json->entries, frame_key(step));
	if (entry) {
		map_remove(&json->entries, frame_key(step));
		sink_text(sink, entry);
	}
	if (details_are_likely(&json->details, step))
		sink_text(sink, members_of(json, step));
	sink_text(sink, "}\n");
}

struct error *dump_json(const struct dump_job *job)
{
	size_t function_count = job->reader->functions.count;
	SCOPED(heap) struct snippet *labels = mem_zeroed(function_count, sizeof(*labels));
	struct json json = { .job = job,
			     .labels = labels,
			     .details = details_of(job, print_member, &json.members),
			     .members.fd = -1 };
	for (const struct step *step; !job->sink->error && (step = walker_next(job->walker));) {
		if (step->kind == STEP_LEAVE)
			print_call(&json, step);
		else if (step->kind == STEP_ENTER && details_are_likely(&json.details, step))
			map_put_pointer(&json.entries, frame_key(step),
					text_copy(members_of(&json, step)));
	}
	MAP_EACH(slot, &json.entries)
		free(map_slot_pointer(slot));
	for (size_t i = 0; i < function_count; i++)
		free(labels[i].text);
	map_deinit(&json.entries);
	sink_deinit(&json.members);
	details_deinit(&json.details);
	return NULL;
}

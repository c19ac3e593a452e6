#include "output/script/feed.h"

#include "base/escape.h"
#include "output/asset.h"
#include "output/call_values.h"
#include "output/function.h"
#include "output/number.h"
#include "output/quote.h"
#include "output/signal_note.h"
#include "output/snippet.h"
#include "output/values/data.h"
#include "trace/gauge.h"

#include <inttypes.h>
#include <math.h>

#define NUMBERS_SLACK 256

EMBED_TEXT(script_driver, "output/script/driver.py");

struct fed_function {
	struct snippet name; ///< In JSON. Its text is NULL until it is needed.
	bool is_wanted;
};

struct feed {
	struct feed_options options;
	struct sink *sink;
	const struct reader *reader;
	struct call_values values;
	VEC(struct fed_function) functions; ///< By id.
	struct buffer datum;
};

const char *feed_driver(void)
{
	return script_driver;
}

struct feed *feed_new(const struct feed_options *options, struct sink *sink)
{
	struct feed *feed = NEW(struct feed);
	feed->options = *options;
	feed->sink = sink;
	return feed;
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	VEC_EACH(function, &feed->functions)
		free(function->name.text);
	VEC_FREE(&feed->functions);
	call_values_deinit(&feed->values);
	buffer_deinit(&feed->datum);
	free(feed);
}

void feed_begin(struct feed *feed, bool is_recording, const char *version, char *const *program)
{
	struct sink *sink = feed->sink;
	sink_printf(sink, "[%d,{\"record\":%s,\"version\":", CALLBACK_BEGIN,
		    is_recording ? "true" : "false");
	quote_json(sink, version);
	sink_text(sink, ",\"cmds\":[");
	for (size_t i = 0; program && program[i]; i++) {
		sink_text(sink, i ? "," : "");
		quote_json(sink, program[i]);
	}
	sink_text(sink, "]}]\n");
}

void feed_end(struct feed *feed)
{
	sink_printf(feed->sink, "[%d,{}]\n", CALLBACK_END);
}

/// Scripts print names, so they get them as a terminal may.
static void put_name(struct sink *sink, const char *name)
{
	SCOPED(heap) char *safe = escape_copy(name);
	sink_text(sink, ",\"name\":");
	quote_json(sink, safe);
}

static const struct fed_function *function_of(struct feed *feed, uint32_t id)
{
	struct fed_function *function = &feed->functions.items[id];
	if (function->name.text)
		return function;
	struct sink text = { .fd = -1 };
	put_name(&text, reader_function_name(feed->reader, id));
	function->name = snippet_take(&text.buffer);
	struct function_name name = reader_pattern_name(feed->reader, id);
	function->is_wanted = pattern_set_is_empty(feed->options.functions) ||
			      pattern_set_match(feed->options.functions, &name);
	return function;
}

/// Returns false, having written nothing, if the script has no such callback.
static bool begin_context(struct feed *feed, enum callback callback, const struct step *step,
			  uint64_t time, uint32_t function)
{
	if (!(feed->options.callbacks >> callback & 1))
		return false;
	const struct trace_thread *thread = step->thread;
	char *at = PUT_LITERAL(sink_reserve(feed->sink, NUMBERS_SLACK), "[");
	at = put_decimal(at, callback, 0);
	at = put_decimal(PUT_LITERAL(at, ",{\"tid\":"), (uint64_t)thread->tid, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"pid\":"), (uint64_t)thread->pid, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"depth\":"), step->depth, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"timestamp\":"), time, 0);
	if (callback == CALLBACK_EXIT)
		at = put_decimal(PUT_LITERAL(at, ",\"duration\":"), step->total, 0);
	at = put_decimal(PUT_LITERAL(at, ",\"address\":"),
			 function ? reader_function_address(feed->reader, function, thread->pid,
							    step->frame->time)
				  : 0,
			 0);
	sink_commit(feed->sink, at);
	return true;
}

/// Python's reader of JSON knows the last two.
static void put_real(struct sink *sink, double number)
{
	if (isfinite(number))
		sink_printf(sink, "%.17e", number);
	else
		sink_text(sink, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
}

/// Writes `before` and the value, unless that is left out.
static bool put_value(struct feed *feed, const char *before, const struct signature *signature,
		      enum value_side side, size_t index, struct values values)
{
	enum datum_kind kind;
	feed->datum.size = 0;
	if (!values_format_datum(signature, side, index, values, &feed->datum, &kind))
		return false;
	const char *text = buffer_text(&feed->datum);
	sink_text(feed->sink, before);
	if (kind == DATUM_TEXT)
		quote_json(feed->sink, text);
	else if (kind == DATUM_REAL)
		put_real(feed->sink, strtod(text, NULL));
	else
		sink_text(feed->sink, kind == DATUM_INTEGER ? text : "null");
	return true;
}

static const struct signature *signature_for(struct feed *feed, const struct step *step,
					     struct values values)
{
	return values.size && !feed->options.no_args
		       ? call_values_signature(&feed->values, step->frame->function)
		       : NULL;
}

static void put_values(struct feed *feed, const struct step *step, enum value_side side)
{
	struct values values = side == VALUES_RESULT ? step->result : step->arguments;
	const struct signature *signature = signature_for(feed, step, values);
	if (!signature)
		return;
	size_t index = 0;
	if (side == VALUES_RESULT && signature->has_result)
		put_value(feed, ",\"retval\":", signature, side, index++, values);
	bool has_any = false;
	for (; index < signature_value_count(signature, side); index++)
		has_any |= put_value(feed, has_any ? "," : ",\"args\":[", signature, side, index,
				     values);
	sink_text(feed->sink, has_any ? "]" : "");
}

static void send_call(struct feed *feed, const struct step *step)
{
	static const char *const openings[] = {
		[OPEN_RUNNING] = "running", [OPEN_RESUMED] = "resumed", [OPEN_SAMPLED] = NULL
	};
	static const char *const closings[] = { [CLOSE_UNWOUND] = "unwound",
						[CLOSE_SUSPENDED] = "suspended",
						[CLOSE_UNFINISHED] = "unfinished" };
	bool enters = step->kind == STEP_ENTER;
	const struct fed_function *function = function_of(feed, step->frame->function);
	if (!function->is_wanted ||
	    !begin_context(feed, enters ? CALLBACK_ENTRY : CALLBACK_EXIT, step,
			   enters ? step->time : step->end_time, step->frame->function))
		return;
	sink_write(feed->sink, function->name.text, function->name.length);
	put_values(feed, step, enters ? VALUES_ARGUMENTS : VALUES_RESULT);
	const char *state = enters ? openings[step->frame->opening] : closings[step->closing];
	if (state)
		sink_printf(feed->sink, ",\"state\":\"%s\"", state);
	sink_text(feed->sink, "}]\n");
}

static void send_event(struct feed *feed, const struct step *step, uint64_t time, const char *name,
		       const char *details)
{
	if (!begin_context(feed, CALLBACK_EVENT, step, time, 0))
		return;
	put_name(feed->sink, name);
	if (details) {
		sink_text(feed->sink, ",\"args\":");
		quote_json(feed->sink, details);
	}
	sink_text(feed->sink, "}]\n");
}

/// Pairs of KEY=VALUE, or NULL. The caller frees them.
static char *probe_details(struct feed *feed, const struct step *step, const char *name)
{
	const struct signature *signature = signature_for(feed, step, step->arguments);
	char *figures = signature ? gauge_text(name, step->arguments) : NULL;
	if (figures || !signature)
		return figures;
	struct buffer text = { 0 };
	for (uint32_t i = 0; i < signature->parameters.count; i++) {
		const struct parameter *parameter = &signature->parameters.items[i];
		const char *value = call_values_part(
			&feed->values, step->frame->function, step->thread->pid, step->arguments,
			&(struct found_value){ VALUES_ARGUMENTS, i, .type = parameter->type });
		buffer_append_text(&text, i ? " " : "");
		if (*parameter->name)
			escape_append(&text, parameter->name);
		else
			buffer_printf(&text, "arg%" PRIu32, i + 1);
		buffer_printf(&text, "=%s", value ? value : "?");
	}
	return buffer_take_text(&text);
}

static void send_frame(struct feed *feed, const struct step *step)
{
	uint32_t id = step->frame->function;
	enum function_kind kind = feed->reader->functions.items[id].kind;
	const char *name = reader_function_name(feed->reader, id);
	if (kind == KIND_SCHEDULE) {
		bool is_end = step->kind == STEP_LEAVE;
		send_event(feed, step, is_end ? step->end_time : step->time,
			   wait_event_name(name, is_end), "");
	} else if (kind != KIND_PROBE) {
		send_call(feed, step);
	} else if (step->kind == STEP_ENTER) {
		SCOPED(heap) char *details = probe_details(feed, step, name);
		send_event(feed, step, step->time, name, details);
	}
}

static void send_note(struct feed *feed, const struct step *step)
{
	if (step->kind == STEP_LOST) {
		SCOPED(heap) char *count = text_format("count=%" PRIu64, step->number);
		send_event(feed, step, step->time, "lost", count);
	} else {
		SCOPED(heap) char *name = signal_note_text(feed->reader, step->number);
		send_event(feed, step, step->time, name, NULL);
	}
}

void feed_steps(struct feed *feed, const struct reader *reader, struct walker *walker)
{
	feed->reader = feed->values.reader = reader;
	while (feed->functions.count < reader->functions.count) {
		struct function_name name =
			reader_pattern_name(reader, (uint32_t)feed->functions.count);
		pattern_set_learn(feed->options.functions, &name);
		VEC_PUSH(&feed->functions, (struct fed_function){ 0 });
	}
	for (const struct step *step; !feed->sink->error && (step = walker_next(walker));) {
		if (step->kind == STEP_ENTER || step->kind == STEP_LEAVE)
			send_frame(feed, step);
		else if (step->kind == STEP_SIGNAL || step->kind == STEP_LOST)
			send_note(feed, step);
	}
}

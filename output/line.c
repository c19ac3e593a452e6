#include "output/line.h"

#include "base/escape.h"
#include "output/call_values.h"
#include "output/number.h"

#include <inttypes.h>
#include <stdio.h>

#define DEEPEST_INDENT 256
#define NARROW_TID_LIMIT 999999

/// Enough for the fixed text and numbers of any line, with their colours.
#define LINE_SLACK 256

const char *const line_field_names[] = { "duration", "tid",  "addr",   "time", "delta",
					 "elapsed",  "task", "module", NULL };

struct label {
	char *text;
	size_t length;
	bool has_parameters; ///< As under --demangle=full, so it needs no `()`.
};

struct line_printer {
	const struct reader *reader;
	struct line_style style;
	VEC(struct label) labels; ///< By function, made when first needed.
	struct call_values values;
	size_t tid_width;
	int tid; ///< The one in `tid_text`.
	char tid_text[NUMBER_SIZE];
	size_t tid_length;
};

const char *opening_name(enum opening opening)
{
	static const char *const names[] = {
		[OPEN_RUNNING] = "running", [OPEN_RESUMED] = "resumed"
	};
	return names[opening];
}

const char *closing_name(enum closing closing)
{
	static const char *const names[] = { [CLOSE_UNWOUND] = "unwound",
					     [CLOSE_SUSPENDED] = "suspended",
					     [CLOSE_UNFINISHED] = "unfinished" };
	return names[closing];
}

static void choose_tid_width(struct line_printer *printer)
{
	VEC_EACH(thread, &printer->reader->threads)
		if ((*thread)->tid > NARROW_TID_LIMIT)
			printer->tid_width = 7;
	printer->tid = -1;
}

struct line_printer *line_printer_new(const struct reader *reader, const struct line_style *style)
{
	struct line_printer *printer = NEW(struct line_printer);
	printer->reader = reader;
	printer->style = *style;
	printer->values = (struct call_values){ .reader = reader, .names = style->arg_names };
	printer->tid_width = 6;
	choose_tid_width(printer);
	return printer;
}

void line_printer_free(struct line_printer *printer)
{
	if (!printer)
		return;
	VEC_EACH(label, &printer->labels)
		free(label->text);
	VEC_FREE(&printer->labels);
	call_values_deinit(&printer->values);
	free(printer);
}

void line_print_header(struct line_printer *printer, struct sink *sink)
{
	static const char *const titles[] = { " DURATION ",	 "   TID  ",
					      "   ADDRESS  ",	 "     TIMESTAMP    ",
					      " TIMEDELTA",	 "  ELAPSED ",
					      "      TASK NAME", "     MODULE NAME" };
	const char *separator = "#";
	if (!printer->style.fields)
		return;
	choose_tid_width(printer);
	for (size_t i = 0; i < COUNT(titles); i++) {
		if (!(printer->style.fields & 1u << i))
			continue;
		sink_printf(sink, "%s%s%s", separator,
			    1u << i == FIELD_TID && printer->tid_width > 6 ? " " : "", titles[i]);
		separator = " ";
	}
	sink_text(sink, printer->style.srcline ? "   FUNCTION [SOURCE]\n" : "   FUNCTION\n");
}

/// Parentheses also come in `operator()`, `(anonymous namespace)::f` and Go's `pkg.(*T).f`.
static bool has_parameters(const char *name)
{
	const char *end = strrchr(name, ')'), *call = "operator()";
	if (!end || strpbrk(end, ":.#>}"))
		return false;
	size_t length = (size_t)(end + 1 - name);
	return length < strlen(call) || strncmp(end + 1 - strlen(call), call, strlen(call)) != 0;
}

static void make_label(struct line_printer *printer, uint32_t id)
{
	while (printer->labels.count <= id)
		VEC_PUSH(&printer->labels, (struct label){ 0 });
	const char *library = printer->reader->functions.items[id].library;
	struct buffer text = { 0 };
	escape_append(&text, reader_function_name(printer->reader, id));
	printer->labels.items[id].has_parameters = has_parameters(buffer_text(&text));
	if (printer->style.libname && library && *library) {
		buffer_append_text(&text, "@");
		escape_append(&text, path_name(library));
	}
	printer->labels.items[id].length = text.size;
	printer->labels.items[id].text = buffer_take_text(&text);
}

static struct label label_of(struct line_printer *printer, uint32_t id)
{
	if (UNLIKELY(id >= printer->labels.count || !printer->labels.items[id].text))
		make_label(printer, id);
	return printer->labels.items[id];
}

static char *put_tid(struct line_printer *printer, char *at, int tid)
{
	if (UNLIKELY(tid != printer->tid)) {
		if (tid > NARROW_TID_LIMIT)
			printer->tid_width = 7;
		char *end = put_decimal(PUT_LITERAL(printer->tid_text, " ["), (uint64_t)tid,
					printer->tid_width);
		printer->tid_length = (size_t)(PUT_LITERAL(end, "]") - printer->tid_text);
		printer->tid = tid;
	}
	memcpy(at, printer->tid_text, sizeof(printer->tid_text));
	return at + printer->tid_length;
}

static void print_duration_field(struct sink *sink, uint64_t ns, bool shown)
{
	char *at = PUT_LITERAL(sink_reserve(sink, LINE_SLACK), " ");
	sink_commit(sink,
		    shown ? put_duration(at, ns, sink->color) : put_spaces(at, DURATION_WIDTH));
}

static void print_text_field(struct sink *sink, const char *text, int width)
{
	SCOPED(heap) char *safe = escape_copy(text);
	sink_printf(sink, " %*s", width, safe);
}

static void print_other_fields(const struct line_printer *printer, const struct line *line,
			       struct sink *sink)
{
	const struct reader *reader = printer->reader;
	unsigned fields = printer->style.fields;
	bool is_call = line->kind <= STEP_LEAF;
	if (fields & FIELD_ADDR && is_call)
		sink_printf(sink, " %12" PRIx64,
			    reader_function_address(reader, line->function, line->thread->pid,
						    line->time));
	else if (fields & FIELD_ADDR)
		sink_printf(sink, " %12s", "");
	if (fields & FIELD_TIME)
		sink_printf(sink, " %8" PRIu64 ".%09" PRIu64, line->time / NS_PER_S,
			    line->time % NS_PER_S);
	if (fields & FIELD_DELTA)
		print_duration_field(sink, line->delta, line->delta);
	if (fields & FIELD_ELAPSED)
		print_duration_field(sink, line->time - MIN(reader->start_time, line->time), true);
	if (fields & FIELD_TASK)
		print_text_field(sink, reader_thread_name_at(line->thread, line->time), 15);
	if (fields & FIELD_MODULE) {
		uint32_t module = reader->functions.items[line->function].module;
		print_text_field(sink, is_call ? reader->modules.items[module].name : "[event]",
				 16);
	}
}

/// Returns where the line goes on, with `room` bytes and LINE_SLACK reserved there.
static char *put_margin(struct line_printer *printer, const struct line *line, struct sink *sink,
			size_t room)
{
	unsigned fields = printer->style.fields;
	size_t indent =
		2 * (size_t)(MIN(line->depth, DEEPEST_INDENT) + MIN(line->column, DEEPEST_INDENT));
	room += indent + LINE_SLACK;
	char *at = sink_reserve(sink, room);
	if (fields & FIELD_DURATION) {
		*at++ = ' ';
		if (line->kind == STEP_LEAF || line->kind == STEP_LEAVE)
			at = put_duration(at, line->total, sink->color);
		else
			at = put_spaces(at, DURATION_WIDTH);
	}
	if (fields & FIELD_TID)
		at = put_tid(printer, at, line->thread->tid);
	if (UNLIKELY(fields & ~(unsigned)DEFAULT_LINE_FIELDS)) {
		sink_commit(sink, at);
		print_other_fields(printer, line, sink);
		at = sink_reserve(sink, room);
	}
	if (fields)
		at = PUT_LITERAL(at, " | ");
	return put_spaces(at, indent);
}

static char *open_comment(char *at, const struct sink *sink)
{
	if (sink->color)
		at = PUT_LITERAL(at, ANSI_GRAY);
	return PUT_LITERAL(at, "/* ");
}

static char *close_comment(char *at, const struct sink *sink)
{
	at = PUT_LITERAL(at, " */");
	return sink->color ? PUT_LITERAL(at, ANSI_RESET) : at;
}

/// Puts ` /* NAME: REASON */`, or as much of it as is given.
static char *put_comment(char *at, const struct sink *sink, struct label name, const char *reason)
{
	if (!name.text && !reason)
		return at;
	at = open_comment(PUT_LITERAL(at, " "), sink);
	if (name.text)
		at = mempcpy(at, name.text, name.length);
	if (name.text && reason)
		at = PUT_LITERAL(at, ": ");
	if (reason)
		at = stpcpy(at, reason);
	return close_comment(at, sink);
}

static void print_note(struct line_printer *printer, const struct line *line, struct sink *sink)
{
	char *at = open_comment(put_margin(printer, line, sink, 0), sink);
	if (line->kind == STEP_SIGNAL) {
		at = stpcpy(PUT_LITERAL(at, "signal "), signal_text(line->number).text);
	} else {
		at = put_decimal(PUT_LITERAL(at, "lost "), line->number, 0);
		at = stpcpy(at, line->number == 1 ? " event" : " events");
	}
	sink_commit(sink, PUT_LITERAL(close_comment(at, sink), "\n"));
}

static void print_source(const struct line_printer *printer, uint32_t id, struct sink *sink)
{
	const struct trace_function *function = &printer->reader->functions.items[id];
	if (!function->file)
		return;
	sink_commit(sink, open_comment(PUT_LITERAL(sink_reserve(sink, LINE_SLACK), " "), sink));
	sink_escaped(sink, function->file);
	sink_printf(sink, ":%" PRIu32, function->line);
	sink_commit(sink, close_comment(sink_reserve(sink, LINE_SLACK), sink));
}

/// Puts `text`, if there is any, between `before` and `after`. Keeps `room` and LINE_SLACK
/// reserved.
static char *put_values(char *at, struct sink *sink, size_t room, const char *before,
			const char *text, const char *after)
{
	if (!text)
		return at;
	sink_commit(sink, at);
	at = sink_reserve(sink, strlen(text) + room + LINE_SLACK);
	return stpcpy(stpcpy(stpcpy(at, before), text), after);
}

static char *put_call(struct line_printer *printer, const struct line *line, struct label name,
		      char *at, struct sink *sink)
{
	const char *arguments = NULL;
	if (UNLIKELY(line->arguments.size) && !printer->style.no_args)
		arguments = call_values_arguments(&printer->values, line->function,
						  line->thread->pid, line->arguments);
	at = mempcpy(at, name.text, name.length);
	if (arguments)
		return put_values(at, sink, 0, "(", arguments, ")");
	return name.has_parameters ? at : PUT_LITERAL(at, "()");
}

void line_print(struct line_printer *printer, const struct line *line, struct sink *sink)
{
	if (UNLIKELY(line->kind > STEP_LEAF)) {
		print_note(printer, line, sink);
		return;
	}
	const struct line_style *style = &printer->style;
	struct label name = label_of(printer, line->function), none = { 0 };
	char *at = put_margin(printer, line, sink, name.length);
	at = line->kind == STEP_LEAVE ? PUT_LITERAL(at, "}")
				      : put_call(printer, line, name, at, sink);

	const char *result = NULL;
	if (UNLIKELY(line->result.size) && !style->no_args) {
		result = call_values_result(&printer->values, line->function, line->thread->pid,
					    line->result);
		at = put_values(at, sink, name.length, " = ", result, "");
	}
	if (result || line->kind == STEP_LEAF)
		at = PUT_LITERAL(at, ";");
	if (line->kind == STEP_ENTER)
		at = put_comment(PUT_LITERAL(at, " {"), sink, none, opening_name(line->opening));
	else
		at = put_comment(at, sink,
				 line->kind == STEP_LEAF || style->no_comment ? none : name,
				 closing_name(line->closing));
	if (UNLIKELY(line->repeats > 1)) {
		at = put_decimal(open_comment(PUT_LITERAL(at, " "), sink), line->repeats, 0);
		at = close_comment(PUT_LITERAL(at, " times"), sink);
	}
	if (UNLIKELY(style->srcline) && line->kind != STEP_LEAVE) {
		sink_commit(sink, at);
		print_source(printer, line->function, sink);
		at = sink_reserve(sink, 1);
	}
	sink_commit(sink, PUT_LITERAL(at, "\n"));
}

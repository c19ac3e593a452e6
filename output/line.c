#include "output/line.h"

#include "base/debug.h"
#include "base/escape.h"
#include "output/call_values.h"
#include "output/function.h"
#include "output/number.h"
#include "output/signal_note.h"
#include "output/snippet.h"
#include "trace/gauge.h"

#include <inttypes.h>
#include <stdio.h>

#define SHORT_INDENT 64
#define NARROW_TID_LIMIT 999999

/// Enough for the fixed text and numbers of any line, with their colours.
#define LINE_SLACK 256

const char *const line_field_names[] = { "duration", "tid",  "addr",   "time", "delta",
					 "elapsed",  "task", "module", NULL };

struct label {
	struct snippet name;
	bool has_parameters;		     ///< As under --demangle=full, so it needs no `()`.
	bool is_event;			     ///< It is shown as a comment.
	struct snippet plain[STEP_LEAF + 1]; ///< By kind of step: what follows the indentation.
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
	bool is_plain; ///< The style lets line_print_plain() work.
};

const char *opening_name(enum opening opening)
{
	static const char *const names[] = {
		[OPEN_RUNNING] = "running", [OPEN_RESUMED] = "resumed", [OPEN_SAMPLED] = "sampled"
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
	printer->is_plain =
		!debug_settings.is_plain && !(style->fields & ~(unsigned)DEFAULT_LINE_FIELDS);
	choose_tid_width(printer);
	return printer;
}

void line_printer_free(struct line_printer *printer)
{
	if (!printer)
		return;
	VEC_EACH(label, &printer->labels) {
		free(label->name.text);
		for (size_t i = 0; i < COUNT(label->plain); i++)
			free(label->plain[i].text);
	}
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
static bool has_parameters(const char *whole_name)
{
	const char *clone = strstr(whole_name, " [clone ");
	SCOPED(heap)
	char *name = clone ? text_copy_n(whole_name, (size_t)(clone - whole_name))
			   : text_copy(whole_name);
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
	const struct trace_function *function = &printer->reader->functions.items[id];
	struct label *label = &printer->labels.items[id];
	struct buffer text = { 0 };
	escape_append(&text, reader_function_name(printer->reader, id));
	label->has_parameters = has_parameters(buffer_text(&text));
	label->is_event = function->kind == KIND_SCHEDULE || function->kind == KIND_PROBE;
	if (printer->style.libname && function->library && *function->library) {
		buffer_append_text(&text, "@");
		escape_append(&text, path_name(function->library));
	}
	label->name = snippet_take(&text);
}

/// Valid until another is asked for.
static inline struct label *label_of(struct line_printer *printer, uint32_t id)
{
	if (UNLIKELY(id >= printer->labels.count || !printer->labels.items[id].name.text))
		make_label(printer, id);
	return &printer->labels.items[id];
}

static inline char *put_tid(struct line_printer *printer, char *at, int tid)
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
		sink_printf(sink, " %*s", TIMESTAMP_WIDTH, timestamp_text(line->time).text);
	if (fields & FIELD_DELTA)
		print_duration_column(sink, 1, line->delta, line->delta);
	if (fields & FIELD_ELAPSED)
		print_duration_column(sink, 1, line->time - MIN(reader->start_time, line->time),
				      true);
	if (fields & FIELD_TASK)
		print_text_field(sink, reader_thread_name_at(line->thread, line->time), 15);
	if (fields & FIELD_MODULE) {
		uint32_t module = reader->functions.items[line->function].module;
		print_text_field(sink, is_call ? reader->modules.items[module].name : "[event]",
				 16);
	}
}

static inline char *put_indentation(char *at, size_t levels)
{
	put_spaces(at, SHORT_INDENT);
	return LIKELY(2 * levels <= SHORT_INDENT) ? at + 2 * levels : put_spaces(at, 2 * levels);
}

/// `total` is NULL for a line with no duration.
static inline char *put_first_fields(struct line_printer *printer, char *at, const uint64_t *total,
				     int tid, bool color)
{
	if (printer->style.fields & FIELD_DURATION) {
		*at++ = ' ';
		at = total ? put_duration(at, *total, color) : put_spaces(at, DURATION_WIDTH);
	}
	return printer->style.fields & FIELD_TID ? put_tid(printer, at, tid) : at;
}

/// Returns where the line goes on, with LINE_SLACK reserved there.
static char *put_margin(struct line_printer *printer, const struct line *line, bool timed,
			struct sink *sink)
{
	unsigned fields = printer->style.fields;
	sink_commit(sink,
		    put_first_fields(printer, sink_reserve(sink, LINE_SLACK),
				     timed ? &line->total : NULL, line->thread->tid, sink->color));
	if (fields & ~(unsigned)DEFAULT_LINE_FIELDS)
		print_other_fields(printer, line, sink);
	char *at = sink_reserve(sink, 4 * DEEPEST_INDENT + LINE_SLACK);
	if (fields)
		at = PUT_LITERAL(at, " | ");
	return put_indentation(at, MIN(line->depth, DEEPEST_INDENT) +
					   MIN(line->column, DEEPEST_INDENT));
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
static char *put_comment(char *at, const struct sink *sink, struct snippet name, const char *reason)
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
	char *at = open_comment(put_margin(printer, line, false, sink), sink);
	if (line->kind == STEP_SIGNAL) {
		SCOPED(heap) char *text = signal_note_text(printer->reader, line->number);
		sink_commit(sink, at);
		sink_escaped(sink, text);
		at = sink_reserve(sink, NUMBER_SIZE);
	} else {
		at = put_decimal(PUT_LITERAL(at, "lost "), line->number, 0);
		at = stpcpy(at, line->number == 1 ? " event" : " events");
	}
	sink_commit(sink, PUT_LITERAL(close_comment(at, sink), "\n"));
}

/// `text` may be NULL, and may hold any byte.
static void print_remark(struct sink *sink, const char *before, const char *text)
{
	if (!text)
		return;
	sink_commit(sink, open_comment(PUT_LITERAL(sink_reserve(sink, LINE_SLACK), " "), sink));
	sink_text(sink, before);
	sink_escaped(sink, text);
	sink_commit(sink, close_comment(sink_reserve(sink, LINE_SLACK), sink));
}

static void print_between(struct sink *sink, const char *before, const char *text,
			  const char *after)
{
	sink_text(sink, before);
	sink_text(sink, text);
	sink_text(sink, after);
}

static const char *arguments_of(struct line_printer *printer, const struct line *line)
{
	return printer->style.no_args ? NULL
				      : call_values_arguments(&printer->values, line->function,
							      line->thread->pid, line->arguments);
}

static void print_tinted(struct sink *sink, const char *text, enum tint tint)
{
	static const char *const codes[] = {
		[TINT_RED] = ANSI_RED,	 [TINT_GREEN] = ANSI_GREEN,	[TINT_YELLOW] = ANSI_YELLOW,
		[TINT_BLUE] = ANSI_BLUE, [TINT_MAGENTA] = ANSI_MAGENTA, [TINT_CYAN] = ANSI_CYAN,
		[TINT_BOLD] = ANSI_BOLD, [TINT_GRAY] = ANSI_GRAY,
	};
	if (tint && sink->color)
		print_between(sink, codes[tint], text, ANSI_RESET);
	else
		sink_text(sink, text);
}

static void print_repeats(const struct line *line, struct sink *sink)
{
	if (line->repeats <= 1)
		return;
	char *at = open_comment(PUT_LITERAL(sink_reserve(sink, LINE_SLACK), " "), sink);
	sink_commit(sink,
		    close_comment(PUT_LITERAL(put_decimal(at, line->repeats, 0), " times"), sink));
}

/// Prints what follows the indentation.
static void print_call(struct line_printer *printer, const struct line *line, struct sink *sink)
{
	const struct line_style *style = &printer->style;
	const struct label *label = label_of(printer, line->function);
	print_tinted(sink, line->kind == STEP_LEAVE ? "}" : label->name.text, line->tint);
	const char *arguments = arguments_of(printer, line);
	if (arguments)
		print_between(sink, "(", arguments, ")");
	else if (line->kind != STEP_LEAVE && !label->has_parameters)
		sink_text(sink, "()");

	const char *result = style->no_args ? NULL
					    : call_values_result(&printer->values, line->function,
								 line->thread->pid, line->result);
	if (result)
		print_between(sink, " = ", result, ";");
	else if (line->kind == STEP_LEAF)
		sink_text(sink, ";");

	struct snippet none = { 0 };
	char *at = sink_reserve(sink, label->name.length + LINE_SLACK);
	if (line->kind == STEP_ENTER)
		at = put_comment(PUT_LITERAL(at, " {"), sink, none, opening_name(line->opening));
	else
		at = put_comment(at, sink,
				 line->kind == STEP_LEAF || style->no_comment ? none : label->name,
				 closing_name(line->closing));
	sink_commit(sink, at);
	print_repeats(line, sink);
	if (line->kind != STEP_LEAVE) {
		const struct trace_function *function =
			&printer->reader->functions.items[line->function];
		SCOPED(heap) char *source = style->srcline ? source_text(function) : NULL;
		print_remark(sink, "", source);
		print_remark(sink, "from ", printer->reader->sites.items[function->site].text);
	}
	sink_text(sink, "\n");
}

static void print_inlined(struct line_printer *printer, const struct line *line, struct sink *sink)
{
	const struct trace_site *sites = printer->reader->sites.items,
				*site = &sites[line->inlined];
	sink_commit(sink, put_margin(printer, line, false, sink));
	if (line->kind == STEP_ENTER) {
		sink_escaped(sink, site->inlined);
		sink_text(sink, has_parameters(site->inlined) ? " {" : "() {");
		print_remark(sink, "", "inlined");
		print_remark(sink, "from ", sites[site->outer].text);
	} else {
		sink_text(sink, "}");
		print_remark(sink, "", printer->style.no_comment ? NULL : site->inlined);
	}
	sink_text(sink, "\n");
}

/// Each has one line, also when -r or a growing trace parts its two ends.
static void print_event(struct line_printer *printer, const struct line *line, struct sink *sink)
{
	bool is_wait = printer->reader->functions.items[line->function].kind == KIND_SCHEDULE;
	if (line->kind == (is_wait ? STEP_ENTER : STEP_LEAVE))
		return;
	sink_commit(sink, open_comment(put_margin(printer, line, is_wait, sink), sink));
	sink_text(sink, label_of(printer, line->function)->name.text);
	SCOPED(heap)
	char *figures = gauge_text(label_of(printer, line->function)->name.text, line->arguments);
	const char *arguments = figures ? figures : arguments_of(printer, line);
	if (arguments)
		print_between(sink, figures ? " (" : "(", arguments, ")");
	sink_commit(sink, close_comment(sink_reserve(sink, LINE_SLACK), sink));
	print_repeats(line, sink);
	sink_text(sink, "\n");
}

static void print_backtrace(struct line_printer *printer, const struct line *line,
			    struct sink *sink)
{
	for (size_t level = 0; level < line->callers.size / sizeof(uint32_t); level++) {
		uint32_t caller;
		memcpy(&caller, line->callers.bytes + level * sizeof(caller), sizeof(caller));
		sink_commit(sink, open_comment(put_margin(printer, line, false, sink), sink));
		sink_printf(sink, "backtrace [%zu] %s", level,
			    label_of(printer, caller)->name.text);
		sink_commit(sink,
			    PUT_LITERAL(close_comment(sink_reserve(sink, LINE_SLACK), sink), "\n"));
	}
}

void line_print(struct line_printer *printer, const struct line *line, struct sink *sink)
{
	if (line->kind > STEP_LEAF) {
		print_note(printer, line, sink);
		return;
	}
	if (line->inlined) {
		print_inlined(printer, line, sink);
		return;
	}
	print_backtrace(printer, line, sink);
	if (label_of(printer, line->function)->is_event) {
		print_event(printer, line, sink);
		return;
	}
	sink_commit(sink, put_margin(printer, line, line->kind != STEP_ENTER, sink));
	print_call(printer, line, sink);
}

static struct snippet make_plain_text(struct line_printer *printer, const struct step *step,
				      bool color)
{
	struct line line = line_from_step(step);
	struct sink text = { .fd = -1, .color = color };
	print_call(printer, &line, &text);
	return snippet_take(&text.buffer);
}

bool line_print_plain(struct line_printer *printer, const struct step *step, struct sink *sink)
{
	uint32_t function = step->frame->function;
	struct label *label = label_of(printer, function);
	bool opens = step->kind != STEP_LEAVE, closes = step->kind != STEP_ENTER;
	if (UNLIKELY(!printer->is_plain || label->is_event || step->styles[function].backtrace ||
		     (opens && (step->frame->opening || step->arguments.size)) ||
		     (closes && (step->closing || step->result.size))))
		return false;
	struct snippet *text = &label->plain[step->kind];
	if (UNLIKELY(!text->text))
		*text = make_plain_text(printer, step, sink->color);

	char *at = sink_reserve(sink, text->length + 2 * DEEPEST_INDENT + LINE_SLACK);
	at = put_first_fields(printer, at, closes ? &step->total : NULL, step->thread->tid,
			      sink->color);
	if (printer->style.fields)
		at = PUT_LITERAL(at, " | ");
	sink_commit(sink,
		    put_snippet(put_indentation(at, MIN(step->depth, DEEPEST_INDENT)), *text));
	return true;
}

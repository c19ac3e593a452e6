/// One line of a replay, and how it is printed.
#pragma once

#include "output/sink.h"
#include "trace/read/walker.h"

enum line_field {
	FIELD_DURATION = 1 << 0,
	FIELD_TID = 1 << 1,
	FIELD_ADDR = 1 << 2,
	FIELD_TIME = 1 << 3,
	FIELD_DELTA = 1 << 4,
	FIELD_ELAPSED = 1 << 5,
	FIELD_TASK = 1 << 6,
	FIELD_MODULE = 1 << 7,
};

#define DEEPEST_INDENT 256
#define DEFAULT_LINE_FIELDS (FIELD_DURATION | FIELD_TID)

/// The names that -f takes, in the order of the bits above, ending in NULL.
extern const char *const line_field_names[];

struct line_style {
	unsigned fields;
	bool libname, no_comment, no_args, arg_names, srcline;
};

struct line {
	enum step_kind kind; ///< Not one of a thread's own steps.
	const struct trace_thread *thread;
	uint64_t time;
	uint64_t delta; ///< Since the thread's line before.
	uint32_t depth;
	uint32_t column; ///< Further levels of indentation.
	uint32_t function;
	uint32_t
		inlined; ///< If not 0, the line is for the inlined function that this site lies in.
	uint8_t opening, closing, tint;
	uint64_t total;
	uint64_t number;  ///< The signal, or how many events are lost.
	uint64_t repeats; ///< If more than 1, how many identical calls this stands for.
	struct values arguments, result;
	struct values callers; ///< For a backtrace: the ids of functions, as uint32_t.
};

/// Fills in all but `delta`, `column` and `repeats`.
static inline struct line line_from_step(const struct step *step)
{
	struct line line = {
		.kind = step->kind, .thread = step->thread, .time = step->time, .depth = step->depth
	};
	if (step->kind > STEP_LEAF) {
		line.number = step->number;
		return line;
	}
	line.function = step->frame->function;
	line.opening = step->frame->opening;
	struct function_style style = step->styles[line.function];
	line.tint = style.tint;
	if (step->kind != STEP_LEAVE) {
		line.arguments = step->arguments;
		if (UNLIKELY(style.backtrace))
			line.callers =
				(struct values){ (const uint8_t *)step->callers,
						 step->caller_count * sizeof(*step->callers) };
	}
	if (step->kind != STEP_ENTER) {
		line.closing = step->closing;
		line.total = step->total;
		line.result = step->result;
	}
	return line;
}

/// For a line that outlives its step. line_free_values() frees such copies.
static inline struct values values_copy(struct values values)
{
	return (struct values){ values.size ? mem_copy(values.bytes, values.size) : NULL,
				values.size };
}

static inline void line_free_values(const struct line *line)
{
	free((void *)line->arguments.bytes);
	free((void *)line->result.bytes);
	free((void *)line->callers.bytes);
}

struct line_printer;

/// The reader must outlive the printer.
struct line_printer *line_printer_new(const struct reader *reader, const struct line_style *style);
void line_printer_free(struct line_printer *printer);
DEFINE_SCOPED(line_printer, line_printer_free)

/// Prints nothing under `-f none`.
void line_print_header(struct line_printer *printer, struct sink *sink);

/// Prints whole lines: a backtrace has several, and the start of a wait has none.
void line_print(struct line_printer *printer, const struct line *line, struct sink *sink);

/// The same as line_print() for a call's step, but quicker. Prints nothing and returns false unless
/// the step and the style are of the commonest kind.
bool line_print_plain(struct line_printer *printer, const struct step *step, struct sink *sink);

/// Why a frame was open or closed, as in "running" and "unwound"; NULL for a call or a return.
const char *opening_name(enum opening opening);
const char *closing_name(enum closing closing);

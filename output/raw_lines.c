#include "output/raw_lines.h"

#include "output/call_values.h"
#include "output/function.h"
#include "output/number.h"
#include "output/signal_note.h"

#include <inttypes.h>

static enum function_kind kind_of(const struct reader *reader, const struct step *step)
{
	return reader->functions.items[step->frame->function].kind;
}

bool raw_has_line(const struct reader *reader, const struct step *step)
{
	if (step->kind > STEP_LEAF)
		return step->kind == STEP_SIGNAL || step->kind == STEP_LOST;
	return step->kind == STEP_ENTER || kind_of(reader, step) != KIND_PROBE;
}

/// What an event is called, or NULL for a call. A wait is two events. The caller frees it.
static char *event_name(const struct reader *reader, const struct step *step)
{
	if (step->kind == STEP_SIGNAL)
		return signal_note_text(reader, step->number);
	if (step->kind == STEP_LOST)
		return text_format("lost %" PRIu64, step->number);
	const char *name = reader_function_name(reader, step->frame->function);
	if (kind_of(reader, step) != KIND_SCHEDULE)
		return kind_of(reader, step) == KIND_PROBE ? text_copy(name) : NULL;
	return text_copy(wait_event_name(name, step->kind == STEP_LEAVE));
}

/// Ends a call's line, with the reason if it is no call or no return.
static void end_line(const struct step *step, struct sink *sink)
{
	const char *reason = step->kind == STEP_ENTER ? opening_name(step->frame->opening)
						      : closing_name(step->closing);
	if (reason)
		sink_printf(sink, " /* %s */", reason);
	sink_text(sink, "\n");
}

void raw_print_flat(const struct reader *reader, const struct step *step, uint64_t number,
		    struct sink *sink)
{
	SCOPED(heap) char *event = event_name(reader, step);
	if (event) {
		sink_printf(sink, "[%" PRIu64 "] !!! %d: ", number, step->thread->tid);
		sink_escaped(sink, event);
		sink_printf(sink, " time (%" PRIu64 ")\n", step->time);
		return;
	}
	sink_printf(sink, "[%" PRIu64 "] %s %d/%" PRIu32 ": ip (", number,
		    step->kind == STEP_ENTER ? "==>" : "<==", step->thread->tid, step->depth);
	sink_escaped(sink, reader_function_name(reader, step->frame->function));
	sink_printf(sink, "), time (%" PRIu64, step->time);
	if (step->kind == STEP_LEAVE)
		sink_printf(sink, ":%" PRIu64, step->total);
	sink_text(sink, ")");
	end_line(step, sink);
}

static void start_dump_line(const struct step *step, const char *tag, struct sink *sink)
{
	sink_printf(sink, "%s %6d: [%s] ", timestamp_text(step->time).text, step->thread->tid, tag);
}

static void dump_step(const struct reader *reader, const struct step *step, struct sink *sink)
{
	SCOPED(heap) char *event = event_name(reader, step);
	start_dump_line(step, event ? "event" : step->kind == STEP_ENTER ? "entry" : "exit ", sink);
	if (event) {
		sink_escaped(sink, event);
		sink_text(sink, "\n");
		return;
	}
	uint32_t function = step->frame->function;
	sink_escaped(sink, reader_function_name(reader, function));
	sink_printf(sink, "(%" PRIx64 ") depth: %" PRIu32,
		    reader_function_address(reader, function, step->thread->pid, step->frame->time),
		    step->depth);
	end_line(step, sink);
}

static void dump_values(struct call_values *values, const struct step *step, struct sink *sink)
{
	uint32_t function = step->frame->function;
	const char *text =
		step->kind == STEP_ENTER
			? call_values_arguments(values, function, step->thread->pid,
						step->arguments)
			: call_values_result(values, function, step->thread->pid, step->result);
	if (!text)
		return;
	start_dump_line(step, step->kind == STEP_ENTER ? "args " : "retval", sink);
	sink_printf(sink, "%s\n", text);
}

void raw_print_dump(const struct reader *reader, struct walker *walker,
		    const struct line_style *style, struct sink *sink)
{
	struct call_values values = { .reader = reader, .names = style->arg_names };
	for (const struct step *step; !sink->error && (step = walker_next(walker));) {
		if (step->kind == STEP_THREAD_BEGIN)
			sink_printf(sink, "reading %s %d\n",
				    step->thread->is_goroutine ? "goroutine" : "thread",
				    step->thread->tid);
		if (!raw_has_line(reader, step))
			continue;
		dump_step(reader, step, sink);
		if (step->kind <= STEP_LEAF && !style->no_args)
			dump_values(&values, step, sink);
	}
	call_values_deinit(&values);
}

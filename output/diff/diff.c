/// Walks two threads side by side, and prints what differs under the calls that they have in
/// common.
#include "output/diff/diff.h"

#include "output/diff/align.h"
#include "output/number.h"

#include <inttypes.h>

/// Of a run of calls that only one side has.
enum { MOST_LINES_ALONE = 12 };

#define NO_THREAD SIZE_MAX

/// A call that both sides are in.
struct common_call {
	uint32_t function;
	struct values arguments; ///< The base's. It owns them.
};

struct differ {
	struct likeness likeness;
	struct window windows[2];
	struct line_printer *printers[2];
	struct sink *sink, text;
	uint64_t limit, found;
	bool has_header;

	// For one pair of threads:
	VEC(struct common_call) stack;
	size_t printed; ///< How many of those have been.
	uint64_t alike; ///< Calls that have passed since the last line.
	bool has_title, is_run_open;
	uint64_t lines_alone[2], unlisted[2];
};

/// `side` is negative for a line that both have.
static void print_text(struct differ *differ, int side, size_t depth, const char *text)
{
	struct sink *sink = differ->sink;
	bool is_colored = sink->color && side >= 0;
	sink_printf(sink, "%s%c %*s%s%s\n",
		    !is_colored ? ""
		    : side	? ANSI_GREEN
				: ANSI_RED,
		    " -+"[side + 1], 2 * (int)MIN(depth, DEEPEST_INDENT), "", text,
		    is_colored ? ANSI_RESET : "");
}

static void print_line(struct differ *differ, int side, size_t depth, struct line line)
{
	struct buffer *text = &differ->text.buffer;
	text->size = 0;
	line.thread = differ->windows[MAX(side, 0)].thread;
	line_print(differ->printers[MAX(side, 0)], &line, &differ->text);
	text->size -= !!text->size;
	print_text(differ, side, depth, buffer_text(text));
}

/// Prints the line for the side's next event, which may cover the one after it too. Returns how
/// many it covers.
static unsigned print_event(struct differ *differ, int side, size_t depth, bool joins_leaf)
{
	const struct window *window = &differ->windows[side];
	const struct window_event *event = window_at(window, window->position);
	bool is_leaf = joins_leaf && event->is_entry && event->end == window->position + 2;
	const struct window_event *last = is_leaf ? event + 1 : event;
	struct line line = { is_leaf	       ? STEP_LEAF
			     : event->is_entry ? STEP_ENTER
					       : STEP_LEAVE,
			     .function = event->function };
	if (event->is_entry)
		line.arguments = window_values(window, event);
	if (!last->is_entry) {
		line.result = window_values(window, last);
		line.closing = last->how;
	}
	print_line(differ, side, depth, line);
	return 1 + is_leaf;
}

static void print_title(struct differ *differ)
{
	struct sink *sink = differ->sink;
	for (int side = 0; side < 2 && !differ->has_header; side++) {
		sink_text(sink, side ? "# + is " : "# - is ");
		sink_escaped(sink, differ->likeness.readers[side]->path);
		sink_text(sink, "\n");
	}
	differ->has_header = true;
	for (int side = 0; side < 2 && !differ->has_title; side++) {
		const struct trace_thread *thread = differ->windows[side].thread;
		sink_text(sink, side ? " and " : "# threads ");
		if (thread)
			sink_printf(sink, "[%d] ", thread->tid);
		sink_escaped(sink, thread ? thread->name : "none");
		sink_text(sink, side ? "\n" : "");
	}
	differ->has_title = true;
}

static void end_run(struct differ *differ)
{
	for (int side = 0; side < 2; side++) {
		SCOPED(heap)
		char *text =
			text_format("/* and %" PRIu64 " more call%s */", differ->unlisted[side],
				    differ->unlisted[side] == 1 ? "" : "s");
		if (differ->unlisted[side])
			print_text(differ, side, differ->stack.count, text);
		differ->lines_alone[side] = differ->unlisted[side] = 0;
	}
	differ->is_run_open = false;
}

/// Leads up to a difference with its callers. False if there have been enough.
static bool begin_difference(struct differ *differ)
{
	if (differ->found++ == differ->limit)
		return false;
	print_title(differ);
	struct number_text times[2] = { { "the end" }, { "the end" } };
	for (int side = 0; side < 2; side++) {
		const struct window *window = &differ->windows[side];
		const struct window_event *event = window_at(window, window->position);
		uint64_t start = differ->likeness.readers[side]->start_time;
		if (event)
			times[side] = duration_text(event->time - MIN(start, event->time));
	}
	if (differ->alike)
		sink_printf(differ->sink, "# %" PRIu64 " call%s alike, up to %s and %s\n",
			    differ->alike, differ->alike == 1 ? "" : "s", times[0].text,
			    times[1].text);
	for (; differ->printed < differ->stack.count; differ->printed++) {
		const struct common_call *call = &differ->stack.items[differ->printed];
		print_line(differ, -1, differ->printed,
			   (struct line){ STEP_ENTER, .function = call->function,
					  .arguments = call->arguments });
	}
	differ->alike = 0;
	return true;
}

/// Passes a call that only this side has. One that has begun to be listed gets its closing line.
static void pass_alone(struct differ *differ, int side)
{
	struct window *window = &differ->windows[side];
	size_t depth = 0, listed = 0;
	do {
		const struct window_event *event = window_next(window);
		bool is_entry = event->is_entry;
		depth -= !is_entry;
		bool is_listed =
			is_entry ? depth == listed && differ->lines_alone[side] < MOST_LINES_ALONE
				 : depth < listed;
		unsigned count =
			is_listed ? print_event(differ, side, differ->stack.count + depth, true)
				  : 1;
		differ->lines_alone[side] += is_listed;
		differ->unlisted[side] += is_entry && !is_listed;
		depth += is_entry && count == 1;
		listed = is_listed ? depth : listed;
		window->position += count;
	} while (depth);
}

static bool take_unpartnered(struct differ *differ, struct alignment alignment)
{
	if (!differ->is_run_open && !begin_difference(differ))
		return false;
	differ->is_run_open = true;
	for (int side = 0; side < 2; side++) {
		while (alignment.alone[side]--)
			pass_alone(differ, side);
	}
	return true;
}

static bool enter(struct differ *differ, const struct window_event *base,
		  const struct window_event *other)
{
	struct window *windows = differ->windows;
	bool are_leaves =
		base->end == windows[0].position + 2 && other->end == windows[1].position + 2;
	bool differs = are_leaves || base->own != other->own;
	if (differs && !begin_difference(differ))
		return false;
	struct common_call call = { base->function, window_values(windows, base) };
	for (int side = 0; side < 2; side++)
		windows[side].position +=
			differs ? print_event(differ, side, differ->stack.count, are_leaves) : 1;
	if (are_leaves)
		return true;
	call.arguments = values_copy(call.arguments);
	VEC_PUSH(&differ->stack, call);
	differ->printed += differs;
	return true;
}

static bool leave(struct differ *differ, const struct window_event *base,
		  const struct window_event *other)
{
	size_t depth = differ->stack.count - 1;
	bool differs = base->own != other->own;
	if (differs && !begin_difference(differ))
		return false;
	if (!differs && differ->printed > depth)
		print_line(differ, -1, depth,
			   (struct line){ STEP_LEAVE, .function = base->function });
	differ->alike += differ->printed <= depth;
	for (int side = 0; side < 2; side++)
		differ->windows[side].position +=
			differs ? print_event(differ, side, depth, false) : 1;
	free((void *)differ->stack.items[--differ->stack.count].arguments.bytes);
	differ->printed = MIN(differ->printed, depth);
	return true;
}

/// False at the threads' end, or once there have been enough differences.
static bool take_step(struct differ *differ)
{
	struct window *windows = differ->windows;
	const struct window_event *base = window_next(&windows[0]),
				  *other = window_next(&windows[1]);
	bool has_call = (base && base->is_entry) || (other && other->is_entry);
	bool is_same = base && other && base->end && other->end && base->hash == other->hash;
	struct alignment alignment =
		has_call && !is_same ? align_calls(windows) : (struct alignment){ 0 };
	if (alignment.alone[0] || alignment.alone[1])
		return take_unpartnered(differ, alignment);
	if (differ->is_run_open)
		end_run(differ);
	if (!base || !other)
		return false;
	if (!is_same)
		return (has_call ? enter : leave)(differ, base, other);
	differ->alike += (base->end - windows[0].position) / 2;
	windows[0].position = base->end;
	windows[1].position = other->end;
	return true;
}

/// By their indexes in the readers.
static void compare_threads(struct differ *differ, const size_t threads[2])
{
	for (int side = 0; side < 2; side++) {
		struct window *window = &differ->windows[side];
		if (threads[side] != NO_THREAD) {
			window_open(window, threads[side]);
		} else {
			window->thread = NULL;
			window->events.count = 0;
			window->has_all = true;
		}
	}
	differ->has_title = false;
	differ->printed = differ->alike = 0;
	while (!differ->sink->error && take_step(differ))
		continue;
	VEC_EACH(call, &differ->stack)
		free((void *)call->arguments.bytes);
	differ->stack.count = 0;
}

/// A key for each thread that has calls: its first function, and how many threads have had that
/// before. Else 0. The caller frees them.
static uint64_t *thread_keys(struct differ *differ, int side)
{
	const struct reader *reader = differ->likeness.readers[side];
	struct walker *walker = differ->windows[side].walker;
	uint64_t *keys = mem_zeroed(reader->threads.count, sizeof(*keys));
	SCOPED(map) struct map counts = { 0 };
	for (size_t i = 0; i < reader->threads.count; i++) {
		const struct step *step;
		walker_choose_thread(walker, i);
		while ((step = walker_next(walker)) && step->kind != STEP_ENTER)
			continue;
		if (!step)
			continue;
		uint32_t name = likeness_name(&differ->likeness, side, step->frame->function);
		map_put(&counts, name, map_get(&counts, name) + 1);
		keys[i] = map_get(&counts, name) << 32 | name;
	}
	return keys;
}

static void compare_all(struct differ *differ)
{
	size_t counts[2] = { differ->likeness.readers[0]->threads.count,
			     differ->likeness.readers[1]->threads.count };
	SCOPED(heap) uint64_t *base = thread_keys(differ, 0), *other = thread_keys(differ, 1);
	SCOPED(map) struct map others = { 0 };
	for (size_t i = 0; i < counts[1]; i++)
		map_put(&others, other[i], i + 1);
	// The first threads are partners whatever they start with, unless either has another.
	bool is_first_free =
		counts[0] && counts[1] && base[0] && other[0] && !map_get(&others, base[0]);
	for (size_t i = 0; i < counts[0] && is_first_free; i++)
		is_first_free = base[i] != other[0];
	if (is_first_free)
		map_put(&others, base[0], 1);
	for (size_t i = 0; i < counts[0] && differ->found <= differ->limit; i++) {
		size_t partner = base[i] ? (size_t)map_get(&others, base[i]) - 1 : NO_THREAD;
		if (partner != NO_THREAD)
			other[partner] = 0;
		if (base[i])
			compare_threads(differ, (size_t[]){ i, partner });
	}
	for (size_t i = 0; i < counts[1] && differ->found <= differ->limit; i++) {
		if (other[i])
			compare_threads(differ, (size_t[]){ NO_THREAD, i });
	}
}

bool diff_print(const struct diff_trace traces[2], const struct line_style *style, uint64_t limit,
		struct sink *sink)
{
	struct differ differ = { .sink = sink, .text.fd = -1, .limit = limit };
	struct line_style bare = *style;
	bare.fields = 0;
	likeness_init(&differ.likeness, traces[0].reader, traces[1].reader, style->no_args);
	for (int side = 0; side < 2; side++) {
		differ.windows[side] =
			(struct window){ &differ.likeness, side, .walker = traces[side].walker };
		differ.printers[side] = line_printer_new(traces[side].reader, &bare);
	}
	compare_all(&differ);
	if (differ.found > limit)
		sink_printf(sink,
			    "# there are more differences than these %" PRIu64 "; -n shows more\n",
			    limit);
	for (int side = 0; side < 2; side++) {
		window_deinit(&differ.windows[side]);
		line_printer_free(differ.printers[side]);
	}
	VEC_FREE(&differ.stack);
	sink_deinit(&differ.text);
	likeness_deinit(&differ.likeness);
	return differ.found;
}

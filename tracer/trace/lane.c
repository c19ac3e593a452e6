#include "trace/lane.h"

#include <string.h>

void lane_init(struct lane *lane, struct lane_rules *rules, struct reader *reader,
	       struct trace_thread *thread)
{
	*lane = (struct lane){
		.rules = rules,
		.decoder = { .reader = reader, .thread = thread },
		.state = filter_start(&rules->filter),
		.gate = { .min_duration = rules->options->min_duration,
			  .raw_time = rules->options->raw_time },
	};
	decoder_seek(&lane->decoder, rules->from);
}

void lane_deinit(struct lane *lane)
{
	event_queue_deinit(&lane->ready);
	event_queue_deinit(&lane->before_range);
	decoder_deinit(&lane->decoder);
	VEC_FREE(&lane->filtered);
	gate_deinit(&lane->gate);
}

static bool filter_shows(struct lane *lane, const struct trace_event *event)
{
	const struct lane_rules *rules = lane->rules;
	if (event->kind == EVENT_ENTER) {
		unsigned marks = rules->marks.items[event->number];
		struct filtered_frame frame = { .outer = lane->state };
		frame.shown =
			!(marks & MARK_ABSENT) && filter_enter(&rules->filter, &lane->state, marks);
		VEC_PUSH(&lane->filtered, frame);
		return frame.shown;
	}
	if (event->kind == EVENT_LEAVE) {
		struct filtered_frame frame = lane->filtered.items[--lane->filtered.count];
		lane->state = frame.outer;
		return frame.shown;
	}
	return event_is_loss(event) || (!rules->options->no_event && filter_is_open(lane->state));
}

/// Works in place, on the events from `first` on.
static void apply_filter(struct lane *lane, struct event_queue *queue, size_t first)
{
	size_t kept = first;
	for (size_t i = first; i < queue->events.count; i++)
		if (filter_shows(lane, &queue->events.items[i]))
			queue->events.items[kept++] = queue->events.items[i];
	queue->events.count = kept;
}

/// The moment at `time`, between two events. A thread's stop for the tracer follows its event.
static struct moment moment_between(struct moment before, struct moment after, uint64_t time)
{
	return (struct moment){ time, before.stopped + MIN(time - before.time,
							   after.stopped - before.stopped) };
}

static void enter_range(struct lane *lane, struct moment next)
{
	struct event_queue *open = &lane->before_range;
	lane->in_range = true;
	lane->range_depth = open->events.count;
	lane->previous = moment_between(lane->previous, next, lane->rules->from);
	VEC_EACH(entry, &open->events) {
		entry->moment = lane->previous;
		entry->how = OPEN_RUNNING;
		event_queue_push(&lane->ready, *entry, (struct values){ 0 });
	}
	event_queue_deinit(open);
}

static void leave_range(struct lane *lane, struct moment next)
{
	if (!lane->in_range)
		enter_range(lane, next);
	struct trace_event leave = { .moment =
					     moment_between(lane->previous, next, lane->rules->to),
				     .kind = EVENT_LEAVE,
				     .how = CLOSE_UNFINISHED };
	for (; lane->range_depth; lane->range_depth--)
		event_queue_push(&lane->ready, leave, (struct values){ 0 });
	lane->finished = true;
}

static void apply_range(struct lane *lane, const struct trace_event *event, struct values values)
{
	if (event->moment.time > lane->rules->to) {
		leave_range(lane, event->moment);
		return;
	}
	if (event->moment.time >= lane->rules->from) {
		if (!lane->in_range)
			enter_range(lane, event->moment);
		lane->range_depth += event->kind == EVENT_ENTER;
		lane->range_depth -= event->kind == EVENT_LEAVE;
		event_queue_push(&lane->ready, *event, values);
	} else if (event->kind == EVENT_ENTER) {
		event_queue_push(&lane->before_range, *event, (struct values){ 0 });
	} else if (event->kind == EVENT_LEAVE) {
		lane->before_range.events.count--;
	}
	lane->previous = event->moment;
}

static void discard_taken_events(struct lane *lane)
{
	struct event_queue *ready = &lane->ready;
	size_t left = lane_ready_count(lane);
	if (left && lane->next) {
		struct trace_event *event = &ready->events.items[0];
		*event = ready->events.items[lane->next];
		if (event->values_size)
			memmove(ready->values.bytes, ready->values.bytes + event->values_at,
				event->values_size);
		event->values_at = 0;
	}
	event_queue_truncate(ready, left);
	lane->next = 0;
}

/// Takes what was decoded into `queue`, from `first` on, through the later stages.
static void sift(struct lane *lane, struct event_queue *queue, size_t first)
{
	struct lane_rules *rules = lane->rules;
	if (rules->filtering)
		apply_filter(lane, queue, first);
	if (queue == &lane->ready)
		return;
	if (lane->gate.min_duration) {
		struct event_queue *released = &rules->scratch[1];
		event_queue_truncate(released, 0);
		VEC_EACH(event, &queue->events)
			gate_feed(&lane->gate, event, event_queue_values(queue, event), released);
		queue = released;
	}
	VEC_EACH(event, &queue->events)
		if (!lane->finished)
			apply_range(lane, event, event_queue_values(queue, event));

	// The filter may hide all that follows, which is no reason to read it.
	if (!lane->finished && lane->decoder.now.time > rules->to &&
	    gate_oldest(&lane->gate) > rules->to)
		leave_range(lane, lane->decoder.now);
}

static struct event_queue *decoding_queue(struct lane *lane)
{
	struct lane_rules *rules = lane->rules;
	if (!lane->gate.min_duration && !rules->from && rules->to == UINT64_MAX)
		return &lane->ready;
	event_queue_truncate(&rules->scratch[0], 0);
	return &rules->scratch[0];
}

bool lane_advance(struct lane *lane)
{
	if (lane->finished)
		return false;
	discard_taken_events(lane);
	struct decoder *decoder = &lane->decoder;
	struct event_queue *queue = decoding_queue(lane);
	size_t first = queue->events.count;
	bool more = decoder_read(decoder, queue);
	bool ends = !more && (decoder->thread->ended || decoder->reader->horizon == UINT64_MAX);
	if (ends)
		decoder_finish(decoder, queue);
	sift(lane, queue, first);
	lane->finished |= ends;
	return more || ends;
}

void lane_abandon(struct lane *lane)
{
	if (lane->finished)
		return;
	struct event_queue *queue = decoding_queue(lane);
	size_t first = queue->events.count;
	decoder_abandon(&lane->decoder, queue);
	sift(lane, queue, first);
	lane->finished = true;
}

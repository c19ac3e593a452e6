#include "trace/lane.h"

#include <string.h>

bool lane_can_seek(const struct lane_rules *rules)
{
	// A chunk carries the stack, but neither its arguments nor the calls that have returned.
	return filter_follows_stack(&rules->filter) && !rules->filter.has_conditions &&
	       !(rules->filter.actions & ACTION_FINISH) && !rules->options->on_cpu;
}

void lane_init(struct lane *lane, struct lane_rules *rules, struct reader *reader,
	       struct trace_thread *thread, struct cut start, struct cut end)
{
	*lane = (struct lane){
		.rules = rules,
		.decoder = { .reader = reader, .unpacking = &rules->unpacking, .thread = thread },
		.from = start.exists ? start.moment.time + 1 : rules->from,
		.to = end.exists ? end.moment.time : rules->to,
		.opens = start.exists ? start.moment : (struct moment){ rules->from, UINT64_MAX },
		.closes = end.exists ? end.moment : (struct moment){ rules->to, UINT64_MAX },
		.state = filter_start(&rules->filter),
		.gate = { .min_duration = rules->options->min_duration,
			  .raw_time = rules->options->raw_time },
	};
	if (lane_can_seek(rules))
		decoder_seek(&lane->decoder, lane->from);
}

void lane_deinit(struct lane *lane)
{
	event_queue_deinit(&lane->ready);
	event_queue_deinit(&lane->before_range);
	decoder_deinit(&lane->decoder);
	VEC_FREE(&lane->filtered);
	VEC_FREE(&lane->watch.calls);
	gate_deinit(&lane->gate);
}

/// A wait is shown only inside a call.
static inline uint32_t marks_for(const struct lane *lane, const struct function_rules *function)
{
	return UNLIKELY(function->is_wait) && !lane->shown_depth ? MARK_HIDE : function->marks;
}

static inline bool push_frame(struct lane *lane, struct filtered_frame frame)
{
	VEC_PUSH(&lane->filtered, frame);
	lane->shown_depth += frame.shown;
	return frame.shown;
}

/// For any event but an entry that needs filter_enter_fully().
static inline bool filter_shows(struct lane *lane, const struct trace_event *event)
{
	const struct lane_rules *rules = lane->rules;
	if (event->kind == EVENT_ENTER) {
		struct filtered_frame frame = { lane->state, (uint32_t)event->number, false };
		frame.shown = filter_enter(&rules->filter, &lane->state,
					   marks_for(lane, &rules->functions.items[event->number]));
		return push_frame(lane, frame);
	}
	if (event->kind == EVENT_LEAVE) {
		struct filtered_frame frame = lane->filtered.items[--lane->filtered.count];
		filter_leave(&lane->state, frame.outer);
		lane->shown_depth -= frame.shown;
		return frame.shown;
	}
	return event_is_loss(event) ||
	       (!rules->options->no_event && filter_shows_signals(&rules->filter, lane->state));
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

/// The moment between two events that is nearest to `wanted`. A thread's stop for the tracer
/// follows its event, so where `wanted.stopped` is not known it is given as the most.
static struct moment moment_between(struct moment before, struct moment after, struct moment wanted)
{
	uint64_t time = MAX(wanted.time, before.time), stop = after.stopped - before.stopped;
	uint64_t least = stop - MIN(stop, after.time - time), most = MIN(stop, time - before.time);
	return (struct moment){ time, MAX(before.stopped + least,
					  MIN(wanted.stopped, before.stopped + most)) };
}

static void enter_range(struct lane *lane, struct moment next)
{
	struct event_queue *open = &lane->before_range;
	lane->in_range = true;
	lane->range_depth = open->events.count;
	lane->previous = moment_between(lane->previous, next, lane->opens);
	VEC_EACH(entry, &open->events) {
		entry->moment = lane->previous;
		entry->how = OPEN_RUNNING;
		entry->callers = 0;
		event_queue_push(&lane->ready, *entry, (struct values){ 0 });
	}
	event_queue_deinit(open);
}

static void leave_range(struct lane *lane, struct moment next)
{
	if (!lane->in_range)
		enter_range(lane, next);
	struct trace_event leave = { .moment = moment_between(lane->previous, next, lane->closes),
				     .kind = EVENT_LEAVE,
				     .how = CLOSE_UNFINISHED };
	for (; lane->range_depth; lane->range_depth--)
		event_queue_push(&lane->ready, leave, (struct values){ 0 });
	lane->finished = true;
}

static void apply_range(struct lane *lane, const struct trace_event *event, struct values values)
{
	if (event->moment.time > lane->to) {
		leave_range(lane, event->moment);
		return;
	}
	if (event->moment.time >= lane->from) {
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

static void apply_gate(struct lane *lane, const struct trace_event *event, struct values values,
		       const struct call_terms *terms)
{
	// The gate adds up the losses of a call that it drops, which may cross an end of the range.
	if (event_is_loss(event) &&
	    (event->moment.time < lane->from || event->moment.time > lane->to))
		return;
	if (!terms && gate_is_idle(&lane->gate)) {
		apply_range(lane, event, values);
		return;
	}
	struct event_queue *released = &lane->rules->scratch[1];
	event_queue_truncate(released, 0);
	gate_feed(&lane->gate, event, values, terms, released);
	VEC_EACH(shown, &released->events)
		if (!lane->finished)
			apply_range(lane, shown, event_queue_values(released, shown));
}

/// Returns `values` with the callers of the top frame after them.
static struct values add_callers(struct lane *lane, struct trace_event *event, struct values values)
{
	struct buffer *bytes = &lane->rules->values;
	size_t end = lane->filtered.count - 1;
	event->callers = (uint8_t)MIN(end, MOST_CALLERS);
	bytes->size = 0;
	buffer_append(bytes, values.bytes, values.size);
	for (size_t i = end - event->callers; i < end; i++)
		buffer_append(bytes, &lane->filtered.items[i].function, sizeof(uint32_t));
	return (struct values){ bytes->bytes, bytes->size };
}

/// Closes the shown frames at the end that a finish trigger has set.
static void finish(struct lane *lane)
{
	const struct trace_event leave = { .moment = { lane->rules->finish_time, lane->stopped },
					   .kind = EVENT_LEAVE,
					   .how = CLOSE_UNFINISHED };
	for (; lane->shown_depth && !lane->finished; lane->shown_depth--)
		apply_gate(lane, &leave, (struct values){ 0 }, NULL);
	lane->finished = true;
}

/// All the stages, for one event under triggers.
static void apply_triggers(struct lane *lane, struct trace_event event, struct values values)
{
	struct lane_rules *rules = lane->rules;
	struct call_terms given, *terms = NULL;
	if (event.moment.time > rules->finish_time) {
		finish(lane);
		return;
	}
	lane->stopped = event.moment.stopped;
	if (event.kind == EVENT_ENTER) {
		const struct function_rules *function = &rules->functions.items[event.number];
		struct filtered_frame frame = { lane->state, (uint32_t)event.number, false };
		terms = &given;
		frame.shown = filter_enter_fully(
			&rules->filter, &lane->state, marks_for(lane, function), event.how,
			&(struct call_arguments){ function->signature, values }, terms);
		if (!push_frame(lane, frame))
			return;
		if (rules->styles.items[event.number].backtrace)
			values = add_callers(lane, &event, values);
	} else if (!filter_shows(lane, &event)) {
		return;
	}
	size_t depth = lane->shown_depth + (event.kind == EVENT_LEAVE);
	if (finish_watch_feed(&lane->watch, &event, terms, depth, lane->gate.raw_time))
		rules->finish_time = event.moment.time;
	apply_gate(lane, &event, values, terms);
}

static void count_waits_as_stops(struct lane *lane, struct event_queue *queue, size_t first)
{
	for (size_t i = first; i < queue->events.count; i++) {
		struct trace_event *event = &queue->events.items[i];
		uint64_t clock = moment_clock(event->moment, false);
		lane->waited += lane->is_waiting ? clock - lane->last_clock : 0;
		lane->last_clock = clock;
		event->moment.stopped += lane->waited;
		if (event->kind != EVENT_NOTE)
			lane->is_waiting = event->kind == EVENT_ENTER &&
					   lane->rules->functions.items[event->number].is_wait;
	}
}

/// Takes what was decoded into `queue`, from `first` on, through the later stages.
static void sift(struct lane *lane, struct event_queue *queue, size_t first)
{
	struct lane_rules *rules = lane->rules;
	if (rules->options->on_cpu)
		count_waits_as_stops(lane, queue, first);
	if (rules->filtering && !rules->elaborate)
		apply_filter(lane, queue, first);
	if (queue == &lane->ready) {
		lane->range_depth =
			rules->filtering ? lane->shown_depth : lane->decoder.stack.count;
		if (queue->events.count > first)
			lane->previous = VEC_LAST(&queue->events).moment;
		return;
	}
	for (size_t i = 0; i < queue->events.count && !lane->finished; i++) {
		const struct trace_event *event = &queue->events.items[i];
		if (rules->elaborate)
			apply_triggers(lane, *event, event_queue_values(queue, event));
		else
			apply_gate(lane, event, event_queue_values(queue, event), NULL);
	}

	// The filter may hide all that follows, which is no reason to read it.
	if (!lane->finished && lane->decoder.now.time > lane->to &&
	    gate_oldest(&lane->gate) > lane->to)
		leave_range(lane, (struct moment){ lane->decoder.now.time,
						   lane->decoder.now.stopped + lane->waited });
}

static struct event_queue *decoding_queue(struct lane *lane)
{
	struct lane_rules *rules = lane->rules;
	bool is_inside = (lane->in_range || !lane->from) &&
			 (lane->to == UINT64_MAX ||
			  (lane->in_range && decoder_stays_before(&lane->decoder, lane->to)));
	if (is_inside && !lane->gate.min_duration && !rules->elaborate)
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

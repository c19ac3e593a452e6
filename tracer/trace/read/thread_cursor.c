#include "trace/read/thread_cursor.h"

#include <string.h>

bool thread_cursor_can_seek(const struct cursor_rules *rules)
{
	// A chunk carries the stack, but neither its arguments nor the calls that have returned.
	// Nor does it say what the probes have cost those frames, which a time filter must know.
	bool judges_time = rules->options->min_duration || rules->filter.actions & ACTION_TIME;
	return !(judges_time && rules->has_costs) && filter_follows_stack(&rules->filter) &&
	       !rules->filter.has_conditions && !(rules->filter.actions & ACTION_FINISH) &&
	       !rules->options->on_cpu;
}

void thread_cursor_init(struct thread_cursor *thread_cursor, struct cursor_rules *rules,
			struct reader *reader, struct trace_thread *thread, struct cut start,
			struct cut end)
{
	*thread_cursor = (struct thread_cursor){
		.rules = rules,
		.decoder = { .reader = reader,
			     .unpacking = &rules->unpacking,
			     .thread = thread,
			     .keeps_samples = rules->shows_places },
		.from = start.exists ? start.moment.time + 1 : rules->from,
		.to = end.exists ? end.moment.time : rules->to,
		.opens = start.exists ? start.moment : (struct moment){ rules->from, UINT64_MAX },
		.closes = end.exists ? end.moment : (struct moment){ rules->to, UINT64_MAX },
		.state = filter_start(&rules->filter),
		.gate = { .min_duration = rules->options->min_duration,
			  .raw_time = rules->options->raw_time },
		.verdicts.raw_time = rules->options->raw_time,
	};
	if (thread_cursor_can_seek(rules))
		decoder_seek(&thread_cursor->decoder, thread_cursor->from);
}

void thread_cursor_deinit(struct thread_cursor *thread_cursor)
{
	event_queue_deinit(&thread_cursor->ready);
	event_queue_deinit(&thread_cursor->before_range);
	decoder_deinit(&thread_cursor->decoder);
	VEC_FREE(&thread_cursor->filtered);
	VEC_FREE(&thread_cursor->watch.calls);
	gate_deinit(&thread_cursor->gate);
	verdicts_deinit(&thread_cursor->verdicts);
}

/// A wait is shown only inside a call, and sampled time only where times are added up.
static inline uint32_t marks_for(const struct thread_cursor *thread_cursor,
				 const struct trace_event *entry)
{
	const struct cursor_rules *rules = thread_cursor->rules;
	const struct function_rules *function = &rules->functions.items[entry->number];
	bool is_hidden = (function->is_wait && !thread_cursor->shown_depth) ||
			 (entry->how == OPEN_SAMPLED && !rules->shows_sampled);
	return UNLIKELY(is_hidden) ? MARK_HIDE : function->marks;
}

static inline bool push_frame(struct thread_cursor *thread_cursor, struct filtered_frame frame)
{
	VEC_PUSH(&thread_cursor->filtered, frame);
	thread_cursor->shown_depth += frame.shown;
	return frame.shown;
}

/// For any event but an entry that needs filter_enter_fully().
static inline bool filter_shows(struct thread_cursor *thread_cursor,
				const struct trace_event *event)
{
	const struct cursor_rules *rules = thread_cursor->rules;
	if (event->kind == EVENT_ENTER) {
		struct filtered_frame frame = { thread_cursor->state, (uint32_t)event->number,
						false };
		frame.shown = filter_enter(rules->filter.depth, &thread_cursor->state,
					   marks_for(thread_cursor, event));
		return push_frame(thread_cursor, frame);
	}
	if (event->kind == EVENT_LEAVE) {
		struct filtered_frame frame =
			thread_cursor->filtered.items[--thread_cursor->filtered.count];
		filter_leave(&thread_cursor->state, frame.outer);
		thread_cursor->shown_depth -= frame.shown;
		return frame.shown;
	}
	if (event->how == NOTE_SAMPLE)
		return thread_cursor->shown_depth && !thread_cursor->state.dropped;
	return event_is_loss(event) || (!rules->options->no_event &&
					filter_shows_signals(&rules->filter, thread_cursor->state));
}

/// Works in place, on the events from `first` on.
static void apply_filter(struct thread_cursor *thread_cursor, struct event_queue *queue,
			 size_t first)
{
	size_t kept = first;
	for (size_t i = first; i < queue->events.count; i++)
		if (filter_shows(thread_cursor, &queue->events.items[i]))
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

static void enter_range(struct thread_cursor *thread_cursor, struct moment next)
{
	struct event_queue *open = &thread_cursor->before_range;
	thread_cursor->in_range = true;
	thread_cursor->range_depth = open->events.count;
	thread_cursor->previous =
		moment_between(thread_cursor->previous, next, thread_cursor->opens);
	VEC_EACH(entry, &open->events) {
		entry->moment = thread_cursor->previous;
		entry->how = OPEN_RUNNING;
		entry->callers = 0;
		event_queue_push(&thread_cursor->ready, *entry, (struct values){ 0 });
	}
	event_queue_deinit(open);
}

static void leave_range(struct thread_cursor *thread_cursor, struct moment next)
{
	if (!thread_cursor->in_range)
		enter_range(thread_cursor, next);
	struct moment closes = thread_cursor->closes;
	closes.stopped +=
		closes.stopped == UINT64_MAX ? 0 : thread_cursor->decoder.discount_at_chunk;
	struct trace_event leave = { .moment =
					     moment_between(thread_cursor->previous, next, closes),
				     .kind = EVENT_LEAVE,
				     .how = CLOSE_UNFINISHED };
	for (; thread_cursor->range_depth; thread_cursor->range_depth--)
		event_queue_push(&thread_cursor->ready, leave, (struct values){ 0 });
	thread_cursor->finished = true;
}

static void apply_range(struct thread_cursor *thread_cursor, const struct trace_event *event,
			struct values values)
{
	if (event->moment.time > thread_cursor->to) {
		leave_range(thread_cursor, event->moment);
		return;
	}
	if (event->moment.time >= thread_cursor->from) {
		if (!thread_cursor->in_range)
			enter_range(thread_cursor, event->moment);
		thread_cursor->range_depth += event->kind == EVENT_ENTER;
		thread_cursor->range_depth -= event->kind == EVENT_LEAVE;
		event_queue_push(&thread_cursor->ready, *event, values);
	} else if (event->kind == EVENT_ENTER) {
		event_queue_push(&thread_cursor->before_range, *event, (struct values){ 0 });
	} else if (event->kind == EVENT_LEAVE) {
		thread_cursor->before_range.events.count--;
	}
	thread_cursor->previous = event->moment;
}

static void discard_taken_events(struct thread_cursor *thread_cursor)
{
	struct event_queue *ready = &thread_cursor->ready;
	size_t left = thread_cursor_ready_count(thread_cursor);
	if (left && thread_cursor->next) {
		struct trace_event *event = &ready->events.items[0];
		*event = ready->events.items[thread_cursor->next];
		if (event->values_size)
			memmove(ready->values.bytes, ready->values.bytes + event->values_at,
				event->values_size);
		event->values_at = 0;
	}
	event_queue_truncate(ready, left);
	thread_cursor->next = 0;
}

static void apply_gate(struct thread_cursor *thread_cursor, const struct trace_event *event,
		       struct values values, const struct call_terms *terms)
{
	// The gate adds up the losses of a call that it drops, which may cross an end of the range.
	if (event_is_loss(event) &&
	    (event->moment.time < thread_cursor->from || event->moment.time > thread_cursor->to))
		return;
	if (!terms && gate_is_idle(&thread_cursor->gate)) {
		apply_range(thread_cursor, event, values);
		return;
	}
	struct event_queue *released = &thread_cursor->rules->scratch[1];
	event_queue_truncate(released, 0);
	gate_feed(&thread_cursor->gate, event, values, terms, released);
	VEC_EACH(shown, &released->events)
		if (!thread_cursor->finished)
			apply_range(thread_cursor, shown, event_queue_values(released, shown));
}

/// What this lets through is taken by take_judged().
static void apply_verdicts(struct thread_cursor *thread_cursor, const struct trace_event *event,
			   struct values values, const struct call_terms *terms)
{
	if (!thread_cursor->rules->filter.has_late_conditions)
		apply_gate(thread_cursor, event, values, terms);
	else if (verdicts_feed(&thread_cursor->verdicts, event, values, terms))
		thread_cursor->rules->finish_time = event->moment.time;
}

/// Takes a few at a time, since one verdict can free any number. False if there were none.
static bool take_judged(struct thread_cursor *thread_cursor)
{
	enum { MOST_AT_ONCE = 256 };
	struct judged_event judged;
	size_t count = 0;
	for (; count < MOST_AT_ONCE && !thread_cursor->finished &&
	       verdicts_next(&thread_cursor->verdicts, &judged);
	     count++)
		apply_gate(thread_cursor, &judged.event, judged.values,
			   judged.has_terms ? &judged.terms : NULL);
	return count;
}

/// Returns `values` with the callers of the top frame after them.
static struct values add_callers(struct thread_cursor *thread_cursor, struct trace_event *event,
				 struct values values)
{
	struct buffer *bytes = &thread_cursor->rules->values;
	size_t end = thread_cursor->filtered.count - 1;
	event->callers = (uint8_t)MIN(end, MOST_CALLERS);
	bytes->size = 0;
	buffer_append(bytes, values.bytes, values.size);
	for (size_t i = end - event->callers; i < end; i++)
		buffer_append(bytes, &thread_cursor->filtered.items[i].function, sizeof(uint32_t));
	return (struct values){ bytes->bytes, bytes->size };
}

/// Closes the shown frames at the end that a finish trigger has set.
static void finish(struct thread_cursor *thread_cursor)
{
	const struct trace_event leave = { .moment = { thread_cursor->rules->finish_time,
						       thread_cursor->stopped },
					   .kind = EVENT_LEAVE,
					   .how = CLOSE_UNFINISHED };
	for (; thread_cursor->shown_depth && !thread_cursor->finished; thread_cursor->shown_depth--)
		apply_verdicts(thread_cursor, &leave, (struct values){ 0 }, NULL);
	thread_cursor->has_read_all = true;
}

/// All the stages, for one event under triggers.
static void apply_triggers(struct thread_cursor *thread_cursor, struct trace_event event,
			   struct values values)
{
	struct cursor_rules *rules = thread_cursor->rules;
	struct call_terms given, *terms = NULL;
	if (event.moment.time > rules->finish_time) {
		finish(thread_cursor);
		return;
	}
	thread_cursor->stopped = event.moment.stopped;
	if (event.kind == EVENT_ENTER) {
		const struct function_rules *function = &rules->functions.items[event.number];
		struct filtered_frame frame = { thread_cursor->state, (uint32_t)event.number,
						false };
		struct call_rules own = *function->rules;
		struct call_effect effect;
		own.marks = marks_for(thread_cursor, &event);
		own.size = event.how == OPEN_SAMPLED ? 0 : own.size;
		frame.shown = filter_enter_fully(
			(struct filter_limits){ rules->filter.depth, UINT32_MAX },
			&thread_cursor->state, &own, event.how, values, &effect);
		EACH_RULE(rule, &own)
			rule_judge(rule, &(struct call_facts){
						 values, .is_unsure = &rules->has_met_cut_text });
		if (!push_frame(thread_cursor, frame))
			return;
		given = filter_terms(&rules->filter, function->rules, &effect);
		terms = &given;
		if (rules->styles.items[event.number].backtrace)
			values = add_callers(thread_cursor, &event, values);
	} else if (!filter_shows(thread_cursor, &event)) {
		return;
	}
	size_t depth = thread_cursor->shown_depth + (event.kind == EVENT_LEAVE);
	if (finish_watch_feed(&thread_cursor->watch, &event, terms, depth,
			      thread_cursor->gate.raw_time))
		rules->finish_time = event.moment.time;
	apply_verdicts(thread_cursor, &event, values, terms);
}

static void count_waits_as_stops(struct thread_cursor *thread_cursor, struct event_queue *queue,
				 size_t first)
{
	for (size_t i = first; i < queue->events.count; i++) {
		struct trace_event *event = &queue->events.items[i];
		uint64_t clock = moment_clock(event->moment, false);
		thread_cursor->waited +=
			thread_cursor->is_waiting ? clock - thread_cursor->last_clock : 0;
		thread_cursor->last_clock = clock;
		event->moment.stopped += thread_cursor->waited;
		if (event->kind != EVENT_NOTE)
			thread_cursor->is_waiting =
				event->kind == EVENT_ENTER &&
				thread_cursor->rules->functions.items[event->number].is_wait;
	}
}

/// Takes what was decoded into `queue`, from `first` on, through the later stages.
static void sift(struct thread_cursor *thread_cursor, struct event_queue *queue, size_t first)
{
	struct cursor_rules *rules = thread_cursor->rules;
	if (rules->options->on_cpu)
		count_waits_as_stops(thread_cursor, queue, first);
	if (rules->filtering && !rules->elaborate)
		apply_filter(thread_cursor, queue, first);
	if (queue == &thread_cursor->ready) {
		thread_cursor->range_depth = rules->filtering ? thread_cursor->shown_depth
							      : thread_cursor->decoder.stack.count;
		if (queue->events.count > first)
			thread_cursor->previous = VEC_LAST(&queue->events).moment;
		return;
	}
	for (size_t i = 0;
	     i < queue->events.count && !thread_cursor->finished && !thread_cursor->has_read_all;
	     i++) {
		const struct trace_event *event = &queue->events.items[i];
		if (rules->elaborate)
			apply_triggers(thread_cursor, *event, event_queue_values(queue, event));
		else
			apply_gate(thread_cursor, event, event_queue_values(queue, event), NULL);
	}

	// The filter may hide all that follows, which is no reason to read it.
	if (!thread_cursor->finished && thread_cursor->decoder.now.time > thread_cursor->to &&
	    gate_oldest(&thread_cursor->gate) > thread_cursor->to &&
	    verdicts_oldest(&thread_cursor->verdicts) > thread_cursor->to)
		leave_range(thread_cursor,
			    (struct moment){ thread_cursor->decoder.now.time,
					     thread_cursor->decoder.now.stopped +
						     thread_cursor->decoder.discount +
						     thread_cursor->waited });
}

static struct event_queue *decoding_queue(struct thread_cursor *thread_cursor)
{
	struct cursor_rules *rules = thread_cursor->rules;
	bool is_inside = (thread_cursor->in_range || !thread_cursor->from) &&
			 (thread_cursor->to == UINT64_MAX ||
			  (thread_cursor->in_range &&
			   decoder_stays_before(&thread_cursor->decoder, thread_cursor->to)));
	if (is_inside && !thread_cursor->gate.min_duration && !rules->elaborate)
		return &thread_cursor->ready;
	event_queue_truncate(&rules->scratch[0], 0);
	return &rules->scratch[0];
}

/// Calls that wait for a verdict are handed on after the last event was read.
static void note_end(struct thread_cursor *thread_cursor, bool has_ended)
{
	thread_cursor->has_read_all |= has_ended;
	thread_cursor->finished |= thread_cursor->has_read_all &&
				   verdicts_oldest(&thread_cursor->verdicts) == UINT64_MAX;
}

bool thread_cursor_advance(struct thread_cursor *thread_cursor)
{
	if (thread_cursor->finished)
		return false;
	discard_taken_events(thread_cursor);
	if (UNLIKELY(thread_cursor->rules->filter.has_late_conditions) &&
	    take_judged(thread_cursor))
		return true;
	if (thread_cursor->has_read_all)
		return thread_cursor->finished = true;
	struct decoder *decoder = &thread_cursor->decoder;
	struct event_queue *queue = decoding_queue(thread_cursor);
	size_t first = queue->events.count;
	bool more = decoder_read(decoder, queue);
	bool ends = !more && (decoder->thread->ended || decoder->reader->horizon == UINT64_MAX);
	if (ends)
		decoder_finish(decoder, queue);
	sift(thread_cursor, queue, first);
	note_end(thread_cursor, ends);
	return more || ends;
}

void thread_cursor_abandon(struct thread_cursor *thread_cursor)
{
	if (thread_cursor->finished || thread_cursor->has_read_all)
		return;
	struct event_queue *queue = decoding_queue(thread_cursor);
	size_t first = queue->events.count;
	decoder_close_down_to(&thread_cursor->decoder, 0, queue);
	sift(thread_cursor, queue, first);
	note_end(thread_cursor, true);
}

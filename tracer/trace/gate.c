#include "trace/gate.h"

void gate_deinit(struct gate *gate)
{
	event_queue_deinit(&gate->held);
}

uint64_t gate_oldest(const struct gate *gate)
{
	return gate->frames ? gate->held.events.items[gate->first].moment.time : UINT64_MAX;
}

static void release_long_calls(struct gate *gate, struct moment now, struct event_queue *out)
{
	uint64_t clock = moment_clock(now, gate->raw_time);
	for (; gate->first < gate->held.events.count; gate->first++) {
		const struct trace_event *event = &gate->held.events.items[gate->first];
		if (event->kind == EVENT_ENTER) {
			if (clock - moment_clock(event->moment, gate->raw_time) <
			    gate->min_duration)
				return;
			gate->frames--;
		}
		event_queue_push(out, *event, event_queue_values(&gate->held, event));
	}
	gate->first = 0;
	event_queue_truncate(&gate->held, 0);
}

static void drop_innermost_call(struct gate *gate, struct event_queue *out)
{
	struct trace_event loss = { .kind = EVENT_NOTE, .how = NOTE_LOST };
	size_t at = gate->held.events.count;
	while (gate->held.events.items[--at].kind != EVENT_ENTER) {
		const struct trace_event *note = &gate->held.events.items[at];
		if (event_is_loss(note)) {
			loss.moment = note->moment;
			loss.number += note->number;
		}
	}
	event_queue_truncate(&gate->held, at);
	gate->frames--;
	if (loss.number)
		event_queue_push(gate->frames ? &gate->held : out, loss, (struct values){ 0 });
}

void gate_feed(struct gate *gate, const struct trace_event *event, struct values values,
	       struct event_queue *out)
{
	release_long_calls(gate, event->moment, out);
	if (event->kind == EVENT_ENTER)
		gate->frames++;
	if (!gate->frames)
		event_queue_push(out, *event, values);
	else if (event->kind == EVENT_LEAVE)
		drop_innermost_call(gate, out);
	else
		event_queue_push(&gate->held, *event, values);
}

/// One thread's events as data, on their way into or out of a trace file.
#pragma once

#include "base/buffer.h"
#include "base/vec.h"
#include "calls/event.h"

#include <string.h>

enum event_kind { EVENT_LEAVE, EVENT_ENTER, EVENT_NOTE };
enum note_kind { NOTE_SIGNAL, NOTE_LOST, NOTE_SAMPLE };

/// A signal's number may have the id of a fault above this many bits.
#define SIGNAL_BITS 8

/// A sample's number is its address in a module, above this many bits of the module's id. It is 0
/// for a place that the trace has no module for.
#define SAMPLE_MODULE_BITS 12

struct trace_event {
	struct moment moment;
	uint64_t number; ///< The function, the signal, how many events were lost, or a sample's
			 ///< place.
	uint32_t values_at, values_size; ///< In the queue that holds the event.
	uint8_t kind;			 ///< enum event_kind
	uint8_t how;			 ///< enum closing, enum opening or enum note_kind
	bool uncounted;			 ///< For the writer: this entry is an event's, and no call.
	uint8_t callers; ///< For the walker: how many function ids follow an entry's values.
};

/// A zeroed one is empty.
struct event_queue {
	VEC(struct trace_event) events;
	struct buffer values;
};

static inline bool event_is_loss(const struct trace_event *event)
{
	return event->kind == EVENT_NOTE && event->how == NOTE_LOST;
}

/// How many calls an entry stands for.
static inline uint32_t entry_calls(const struct trace_event *event, struct values values)
{
	uint32_t calls = event->how == OPEN_CALL && !event->uncounted;
	if (UNLIKELY(event->how == OPEN_SAMPLED) && values.size == sizeof(calls))
		memcpy(&calls, values.bytes, sizeof(calls));
	return calls;
}

/// The clock that durations are measured on.
static inline uint64_t moment_clock(struct moment moment, bool raw_time)
{
	return raw_time ? moment.time : moment.time - moment.stopped;
}

/// Valid until the queue changes.
static inline struct values event_queue_values(const struct event_queue *queue,
					       const struct trace_event *event)
{
	if (LIKELY(!event->values_size))
		return (struct values){ 0 };
	return (struct values){ queue->values.bytes + event->values_at, event->values_size };
}

/// Copies `values`, which must not lie in this queue.
static inline void event_queue_push(struct event_queue *queue, struct trace_event event,
				    struct values values)
{
	event.values_at = (uint32_t)queue->values.size;
	event.values_size = (uint32_t)values.size;
	if (values.size)
		buffer_append(&queue->values, values.bytes, values.size);
	VEC_PUSH(&queue->events, event);
}

/// Keeps the first `count` events.
static inline void event_queue_truncate(struct event_queue *queue, size_t count)
{
	queue->events.count = count;
	queue->values.size =
		count ? VEC_LAST(&queue->events).values_at + VEC_LAST(&queue->events).values_size
		      : 0;
}

static inline void event_queue_deinit(struct event_queue *queue)
{
	VEC_FREE(&queue->events);
	buffer_deinit(&queue->values);
}

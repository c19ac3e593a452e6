#include "output/diff/window.h"

/// At least this much is held ahead, unless the values are too large, and at most twice as much.
enum { EVENTS_AHEAD = 1 << 17, VALUES_AHEAD = 8 << 20 };

void window_deinit(struct window *window)
{
	VEC_FREE(&window->events);
	VEC_FREE(&window->open);
	buffer_deinit(&window->values);
}

void window_open(struct window *window, size_t thread)
{
	walker_choose_thread(window->walker, thread);
	window->thread = window->likeness->readers[window->side]->threads.items[thread];
	window->position = window->first = window->events.count = window->values.size =
		window->open.count = 0;
	window->has_all = false;
}

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return (hash ^ hash >> 29) + 1;
}

static void add_step(struct window *window, const struct step *step)
{
	bool is_entry = step->kind == STEP_ENTER;
	struct values values = is_entry ? step->arguments : step->result;
	uint64_t position = window->first + window->events.count;
	struct window_event event = { .time = step->time,
				      .function = step->frame->function,
				      .name = likeness_name(window->likeness, window->side,
							    step->frame->function),
				      .values_at = (uint32_t)window->values.size,
				      .values_size = values.size & 0xffffff,
				      .how = is_entry ? step->frame->opening : step->closing,
				      .is_entry = is_entry };
	event.own = mix(mix(0, is_entry ? event.name : event.how),
			values.size ? likeness_of_values(window->likeness, window->side, step) : 0);
	if (values.size)
		buffer_append(&window->values, values.bytes, values.size);
	VEC_PUSH(&window->events, event);
	if (is_entry) {
		VEC_PUSH(&window->open, (struct open_hash){ position, event.own });
		return;
	}
	struct open_hash call = window->open.items[--window->open.count];
	call.hash = mix(call.hash, event.own);
	if (call.position >= window->first) {
		window->events.items[call.position - window->first].hash = call.hash;
		window->events.items[call.position - window->first].end = position + 1;
	}
	if (window->open.count)
		VEC_LAST(&window->open).hash = mix(VEC_LAST(&window->open).hash, call.hash);
}

static NOINLINE void fill(struct window *window, size_t taken, size_t values_taken)
{
	if (taken && window->events.items) {
		window->events.count -= taken;
		window->first += taken;
		memmove(window->events.items, window->events.items + taken,
			window->events.count * sizeof(struct window_event));
	}
	if (values_taken) {
		memmove(window->values.bytes, window->values.bytes + values_taken,
			window->values.size -= values_taken);
		VEC_EACH(event, &window->events)
			event->values_at -= (uint32_t)values_taken;
	}
	while (!window->has_all && window->events.count < 2 * EVENTS_AHEAD &&
	       window->values.size < 2 * VALUES_AHEAD) {
		const struct step *step = walker_next(window->walker);
		window->has_all = !step;
		if (step && step->kind <= STEP_LEAVE)
			add_step(window, step);
	}
}

const struct window_event *window_next(struct window *window)
{
	const struct window_event *next = window_at(window, window->position);
	size_t taken = (size_t)(window->position - window->first);
	size_t values_taken = next ? next->values_at : window->values.size;
	if (!window->has_all && (!next || taken > EVENTS_AHEAD || values_taken > VALUES_AHEAD))
		fill(window, taken, values_taken);
	return window_at(window, window->position);
}

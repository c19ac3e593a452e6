/// One thread's next events, some way ahead of where a comparison has got to, with a hash of each
/// call that ends among them.
#pragma once

#include "output/diff/likeness.h"

/// Positions count the thread's events.
struct window_event {
	/// A hash of the function and its arguments, or of the result and how it ended.
	uint64_t own;
	uint64_t hash; ///< Of a whole call, once `end` is known.
	uint64_t end;  ///< The position after a call's last event. 0 if that is beyond the window.
	uint64_t time;
	uint32_t function, name; ///< The latter is from likeness_name().
	uint32_t values_at;
	uint32_t values_size : 24;
	uint32_t how : 7; ///< enum opening or enum closing
	uint32_t is_entry : 1;
};

/// A call whose end has not been read.
struct open_hash {
	uint64_t position, hash;
};

/// Set the first three fields, and zero the rest.
struct window {
	struct likeness *likeness;
	int side;
	struct walker *walker;
	const struct trace_thread *thread;
	uint64_t position, first; ///< Of the next event, and of the first that is held.
	VEC(struct window_event) events;
	struct buffer values;
	VEC(struct open_hash) open;
	bool has_all;
};

void window_deinit(struct window *window);

/// Starts on the thread with this index in the reader.
void window_open(struct window *window, size_t thread);

/// The next event, or NULL at the thread's end. Earlier pointers are no longer valid.
const struct window_event *window_next(struct window *window);

/// NULL if `position` is beyond the window.
static inline const struct window_event *window_at(const struct window *window, uint64_t position)
{
	return position - window->first < window->events.count
		       ? &window->events.items[position - window->first]
		       : NULL;
}

static inline struct values window_values(const struct window *window,
					  const struct window_event *event)
{
	return event->values_size ? (struct values){ window->values.bytes + event->values_at,
						     event->values_size }
				  : (struct values){ 0 };
}

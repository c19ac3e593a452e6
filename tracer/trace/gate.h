/// -t: the one rule for dropping short calls, when recording and when viewing. An entry is held
/// back until its call has lasted long enough. A call that ends sooner vanishes with all that is
/// inside it, except word of lost events.
#pragma once

#include "trace/queue.h"

/// One for each thread. Set the first two fields and zero the rest.
struct gate {
	uint64_t min_duration;
	bool raw_time;
	struct event_queue held;
	size_t first;  ///< Events before this one have been let through. It is an entry.
	size_t frames; ///< How many entries are held.
};

void gate_deinit(struct gate *gate);

/// Takes the thread's next event, and appends to `out` whatever is now known to be shown.
void gate_feed(struct gate *gate, const struct trace_event *event, struct values values,
	       struct event_queue *out);

/// The time of the oldest event that is held, or UINT64_MAX.
uint64_t gate_oldest(const struct gate *gate);

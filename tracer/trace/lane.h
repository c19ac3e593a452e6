/// One thread's way through the walker: decoded, filtered, gated by -t, and cut to -r.
#pragma once

#include "trace/decoder.h"
#include "trace/gate.h"
#include "trace/walker.h"

/// Beside enum filter_mark: left out by -P, -U or --no-libcall, as if it had had no probe.
#define MARK_ABSENT 4

/// What all lanes of a walk share.
struct lane_rules {
	const struct walk_options *options;
	struct filter filter;
	VEC(uint8_t) marks;		   ///< By function.
	VEC(struct function_style) styles; ///< The same.
	bool filtering;			   ///< The filter or the marks may hide something.
	uint64_t from, to;
	struct event_queue scratch[2];
};

struct filtered_frame {
	struct filter_state outer;
	bool shown;
};

struct lane {
	struct event_queue ready; ///< What is shown.
	size_t next;		  ///< The first of those not yet taken.
	bool finished;		  ///< Nothing will be added to `ready`.

	struct lane_rules *rules;
	struct decoder decoder;
	struct filter_state state;
	VEC(struct filtered_frame) filtered;
	struct gate gate;
	struct event_queue before_range; ///< The entries of the frames open before -r begins.
	bool in_range;
	size_t range_depth;
	struct moment previous;
};

void lane_init(struct lane *lane, struct lane_rules *rules, struct reader *reader,
	       struct trace_thread *thread);
void lane_deinit(struct lane *lane);

static inline size_t lane_ready_count(const struct lane *lane)
{
	return lane->ready.events.count - lane->next;
}

/// Reads a little further, which may add nothing to `ready`. False if there is nothing to read,
/// for now or for good. At most one event may be waiting in `ready`.
bool lane_advance(struct lane *lane);

/// Ends the lane where it has got to, closing its frames as unfinished.
void lane_abandon(struct lane *lane);

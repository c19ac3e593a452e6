/// Prices the hits since muting_forget_hits(), and turns off the functions that cost the most.
#pragma once

#include "policy/raising.h"

/// In nanoseconds.
struct muting_terms {
	double allowed; ///< What those hits may cost together.
	double stop_cost;
	double slowness; ///< The engine's.
};

/// What the target loses to one event, with the share of a processor that draining takes.
static inline double muting_packet_cost(bool has_values)
{
	return has_values ? 80 : 40;
}

void muting_forget_hits(struct engine *engine);

/// Adds to `*count` the functions that are muted for the first time. Returns whether what is left
/// costs no more than is allowed, which it may if very many functions run once or twice.
bool muting_shed(struct engine *engine, const struct muting_terms *terms, struct raising *raising,
		 uint64_t *count);

/// Names in the trace the functions that have reached --limit-calls. Returns how many.
uint64_t muting_tell_of_call_limits(struct engine *engine);

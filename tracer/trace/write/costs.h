/// Learns from samples of the pc how much of each stretch between two events was the tracer's, and
/// how much belonged to functions that have no frames. docs/times.md explains the method.
#pragma once

#include "base/vec.h"
#include "trace/probe_cost.h"

/// In nanoseconds. A zeroed one leaves all times as they are.
struct cost_options {
	uint64_t sample_period; ///< 0 if no samples are taken.
	uint64_t sample_cost;	///< What taking one adds.
	uint64_t probe_cost;	///< Calibrated. 0 if every event is a stop.
	bool has_stops;		///< Time stopped is the tracer's, and is known only roughly.
	bool has_hidden_probes; ///< Some hits give no event.
	/// The probes' costs go into each event's time stopped, and are not left to the reader.
	bool applies_at_once;
};

/// Where a sample found a thread.
struct sample {
	bool is_ours;	   ///< In the tracer's code.
	uint32_t function; ///< Or in this function, whose calls get no frames. Else 0.
	bool is_in_kernel; ///< On that function's behalf. It says nothing of what probes cost.
};

/// Time that samples have shown to be a function's.
struct sampled_time {
	uint32_t function;
	uint64_t length;
};

/// The heads of some stretches: the part of each up to a few dozen microseconds.
struct stretch_tally {
	uint64_t time, count;
};

struct kind_of_stretch;

/// A trace's. Set `options`, zero the rest, and add function 0.
struct costs {
	struct cost_options options;
	VEC(struct stretch_tally) tallies; ///< By kind.
	VEC(struct kind_of_stretch) kinds;
	uint64_t count, ours; ///< Of all heads, and the samples in them that were the tracer's.

	// Among the stretches that hold a stop.
	uint32_t shortest_kind;
	uint32_t trust_left; ///< In stops, until a kind that still comes takes its place.
};

/// A thread's present stretch. Set `began`, and zero the rest.
struct stretch {
	uint32_t kind;
	uint32_t samples, faults; ///< So far. The page faults are those of probes.
	uint64_t began;		  ///< On the clock that leaves stops out.
	uint64_t skipped;	  ///< Events in it that were not given one by one.
	uint64_t owed; ///< The tracer's time that has yet to be taken off a long stretch.
	uint64_t ours; ///< Samples of the tracer's code in the heads of all its stretches.
	uint64_t owed_by_skipped; ///< The same, for stretches with such events.
	bool has_skipped;	  ///< Any stretch has had them since the last sample.
	uint64_t stop_rest;	  ///< The same, for stretches that hold a stop.
};

void costs_add_function(struct costs *costs, bool is_library_call);
void costs_deinit(struct costs *costs);

/// `clock` is when it was taken, and `innermost` the function whose frame the thread was in.
void costs_sample(struct costs *costs, struct stretch *stretch, uint64_t clock, uint32_t innermost,
		  struct sample sample);

/// Ends the stretch at `clock`. `stop` is for how long the thread was stopped in it. Returns how
/// much more of it is to count as stopped, which may exceed its length.
uint64_t costs_end_stretch(struct costs *costs, struct stretch *stretch, uint64_t clock,
			   uint64_t stop);

/// For a quick path: as costs_end_stretch() for `weight` short stretches with no stop or sample.
static inline void costs_tally(struct costs *costs, uint32_t kind, uint64_t length, uint64_t weight)
{
	costs->tallies.items[kind].time += length * weight;
	costs->tallies.items[kind].count += weight;
	costs->count += weight;
}

/// About how much the reader will take off a thread that has had so many events.
uint64_t costs_left_to_reader(const struct costs *costs, const struct stretch *stretch,
			      uint64_t events);

/// Takes up to `most` of the time that is due to some function in the frames of `innermost`. False
/// if none is.
bool costs_take_sampled(struct costs *costs, uint32_t innermost, uint64_t most,
			struct sampled_time *out);

/// Finds the next kind from `*kind` on whose cost the reader should now be told. With `is_last`,
/// any change is worth that.
bool costs_next_news(struct costs *costs, uint32_t *kind, bool is_last, struct probe_cost *out);

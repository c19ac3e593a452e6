#include "trace/write/costs.h"

#include <string.h>

enum {
	/// A first guess counts for as much as this many samples.
	GUESS_WEIGHT = 4,
	/// Timestamps are coarse, so a stretch may seem shorter than its probes. It keeps this many
	/// 256ths unless samples say otherwise.
	LEAST_KEPT = 24,
	MOST_DEBTS = 16,
	MOST_OWED_SAMPLES = 8,
	LONGEST_FAULT = 15 * NS_PER_US,
};

struct kind_of_stretch {
	uint32_t ours, programs; ///< Samples in the heads.
	uint32_t told;		 ///< Their sum when the reader was last told, plus one.
	uint32_t stops;		 ///< How many `at_stops` is the mean of.
	double at_stops;	 ///< The length of the latest that held a stop.
	bool is_library_call;
	bool holds_counts;	///< A sample in a head has fallen in a function with no frames.
	struct probe_cost cost; ///< As of its last sample.
	VEC(struct sampled_time) debts; ///< After an entry, those of all that function's frames.
};

void costs_add_function(struct costs *costs, bool is_library_call)
{
	for (int follows_entry = 0; follows_entry <= 1; follows_entry++) {
		VEC_PUSH(&costs->tallies, (struct stretch_tally){ 0 });
		VEC_PUSH(&costs->kinds,
			 (struct kind_of_stretch){ .is_library_call =
							   is_library_call && follows_entry });
	}
}

void costs_deinit(struct costs *costs)
{
	VEC_EACH(kind, &costs->kinds)
		VEC_FREE(&kind->debts);
	VEC_FREE(&costs->kinds);
	VEC_FREE(&costs->tallies);
}

static uint64_t head_length(const struct costs *costs)
{
	return MAX(50 * NS_PER_US, 6 * costs->options.sample_cost);
}

/// What a probe costs, over all kinds.
static double usual_cost(const struct costs *costs)
{
	const struct cost_options *options = &costs->options;
	double guess = (double)options->probe_cost, period = (double)options->sample_period;
	if (!options->sample_period || !options->probe_cost)
		return guess;
	double cost = ((double)costs->ours + GUESS_WEIGHT) * period /
		      ((double)costs->count + GUESS_WEIGHT * period / guess);
	// Where hidden hits are many, that says little about a stretch with none.
	return options->has_hidden_probes ? MIN(cost, 2 * guess) : cost;
}

static struct probe_cost fixed_cost(double cost)
{
	return (struct probe_cost){ COST_UNIT - LEAST_KEPT, (uint32_t)(cost * COST_UNIT) };
}

static struct probe_cost fit(const struct costs *costs, uint32_t index)
{
	const struct kind_of_stretch *kind = &costs->kinds.items[index];
	struct stretch_tally tally = costs->tallies.items[index];
	if (!index || !tally.time)
		return fixed_cost(usual_cost(costs));
	double mean = (double)tally.time / (double)tally.count;
	double guess = MIN(usual_cost(costs) / mean, 1 - (double)LEAST_KEPT / COST_UNIT);
	// The kernel's time is not among these samples. Where it is a fair part, the clock says how
	// much.
	double expected = (double)tally.time / (double)costs->options.sample_period;
	double samples = kind->ours + kind->programs;
	samples = samples < 0.7 * expected ? expected : samples;
	double share = (kind->ours + GUESS_WEIGHT * guess) / (samples + GUESS_WEIGHT);
	// The longer such a stretch is, the more probes it holds.
	if (kind->holds_counts)
		return (struct probe_cost){ (uint32_t)(share * COST_UNIT + 0.5),
					    (uint32_t)(share * (double)head_length(costs) *
						       COST_UNIT) };
	// A constant suits stretches that are well above it. Off the others it would take too
	// little, since none can lose more than its length.
	return share < 0.5 ? fixed_cost(share * mean)
			   : (struct probe_cost){ (uint32_t)(share * COST_UNIT + 0.5),
						  (uint32_t)(4 * share * mean * COST_UNIT) };
}

static void add_debt(struct kind_of_stretch *kind, struct sampled_time debt)
{
	VEC_EACH(known, &kind->debts) {
		if (known->function == debt.function) {
			known->length += debt.length;
			return;
		}
	}
	// The oldest stays with the caller.
	if (kind->debts.count == MOST_DEBTS)
		memmove(kind->debts.items, kind->debts.items + 1,
			--kind->debts.count * sizeof(debt));
	VEC_PUSH(&kind->debts, debt);
}

void costs_sample(struct costs *costs, struct stretch *stretch, uint64_t clock, uint32_t innermost,
		  struct sample sample)
{
	const struct cost_options *options = &costs->options;
	struct kind_of_stretch *kind = &costs->kinds.items[stretch->kind];
	uint64_t worth = options->sample_period - options->sample_cost;
	stretch->samples++;
	stretch->owed += options->sample_cost;
	if (sample.function)
		add_debt(&costs->kinds.items[stretch_kind(innermost, true)],
			 (struct sampled_time){ sample.function, worth });
	if (sample.is_in_kernel)
		return;
	bool is_among_skipped = stretch->has_skipped;
	stretch->has_skipped = false;
	if (clock >= stretch->began + head_length(costs)) {
		// With no hidden hits, this is the probe that ends the stretch.
		stretch->owed += sample.is_ours && options->has_hidden_probes ? worth : 0;
		return;
	}
	// The events around a sample are given one by one, so it stands for those that were not.
	if (sample.is_ours && is_among_skipped)
		stretch->owed_by_skipped =
			MIN(stretch->owed_by_skipped + worth, MOST_OWED_SAMPLES * worth);
	kind->holds_counts |= sample.function && options->has_hidden_probes;
	kind->ours += sample.is_ours;
	kind->programs += !sample.is_ours;
	costs->ours += sample.is_ours;
	stretch->ours += sample.is_ours;
	kind->cost = fit(costs, stretch->kind);
}

/// The ways into the kernel and out of it vary, and only their least has counted as stopped. The
/// rest shows in the kind of stretch that is shortest on average, since that does next to nothing.
static uint64_t rest_of_stop(struct costs *costs, struct stretch *stretch, uint64_t length,
			     uint64_t stop)
{
	enum { SMOOTHING = 64, PATIENCE = 1024, MOST_CARRIED = 16 };
	struct kind_of_stretch *kind = &costs->kinds.items[stretch->kind];
	kind->stops += kind->stops < SMOOTHING;
	kind->at_stops += ((double)MIN(length, stop) - kind->at_stops) / kind->stops;
	if (kind->stops == SMOOTHING && !kind->is_library_call &&
	    (stretch->kind == costs->shortest_kind || !costs->trust_left ||
	     kind->at_stops < costs->kinds.items[costs->shortest_kind].at_stops)) {
		costs->shortest_kind = stretch->kind;
		costs->trust_left = PATIENCE;
	}
	costs->trust_left -= costs->trust_left > 0;
	// In a program whose every stretch does real work, the error stays small.
	uint64_t cost = MIN((uint64_t)costs->kinds.items[costs->shortest_kind].at_stops, stop / 8);
	cost = costs->shortest_kind ? cost : 0;
	uint64_t due = stretch->stop_rest + cost, taken = MIN(due, length);
	stretch->stop_rest = MIN(due - taken, MOST_CARRIED * cost);
	return taken;
}

static uint64_t cost_of_skipped(const struct cost_options *options, struct stretch *stretch,
				uint64_t length)
{
	enum { MOST_TIMES_CALIBRATED = 8 };
	uint64_t calibrated = stretch->skipped * options->probe_cost;
	if (!options->sample_period)
		return calibrated;
	uint64_t taken =
		MIN(MIN(stretch->owed_by_skipped, length), MOST_TIMES_CALIBRATED * calibrated);
	stretch->owed_by_skipped -= taken;
	stretch->has_skipped = true;
	return taken;
}

uint64_t costs_end_stretch(struct costs *costs, struct stretch *stretch, uint64_t clock,
			   uint64_t stop)
{
	const struct cost_options *options = &costs->options;
	const struct kind_of_stretch *kind = &costs->kinds.items[stretch->kind];
	const struct stretch_tally *tally = &costs->tallies.items[stretch->kind];
	uint64_t length = clock - MIN(clock, stretch->began), taken = stretch->owed;
	uint64_t interrupts = MIN(length, stretch->samples * options->sample_cost);
	// A sample takes longer amid real work than when it was calibrated. That, and a page fault,
	// shows as more than the usual length.
	uint64_t usual = tally->count && !stretch->skipped ? tally->time / tally->count : length;
	uint64_t unseen =
		(stretch->samples == 1 && usual < options->sample_cost ? 2 * options->sample_cost
								       : 0) +
		stretch->faults * LONGEST_FAULT;
	length -= interrupts;
	unseen = MIN(unseen, length - MIN(length, usual));
	length -= unseen;
	taken += unseen;
	if (!stretch->skipped)
		costs_tally(costs, stretch->kind, MIN(length, head_length(costs)), 1);
	if (stop && options->has_stops)
		taken += rest_of_stop(costs, stretch, length, stop);
	if (stretch->skipped)
		taken += cost_of_skipped(options, stretch, length - MIN(length, stretch->owed));
	else if (options->applies_at_once && options->probe_cost)
		taken += probe_cost_of(kind->ours || kind->programs ? kind->cost : fit(costs, 0),
				       length, clock);
	stretch->began = clock;
	stretch->owed = stretch->skipped = stretch->samples = stretch->faults = 0;
	return taken;
}

uint64_t costs_left_to_reader(const struct costs *costs, const struct stretch *stretch,
			      uint64_t events)
{
	const struct cost_options *options = &costs->options;
	if (options->applies_at_once)
		return 0;
	return options->sample_period
		       ? stretch->ours * (options->sample_period - options->sample_cost)
		       : events * options->probe_cost;
}

bool costs_take_sampled(struct costs *costs, uint32_t innermost, uint64_t most,
			struct sampled_time *out)
{
	__auto_type debts = &costs->kinds.items[stretch_kind(innermost, true)].debts;
	if (!debts->count || !most)
		return false;
	*out = debts->items[0];
	out->length = MIN(out->length, most);
	if (!(debts->items[0].length -= out->length))
		memmove(debts->items, debts->items + 1, --debts->count * sizeof(*out));
	return true;
}

bool costs_next_news(struct costs *costs, uint32_t *kind, bool is_last, struct probe_cost *out)
{
	if (costs->options.applies_at_once || !costs->options.probe_cost)
		return false;
	for (; *kind < costs->kinds.count; ++*kind) {
		struct kind_of_stretch *known = &costs->kinds.items[*kind];
		uint32_t samples = *kind ? known->ours + known->programs : (uint32_t)costs->ours;
		// Telling at each growth by a half keeps the records few.
		if ((samples || !*kind) && (is_last || samples >= known->told + known->told / 2)) {
			known->told = samples + 1;
			*out = fit(costs, *kind);
			return true;
		}
	}
	return false;
}

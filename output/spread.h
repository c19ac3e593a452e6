/// Statistics of a stream of durations, in bounded memory.
#pragma once

#include "base/vec.h"

/// Quantiles are exact up to this many values, and within 0.4% beyond.
#define SPREAD_EXACT_COUNT 1024

/// A zeroed one is empty.
struct spread {
	uint64_t count, sum, min, max;
	uint64_t origin; ///< The first value. Squares are taken from here, to keep their precision.
	double squares;
	VEC(uint64_t) values; ///< While there are few.
	uint64_t **histogram; ///< Afterwards: a page of buckets for each power of two.
};

void spread_deinit(struct spread *spread);

/// `quantiles` must be the same for every value.
void spread_add(struct spread *spread, uint64_t value, bool quantiles);

/// Adds the values of `part`. Both must have quantiles.
void spread_merge(struct spread *spread, const struct spread *part);

/// All of these give 0 for an empty spread.
uint64_t spread_mean(const struct spread *spread);
uint64_t spread_deviation(const struct spread *spread);

/// The least value that `percent` of the values do not exceed.
uint64_t spread_quantile(struct spread *spread, unsigned percent);

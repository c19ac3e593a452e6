/// The slow view's pass over the whole trace, which takes only durations.
#pragma once

#include "output/slow.h"

enum { SLOW_MOST_TYPICAL = 4 };

/// Fills in the study but for its calls' texts. Puts some calls of about the median length in
/// `typical`, and counts them.
size_t slow_survey(struct slow_study *study, struct walker *walker,
		   struct slow_call typical[SLOW_MOST_TYPICAL]);

/// The least duration in that bucket of the histogram.
uint64_t slow_bucket_start(size_t bucket);

/// replay --diff: where two runs' calls part. It streams, so its memory is bounded.
#pragma once

#include "output/line.h"

/// The mode that the walkers must be made with. They should show no events.
#define DIFF_WALK WALK_BY_THREAD

struct diff_trace {
	const struct reader *reader;
	struct walker *walker;
};

/// Prints at most `limit` differences. Returns whether there are any.
bool diff_print(const struct diff_trace traces[2], const struct line_style *style, uint64_t limit,
		struct sink *sink);

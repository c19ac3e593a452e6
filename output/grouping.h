/// report --by: parts each function's calls by a recorded value, by their caller or by their
/// thread.
#pragma once

#include "output/summary.h"
#include "trace/path.h"

/// Walks the trace into the summary's groups. Functions that lack the value have none. Returns
/// whether any function has it.
bool grouping_collect(struct summary *summary, struct walker *walker, const struct path *by);

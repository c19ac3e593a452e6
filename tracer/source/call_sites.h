/// record --callsite. A function has an id in the trace for each place that it is called from, so a
/// call's site takes no room of its own.
#pragma once

#include "source/callees.h"

/// The id for the calls of `function` that return to `address`. It must have been introduced.
uint32_t call_sites_id(struct callees *callees, const struct probes *probes,
		       struct function *function, uint64_t address);

/// The site of the instruction at `address`, or 0.
uint32_t call_sites_at(struct callees *callees, const struct probes *probes, uint64_t address);

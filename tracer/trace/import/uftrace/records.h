/// Reads one thread's records into the trace, and finds its way back to them after damage.
#pragma once

#include "trace/import/uftrace/timeline.h"

/// A forked child must come after its parent. Returns the time of the thread's end.
uint64_t recorded_task_convert(struct conversion *conversion, struct recorded_task *task);

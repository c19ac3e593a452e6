/// The drain's quick way through the common records: shown calls straight from the top frame, and
/// their returns. The matcher's and the writer's state stay in registers meanwhile.
#pragma once

#include "engine/engine.h"

/// Takes such records, none later than `until`, while they come in a row. Returns how many, which
/// is at most LONGEST_RUN. The thread must have an `out` and no retries, and nothing may be muting.
uint32_t sprint_through_ring(struct thread *thread, const struct cycle_clock *clock,
			     uint64_t until);

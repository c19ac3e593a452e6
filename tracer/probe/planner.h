/// Chooses how a breakpoint becomes a jump. Every choice is safe whatever the analysis missed,
/// since a thread that arrives inside a patch traps; a good choice only makes that rare.
#pragma once

#include "probe/probes.h"

/// Tries once for each site. It stays a breakpoint if there is no room for a jump.
void planner_promote(struct probes *probes, struct site *site);

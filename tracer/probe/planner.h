/// Chooses how a breakpoint becomes a jump. Every choice is safe whatever the analysis missed,
/// since a thread that arrives inside a patch traps; a good choice only makes that rare.
#pragma once

#include "probe/probes.h"

/// Tries at a site's first hit. If there is no room for a jump it stays a breakpoint, and if it
/// then grows hot it may take the room of a function that has never run.
void planner_promote(struct probes *probes, struct site *site);

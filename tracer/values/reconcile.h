/// Chooses between where the calling convention puts a function's values and where DWARF says
/// they are. A value that neither vouches for is left unknown.
#pragma once

#include "arch/convention.h"
#include "symbols/prototype.h"

void reconcile_placement(const struct convention *convention,
			 const struct described_function *function, struct call_placement *out);

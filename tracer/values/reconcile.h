/// Holds the calling convention against the evidence: DWARF's locations, and the function's code.
/// Where a prototype can be read in several ways, a value is placed only if those that the evidence
/// allows agree, or if the evidence shows its place.
#pragma once

#include "arch/convention.h"
#include "symbols/prototype.h"

void reconcile_placement(const struct convention *convention, struct image *image,
			 const struct described_function *function, struct call_placement *out);

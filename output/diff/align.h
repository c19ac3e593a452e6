/// Finds where two threads' calls are alike again, among the calls of their present frames.
#pragma once

#include "output/diff/window.h"

/// How many of each side's next calls have no partner. With none, the next two are partners, though
/// they may differ in their values or inside.
struct alignment {
	size_t alone[2];
};

/// At least one side must be at an entry.
struct alignment align_calls(const struct window windows[2]);

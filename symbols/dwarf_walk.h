/// Finding the subprograms that have code, in DWARF that may be damaged.
#pragma once

#include "symbols/image_private.h"

/// Steps through the compilation units. Start with a zeroed struct.
struct unit_walk {
	Dwarf_CU *unit;
	Dwarf_Die die; ///< Under split DWARF, the skeleton.
};

bool dwarf_walk_next_unit(struct image *image, struct unit_walk *walk);

typedef void (*subprogram_visitor)(void *context, Dwarf_Die *subprogram, struct range entry_part);

/// Calls `visit` for each subprogram under `unit` that has code in the image. `entry_part` is the
/// piece of its code that starts at its entry.
void dwarf_walk_subprograms(struct image *image, Dwarf_Die *unit, subprogram_visitor visit,
			    void *context);

/// These look through abstract origins and specifications too.
const char *die_text(Dwarf_Die *die, unsigned attribute);
bool die_flag(Dwarf_Die *die, unsigned attribute);

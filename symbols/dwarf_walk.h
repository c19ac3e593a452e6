/// Finding the subprograms that have code, in DWARF that may be damaged.
#pragma once

#include "symbols/image_private.h"

/// Steps through the compilation units. Start with a zeroed struct.
struct unit_walk {
	bool with_partial; ///< Also the units that dwz made of what others share.
	Dwarf_CU *unit;
	Dwarf_Die die; ///< Under split DWARF, the skeleton.
};

bool dwarf_walk_next_unit(struct image *image, struct unit_walk *walk);

/// The unit that has the children: `unit` itself, or for a skeleton the one in its .dwo file.
Dwarf_Die dwarf_unit_contents(struct image *image, Dwarf_Die *unit);

typedef void (*subprogram_visitor)(void *context, Dwarf_Die *subprogram, struct range entry_part);

/// Calls `visit` for each subprogram under `unit` that has code in the image. `entry_part` is the
/// piece of its code that starts at its entry.
void dwarf_walk_subprograms(struct image *image, Dwarf_Die *unit, subprogram_visitor visit,
			    void *context);

/// The same with those whose code the linker has dropped. Their `entry_part` is zero.
void dwarf_walk_definitions(struct image *image, Dwarf_Die *unit, subprogram_visitor visit,
			    void *context);

/// Its mangled name, or else its plain one, or NULL.
const char *die_symbol(Dwarf_Die *die);

/// These look through abstract origins and specifications too, and set `*out` only on success.
const char *die_text(Dwarf_Die *die, unsigned attribute);
bool die_flag(Dwarf_Die *die, unsigned attribute);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out);

/// A signed constant is widened with its sign, and any other with zeros.
bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *out);

bool die_is_reference(Dwarf_Die *type);

bool die_first_child(Dwarf_Die *parent, Dwarf_Die *out);

/// The first that has this tag.
bool die_find_child(Dwarf_Die *parent, int tag, Dwarf_Die *out);

/// Moves to the next sibling. It never goes back, whatever a damaged DW_AT_sibling says.
bool die_next(Dwarf_Die *die);

#define DIE_EACH_CHILD(child, parent)                                                              \
	for (Dwarf_Die child, *more_ = die_first_child(parent, &(child)) ? &(child) : NULL; more_; \
	     more_ = die_next(&(child)) ? more_ : NULL)

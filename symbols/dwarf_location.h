/// Where DWARF puts a parameter at its function's first instruction, or in a running frame.
#pragma once

#include "symbols/dwarf_walk.h"
#include "symbols/frame_parameters.h"

struct entry_location {
	struct placement placement; ///< Unknown unless it is simple enough to capture.
	bool is_from_list;	    ///< Given for a range of addresses, not for the whole function.
	uint64_t located_bytes;	    ///< A bit for each byte that has a location anywhere.
	uint64_t bytes_at_entry;    ///< Those that have one there, and are no constants.
};

struct frame_slot dwarf_frame_slot(Dwarf_Die *function, Dwarf_Die *parameter);

/// Whether scalar parameters lie in slots throughout its unit, which shows that to be unoptimised.
bool dwarf_unit_keeps_slots(struct image *image, Dwarf_Die *function);

/// `size` is that of the parameter as it is passed.
struct entry_location dwarf_entry_location(Dwarf_Die *function, uint64_t entry,
					   Dwarf_Die *parameter, uint32_t size);

/// As a place in image_frame_parameters(). A location for the whole function counts only with
/// `has_slots`.
struct placement dwarf_location_in_frame(Dwarf_Die *function, Dwarf_Die *parameter, uint32_t size,
					 const struct frame_state *state, bool has_slots);

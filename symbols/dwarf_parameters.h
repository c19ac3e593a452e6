/// The parameters that DWARF lists for a function, or for an inlined copy of one.
#pragma once

#include "symbols/dwarf_walk.h"
#include "trace/signature.h"

/// A function's formal parameters, with packs opened.
struct parameter_list {
	Dwarf_Die dies[SIGNATURE_MAX_PARAMETERS];
	size_t count;
	bool is_variadic, is_cut;
};

/// What `die` is an instance of, or else `die` itself.
Dwarf_Die die_first_origin(Dwarf_Die die);

/// The parameters in the order of the source. A clone lists them in its own order, and may leave
/// some out; those are taken from its origin, where they have no location.
struct parameter_list die_source_parameters(Dwarf_Die *function);

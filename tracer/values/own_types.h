/// A function's own parameters and result, from DWARF or from the table of the C library's.
#pragma once

#include "values/recipe.h"

/// NULL if they are not known. Otherwise the caller owns the result. `types` is set only from
/// DWARF.
struct signature *own_types(const struct convention *convention,
			    const struct recipe_subject *subject, struct call_placement *placement,
			    struct source_types *types);

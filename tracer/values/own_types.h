/// A function's own parameters and result, from DWARF or from the table of the C library's.
#pragma once

#include "values/recipe.h"

/// NULL if they are not known. Otherwise the caller owns the result. `types` is set only from
/// DWARF.
struct signature *own_types(const struct convention *convention,
			    const struct recipe_subject *subject, struct call_placement *placement,
			    struct source_types *types);

// For a function that an interpreter runs. These are in interpreted.c.

/// The caller owns the result.
struct signature *interpreted_types(const struct interpreted_function *function,
				    struct call_placement *placement);

/// As reading_for_path(), for a scope with such types.
MUST_USE struct error *interpreted_reading(const struct reading_scope *scope,
					   const struct path *path, enum value_side side,
					   uint32_t *type, reading *out);

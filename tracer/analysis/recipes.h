/// Which values of the inventory's functions are captured.
#pragma once

#include "analysis/inventory.h"
#include "values/recipe.h"

/// A function, in one process.
struct function_at_home {
	const struct function *function;
	struct objfile *code; ///< Its own file, or for a library call the callee's. May be NULL.
	uint64_t bias;	      ///< Of `code`.
	const struct loaded_file *files;
	size_t file_count;
};

/// NULL if it has no values. The inventory must have rules for them.
struct recipe *recipes_make(struct inventory *inventory, const struct function_at_home *home);

/// Whether the options have a path or a condition, which may name what does not exist.
bool recipes_need_check(const struct inventory *inventory);

/// Tries each on the functions that it is for, among the files so far. Fails if one serves none of
/// them.
MUST_USE struct error *recipes_check(struct inventory *inventory);

/// Which line an instruction belongs to, and which inlined functions are around it.
#pragma once

#include "symbols/demangle.h"
#include "symbols/image.h"

enum { MOST_INLINED = 32 };

struct inlined_call {
	const char *symbol;
	uint64_t instance; ///< Tells this copy from the file's others.
	struct source_line from;
};

struct code_place {
	const struct symbol *function; ///< NULL if it is in none.
	uint64_t entry;		       ///< Of that, or of the function that it is a part of.
	struct source_line line;       ///< With no file if that is not known.
	size_t count;
	struct inlined_call inlined[MOST_INLINED]; ///< Outermost first.
};

void image_place_at(struct image *image, uint64_t address, struct code_place *out);

/// The name of the function, at `level` 0, or of the Nth that is inlined there. NULL if the place
/// is in none. The caller frees it.
char *code_place_name(const struct code_place *place, size_t level, enum demangle_style style);

/// Calls `visit` with the symbol of each function into which one called `name` has been inlined. It
/// reads all of the DWARF.
void image_each_inliner(struct image *image, const char *name,
			void (*visit)(void *context, const char *symbol), void *context);

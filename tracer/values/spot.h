/// Where a path has got to: what reading.c, which takes its steps, shares with roots.c, which finds
/// where it starts.
#pragma once

#include "values/reading.h"

enum spot_kind {
	AT_PLACE,  ///< `offset` bytes into a value that lies in registers or on the stack.
	IN_MEMORY, ///< `offset` bytes after the address in `variable`.
	COMPUTED,  ///< It is the word in `variable`.
};

struct spot {
	enum spot_kind kind;
	struct placement place;
	enum reading_origin origin;
	uint16_t key, variable;
	int64_t offset;
	uint8_t skipped, bit_size; ///< Of a bit-field.
	struct source_type type;
	uint32_t plain; ///< Its type in the signature, if it has one there already.
};

/// Gives the place of the path's root, which may be indirect, and how many of the path's steps that
/// has taken.
MUST_USE struct error *root_find(const struct reading_scope *scope, const struct path *path,
				 struct spot *out, size_t *steps);

/// Appends to an error's message that `names`, which each end in NUL, are what there is.
void names_suggest(const char *wanted, const struct buffer *names, const char *what,
		   struct buffer *message);

/// A file's instructions, read as moves.
#pragma once

#include "arch/convention.h"
#include "arch/moves.h"
#include "symbols/image.h"

struct code_reader {
	const struct convention *convention;
	struct image *image;
	struct move_reader *moves; ///< NULL if the architecture has none.
};

static inline struct code_reader code_reader_open(const struct convention *convention,
						  struct image *image)
{
	return (struct code_reader){ convention, image,
				     convention->moves ? convention->moves->open() : NULL };
}

static inline void code_reader_cleanup(struct code_reader *reader)
{
	if (reader->moves)
		reader->convention->moves->close(reader->moves);
}

/// The call that -pg adds is read as doing nothing, since its callee keeps every argument.
bool code_read(const struct code_reader *reader, uint64_t address, struct moves *out);

/// Whether the instruction is a call, or a jump out of `function`.
static inline bool code_leaves(const struct moves *moves, struct range function)
{
	return moves->flow == GOES_TO_CALLEE ||
	       (moves->flow == GOES_ELSEWHERE && !range_has(function, moves->target));
}

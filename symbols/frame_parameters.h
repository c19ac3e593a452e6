/// The parameters of a function that is running, as far as DWARF says where they are by now.
#pragma once

#include "symbols/frame.h"
#include "trace/placement.h"

/// A frame, and what its locations count from.
struct frame_state {
	const struct machine_frame *frame; ///< With only the registers that have survived.
	uint64_t address; ///< In the file: of its next instruction, or within its call.
	uint64_t bias;
	uint64_t sp, cfa; ///< Its stack pointer, and its caller's or 0.
};

/// `level` is 0 for the function itself, and N for the Nth inlined one of image_place_at(). Each
/// place is made of constants and of variables at the target's addresses. NULL if DWARF does not
/// describe the function. Otherwise the caller owns the result.
struct signature *image_frame_parameters(struct image *image, const struct frame_state *state,
					 size_t level, struct placement *places);

/// One step of unwinding, shared by the readers of each kind of rule.
#pragma once

#include "symbols/frame.h"
#include "symbols/image_private.h"

struct unwinding {
	struct image *image;
	const struct frame_source *source;
	const struct machine_frame *frame;
	uint64_t address; ///< In the file: of the frame's next instruction, or within its call.
	struct machine_frame caller; ///< Starts as a copy of `frame`.
	bool is_lost;		     ///< Set by the reads below, which then give 0.
};

uint64_t unwinding_register(struct unwinding *unwinding, uint64_t number);
uint64_t unwinding_read(struct unwinding *unwinding, uint64_t address, size_t size);
void unwinding_set(struct unwinding *unwinding, unsigned number, uint64_t value);

/// Evaluates a DWARF expression, with `*first` on its stack unless that is NULL.
uint64_t unwinding_evaluate(struct unwinding *unwinding, struct cursor code, const uint64_t *first);

enum frame_step go_step(struct unwinding *unwinding);
enum frame_step exidx_step(struct unwinding *unwinding);

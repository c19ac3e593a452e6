/// The frames on a stopped thread's stack. Where there are no unwind tables, the code itself says
/// how large a frame is.
#pragma once

#include "probe/probes.h"

struct unwound_frame {
	uint64_t pc, sp;
	bool interrupted; ///< `pc` is the next instruction to run, rather than a return address.
};

struct unwound_stack {
	VEC(struct unwound_frame) frames; ///< Innermost first.
};

struct backtracer;

/// Caches the target's memory, so it is good only while every thread stays stopped.
struct backtracer *backtracer_new(const struct probes *probes);
void backtracer_free(struct backtracer *backtracer);
DEFINE_SCOPED(backtracer, backtracer_free)

/// The caller frees `out->frames`.
void backtracer_walk(struct backtracer *backtracer, const struct regs *regs, size_t most,
		     struct unwound_stack *out);

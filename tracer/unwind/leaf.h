/// The caller of a function that keeps its return address in the link register, for a thread whose
/// registers cannot be read.
#pragma once

#include "unwind/backtrace.h"

/// What the link register holds in `frame`, or 0 unless just one place fits the stack.
uint64_t leaf_return_address(const struct probes *probes, struct backtracer *backtracer,
			     const struct machine_frame *frame);

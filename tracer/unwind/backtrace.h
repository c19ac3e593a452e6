/// The frames on a stopped thread's stack. Where there are no unwind tables, the code itself says
/// how large a frame is.
#pragma once

#include "patch/probes.h"
#include "symbols/frame.h"
#include "target/unwind.h"

struct backtracer;

/// Caches the target's memory, so it is good only while every thread stays stopped.
struct backtracer *backtracer_new(const struct probes *probes);
void backtracer_free(struct backtracer *backtracer);
DEFINE_SCOPED(backtracer, backtracer_free)

/// Reads that memory now, so that it is seen as it is even after the threads have run on.
void backtracer_copy(struct backtracer *backtracer, struct range range);

/// Reads through the cache, and returns how many bytes came before a fault.
size_t backtracer_read(void *backtracer, void *to, uint64_t from, size_t size);

struct machine_frame backtrace_first_frame(const struct arch *arch, const struct regs *regs);

/// Makes `*frame` its caller's. False if none is found.
bool backtracer_step(struct backtracer *backtracer, struct machine_frame *frame);

/// The caller frees `out->frames`.
void backtracer_walk(struct backtracer *backtracer, const struct regs *regs, size_t most,
		     struct unwound_stack *out);

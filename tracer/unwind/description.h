/// Gives unwound frames their names, lines and arguments.
#pragma once

#include "symbols/frame.h"
#include "trace/stack_survey.h"
#include "unwind/backtrace.h"

/// Adds `count` frames to `thread`, each after the inlined functions that it is in, and adds what
/// their arguments point at to its process. Memory is read through `backtracer`.
void description_of_frames(const struct probes *probes, struct backtracer *backtracer,
			   const struct machine_frame *frames, size_t count,
			   struct stack_thread *thread);

/// `cache`, `table+40` or the address in hex. The caller frees it.
char *description_of_address(const struct probes *probes, uint64_t address);

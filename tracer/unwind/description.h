/// Gives unwound frames their names, lines and arguments.
#pragma once

#include "symbols/frame.h"
#include "trace/stack_survey.h"
#include "unwind/backtrace.h"
#include "values/interpreted.h"

/// A frame of an interpreter's, which lies in the native frame that holds `anchor`.
struct inner_frame {
	uint64_t anchor, slots;
	const struct interpreted_function *function; ///< It must outlive the description.
	uint32_t line;
};

/// Those of one thread. They take the place of the interpreter's own frames around them.
struct inner_frames {
	VEC(struct inner_frame) frames; ///< Innermost first.
	const struct objfile *interpreter;
	const struct python_layout *layout;
};

/// Adds `count` frames to `thread`, each after the inlined functions that it is in, and adds what
/// their arguments point at to its process. Memory is read through `backtracer`.
void description_of_frames(const struct probes *probes, struct backtracer *backtracer,
			   const struct machine_frame *frames, size_t count,
			   const struct inner_frames *inner, struct stack_thread *thread);

/// `cache`, `table+40` or the address in hex. The caller frees it.
char *description_of_address(const struct probes *probes, uint64_t address);

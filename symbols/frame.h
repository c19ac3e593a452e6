/// Steps from a frame to its caller's, for every architecture whatever the host's. The rules come
/// from .eh_frame, .ARM.exidx, .debug_frame or Go's pclntab.
#pragma once

#include "symbols/image.h"

enum { FRAME_REGISTERS = 32 };

/// Addresses here are the target's.
struct machine_frame {
	uint64_t pc;			   ///< Bit 0 is set for Thumb code.
	uint64_t general[FRAME_REGISTERS]; ///< By DWARF number. The stack pointer is among them.
	uint32_t known;			   ///< A bit for each of `general`.
	bool interrupted; ///< `pc` is the next instruction to run, rather than a return address.
};

static inline void frame_set_register(struct machine_frame *frame, unsigned number, uint64_t value)
{
	frame->general[number] = value;
	frame->known |= UINT32_C(1) << number;
}

struct frame_source {
	uint64_t bias;		 ///< Where the image that holds the frame's pc is loaded.
	uint64_t signature_bits; ///< Those of a return address that pointer authentication uses.
	bool (*read)(void *context, uint64_t address, void *out, size_t size);
	void *context;
};

enum frame_step {
	FRAME_STEPPED,
	FRAME_OUTERMOST, ///< The rules say that there is no caller.
	FRAME_NO_RULES,	 ///< Nothing describes this code.
	FRAME_LOST,	 ///< The rules need a register or memory that is not there, or are damaged.
};

/// Makes `*frame` its caller's. It changes only with FRAME_STEPPED. A signal trampoline with rules
/// gives an interrupted frame; the kernel's own on aarch64 and riscv64 gives FRAME_NO_RULES.
enum frame_step image_step_frame(struct image *image, const struct frame_source *source,
				 struct machine_frame *frame);

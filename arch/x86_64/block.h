/// Where stubs and the helper keep a thread's registers, in its block. Assembly includes this.
#pragma once

#include "helper/layout.h"

/// By DWARF number, as capture plans have them.
#define SAVED(number) (BLOCK_REGISTERS + 8 * (number))
#define SAVED_AX SAVED(0)
#define SAVED_DX SAVED(1)
#define SAVED_CX SAVED(2)
#define SAVED_SI SAVED(4)
#define SAVED_FLAGS BLOCK_SAVED ///< The overflow flag, then the byte that LAHF gives.

/// The helper's stack holds the stub's order, and below it the way back to the stub.
#define SAVED_RETURN (BLOCK_SIZE - 16)

// What FXSAVE writes, which is also the kernel's NT_PRFPREG.
#define FXSAVE_X87 32
#define FXSAVE_VECTOR 160
#define FXSAVE_SIZE 512

#ifndef __ASSEMBLER__
/// The offsets at which the helper's state changes, in order.
struct x86_helper_header {
	struct helper_header common;
	uint32_t some_saved, flags_saved, committed;
	uint32_t portable_some_saved, portable_flags_saved, all_saved, portable_committed,
		portable_end;
};
#endif

/// Where stubs and the helper keep a thread's registers, in its block. Assembly includes this.
#pragma once

#include "helper/layout.h"

#define SAVED_SP (BLOCK_SAVED + 0)
#define SAVED_AX (BLOCK_SAVED + 8)
#define SAVED_CX (BLOCK_SAVED + 16)
#define SAVED_DX (BLOCK_SAVED + 24)
#define SAVED_SI (BLOCK_SAVED + 32)
#define SAVED_FLAGS (BLOCK_SAVED + 40) ///< The overflow flag, then the byte that LAHF gives.
#define SAVED_WATCHED (BLOCK_SAVED + 48)

/// The helper's stack holds the stub's tag, and below it the way back to the stub.
#define SAVED_RETURN (BLOCK_SIZE - 16)

#ifndef __ASSEMBLER__
/// The offsets at which the helper's state changes.
struct x86_helper_header {
	struct helper_header common;
	uint32_t registers_saved, flags_saved, committed;
};
#endif

/// What reading an ELF file needs to know of its architecture.
#pragma once

#include "base/base.h"

struct machine {
	uint16_t id;				///< EM_X86_64 and so on.
	uint32_t jump_slot, glob_dat, relative; ///< Relocation types.
	uint8_t stack_pointer;			///< Its DWARF number.
	uint8_t program_counter, link_register; ///< The same, or 0 if there is none.
	uint8_t go_g_register;			///< The same.
	uint8_t pushed_by_call;			///< Bytes; 0 where there is a link register.
	uint8_t mode_bits;	   ///< Low bits of a code address that pick the instruction set.
	uint32_t hard_float_flags; ///< If not 0, a file with none of these e_flags is soft-float.
	bool has_x87;		   ///< long double has the 80-bit format.
};

/// NULL for an architecture that is not known.
const struct machine *machine_find(uint16_t id);

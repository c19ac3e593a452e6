#include "symbols/machine.h"

#include <elf.h>

#ifndef EF_RISCV_FLOAT_ABI // musl lacks it.
#define EF_RISCV_FLOAT_ABI 6
#endif

static const struct machine machines[] = {
	{ EM_X86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_RELATIVE, .stack_pointer = 7,
	  .program_counter = 16, .go_g_register = 14, .pushed_by_call = 8, .has_x87 = true },
	{ EM_386, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_RELATIVE, .stack_pointer = 4,
	  .program_counter = 8, .pushed_by_call = 4, .has_x87 = true },
	{ EM_AARCH64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_RELATIVE,
	  .stack_pointer = 31, .link_register = 30, .go_g_register = 28 },
	{ EM_ARM, R_ARM_JUMP_SLOT, R_ARM_GLOB_DAT, R_ARM_RELATIVE, .stack_pointer = 13,
	  .program_counter = 15, .link_register = 14, .go_g_register = 10, .mode_bits = 1,
	  .hard_float_flags = EF_ARM_ABI_FLOAT_HARD },
	// RISC-V has no GLOB_DAT, and fills GOT slots with its plain word relocation.
	{ EM_RISCV, R_RISCV_JUMP_SLOT, R_RISCV_64, R_RISCV_RELATIVE, .stack_pointer = 2,
	  .link_register = 1, .go_g_register = 27, .hard_float_flags = EF_RISCV_FLOAT_ABI },
};

const struct machine *machine_find(uint16_t id)
{
	for (size_t i = 0; i < COUNT(machines); i++)
		if (machines[i].id == id)
			return &machines[i];
	return NULL;
}

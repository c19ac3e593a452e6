#include "asm.h"

	.globl after_first_trap, after_second_trap

function traps_first
	int3
after_first_trap:
	nopl 0x100(%rax)
	ret
end traps_first

function traps_after_call
	call helper
	int3
after_second_trap:
	nopl 0x100(%rax)
	ret
end traps_after_call

function helper
	nopl 0x100(%rax)
	ret
end helper

#include "asm.h"

function loads_first
	ldr	w0, [x0]
	ret
end loads_first

function helper
	ret
end helper

function loads_after_call
	stp	x29, x30, [sp, #-16]!
	bl	helper
	.globl	load_after_call
load_after_call:
	ldr	w0, [x0]
	ldp	x29, x30, [sp], #16
	ret
end loads_after_call

function is_illegal
	mrs	x0, sctlr_el1
	ret
end is_illegal

function traps
	nop
	.globl	own_trap
own_trap:
	brk	#0
	ret
end traps

#include "asm.h"

function loads_first
	c.lw	a0, (a0)
	ret
end loads_first

function helper
	nop
	ret
end helper

/* The load is the second instruction under a jump. */
function loads_after_call
	addi	sp, sp, -16
	sd	ra, (sp)
	jal	helper
	c.nop
	.globl	load_after_call
load_after_call:
	c.lw	a0, (a0)
	ld	ra, (sp)
	addi	sp, sp, 16
	ret
end loads_after_call

	.option	norvc
function is_illegal
	csrr	a0, mstatus
	ret
end is_illegal

function traps
	nop
	.globl	own_trap
own_trap:
	ebreak
	ret
end traps

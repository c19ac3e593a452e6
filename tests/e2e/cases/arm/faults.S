#include "asm.h"

function loads_first
	ldr	r0, [r0]
	bx	lr
end loads_first

function helper
	bx	lr
end helper

function loads_after_call
	push	{r4, lr}
	bl	helper
	.globl	load_after_call
load_after_call:
	ldr	r0, [r0]
	pop	{r4, pc}
end loads_after_call

function is_illegal
	udf	#7
	bx	lr
end is_illegal

function traps
	nop
	.globl	own_trap
own_trap:
#ifdef __thumb__
	udf	#1
#else
	udf	#16
#endif
	bx	lr
end traps

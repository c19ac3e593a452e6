#include "asm.h"

#define BELOW_30 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, \
	23, 24, 25, 26, 27, 28, 29

/* Moves a struct state at x30. */
.macro registers operation
	.irp	n, BELOW_30
	\operation x\n, [x30, #8 * \n]
	.endr
	.irp	n, BELOW_30, 30, 31
	\operation q\n, [x30, #272 + 16 * \n]
	.endr
.endm

function does_nothing
	ret
end does_nothing

function keeps_registers
	sub	sp, sp, #800
	str	x1, [sp, #784]
	str	x30, [sp, #792]
	mov	x30, sp
	registers str
	mov	x30, x0
	ldr	x0, [x30, #256]
	msr	nzcv, x0
	registers ldr
	bl	does_nothing
	ldr	x30, [sp, #784]
	registers str
	mrs	x0, nzcv
	str	x0, [x30, #256]
	mov	x30, sp
	registers ldr
	ldr	x30, [sp, #792]
	add	sp, sp, #800
	ret
end keeps_registers

#include "asm.h"

function whence
	mov	x0, x30
	ret
end whence

/* A function that starts with a call has had no chance to keep its return address. */
function through_x9
	stp	x29, x30, [sp, #-16]!
	adr	x9, 1f
	adr	x10, whence
	blr	x0
1:	ldp	x29, x30, [sp], #16
	ret
end through_x9

function starts_with_bl
	bl	whence
	.globl	after_bl
after_bl:
	ret	x9
end starts_with_bl

function starts_with_blr
	blr	x10
	.globl	after_blr
after_blr:
	ret	x9
end starts_with_blr

/* Returns 1 if the branch is taken, and 2 if not. */
.macro brancher name, instruction:vararg
function \name
	\instruction 1f
	mov	x0, #2
	ret
1:	mov	x0, #1
	ret
end \name
.endm

	brancher starts_with_b_eq, b.eq
	brancher starts_with_cbz, cbz x0,
	brancher starts_with_tbnz, tbnz x0, #40,

function compare_with_zero
	cmp	x0, #0
	b	starts_with_b_eq
end compare_with_zero

function starts_with_b
	b	1f
	udf	#0
1:	mov	x0, #2
	ret
end starts_with_b

function system_call
	mov	x8, x0
	b	starts_with_svc
end system_call

function starts_with_adrp
	adrp	x0, cell
	add	x0, x0, :lo12:cell
	ret
end starts_with_adrp

function starts_with_ret
	ret
end starts_with_ret

.macro single name, instruction:vararg
function \name
	\instruction
	ret
end \name
.endm

	single	starts_with_svc, svc #0
	single	starts_with_adr, adr x0, literals
	single	starts_with_prefetch, prfm pldl1keep, literals
	single	loads_word, ldr w0, literals
	single	loads_signed_word, ldrsw x0, literals
	single	loads_long, ldr x0, literals
	single	loads_float, ldr s0, literals + 16
	single	loads_double, ldr d0, literals + 8
	single	loads_quad, ldr q0, literals

	.balign	16
	.globl	literals
literals:
	.word	-2, 7
	.double	2.25
	.float	1.5

	.data
	.globl	cell
cell:	.word	0

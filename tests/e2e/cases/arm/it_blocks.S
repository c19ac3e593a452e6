#include "asm.h"

function compare_first
	cmp	r0, #0
	b	starts_with_it
end compare_first

function starts_with_it
	ite	eq
	moveq	r0, #1
	movne	r0, #2
	bx	lr
end starts_with_it

/* The second half of a jump falls on the IT. */
function guards_second
	cmp	r0, #0
	itete	eq
	moveq	r0, #3
	movne.w	r0, #10
	addeq	r0, #4
	addne	r0, #20
	bx	lr
end guards_second

function loads_if
	cmp	r0, #0
	it	eq
	ldreq	r0, =0x12345678
	bx	lr
	.ltorg
end loads_if

.macro calls name, instruction:vararg
function \name
	push	{r4, lr}
	cmp	r0, #0
	mov	r0, r1
	it	eq
	\instruction
	pop	{r4, pc}
end \name
.endm

	calls	calls_if, bleq doubles
	calls	calls_register_if, blxeq r2

/* Outside a block, the first addition would set the flags. */
function keeps_flags
	cmp	r0, #0
	itt	eq
	addeq	r0, #1
	addeq	r0, #10
	bx	lr
end keeps_flags

/* The handler returns to the middle of the block. */
function faults_if
	cmp	r0, #0
	itet	eq
	ldreq	r0, [r1]
	movne	r0, #5
	addeq	r0, #1
	bx	lr
end faults_if

function returns_if
	push	{r4, lr}
	cmp	r0, #0
	it	eq
	popeq	{r4, pc}
	adds	r0, #1
	pop	{r4, pc}
end returns_if

	.section .rodata
	.globl	call_first, end_of_call_first
call_first:
	push	{r4, lr}
	blx	r1
	pop	{r4, pc}
end_of_call_first:

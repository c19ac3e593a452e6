#include "asm.h"

/* Each literal would pass for instructions. */
.macro stores name, load:vararg
	.balign	4
function \name
	push	{r4, lr}
	\load
	str	r1, [r0]
.endm

.macro follows name, amount
function \name
	push	{r4, lr}
	adds	r4, r0, #\amount
	bl	getppid
	mov	r0, r4
	pop	{r4, pc}
.endm

	.thumb
	stores	thumb_before_literal, ldr.w r1, 1f
	bl	leaves
1:	.word	0x46084611

	stores	thumb_before_padding, ldr r1, 1f
	bl	leaves
	nop
1:	.word	0x47704611

	stores	thumb_before_arm, mov.w r1, #4
	bl	leaves
	.arm
	follows	following_arm, 1

	stores	arm_before_literal, ldr r1, 1f
	bl	leaves
1:	.word	0xe12fff1e

	stores	arm_before_thumb, mov r1, #5
	bl	leaves
	.thumb
	follows	following_thumb, 2

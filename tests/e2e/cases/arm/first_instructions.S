#include "asm.h"

	.globl	after_bl, after_blx, after_register_call, literals, pc_of_add

#ifdef __thumb__
#define OWN_SET .thumb
#define OTHER_SET .arm
#define PC_AHEAD 4
#define MODE 1
#else
#define OWN_SET .arm
#define OTHER_SET .thumb
#define PC_AHEAD 8
#define MODE 0
#endif

.macro single name, instruction:vararg
function \name
	\instruction
	bx	lr
end \name
.endm

	OTHER_SET
	single	whence_other_set, mov r0, lr
	.balign	4
	OWN_SET
	single	whence, mov r0, lr

/* A function that starts with a call has had no chance to keep its return address. */
function through_r4
	push	{r4, lr}
	adr	r4, 1f + MODE
	ldr	r1, =whence
	blx	r0
1:	pop	{r4, pc}
	.ltorg
end through_r4

.macro caller name, after, instruction:vararg
function \name
	\instruction
\after:
	bx	r4
end \name
.endm

	caller	starts_with_bl, after_bl, bl whence
	caller	starts_with_blx, after_blx, blx whence_other_set
	caller	starts_with_register_call, after_register_call, blx r1

function compare_with_zero
	cmp	r0, #0
	b	starts_with_beq
end compare_with_zero

function starts_with_beq
	beq	1f
	movs	r0, #2
	bx	lr
1:	movs	r0, #1
	bx	lr
end starts_with_beq

function starts_with_b
	b	1f
	udf	#0
1:	movs	r0, #2
	bx	lr
end starts_with_b

function system_call
	push	{r7, lr}
	mov	r7, r0
	bl	starts_with_svc
	pop	{r7, pc}
end system_call

function starts_with_return
	bx	lr
end starts_with_return

	single	starts_with_svc, svc 0
	single	starts_with_adr, adr r0, .Lliterals
	single	loads_word, ldr r0, .Lliterals
	single	loads_signed_half, ldrsh r0, .Lliterals
	.balign	4
	single	loads_pair, ldrd r0, r1, .Lliterals
	single	loads_double, vldr d0, .Lliterals + 8
	.set	pc_of_add, . + PC_AHEAD
	single	adds_pc, add r0, pc

	.balign	8
literals:
.Lliterals:
	.word	-2, 7
	.double	2.25

/* As a linker's veneer does. */
function jumps_by_literal
	ldr	pc, 1f
	.balign	4
1:	.word	2f + MODE
2:	adds	r0, #1
	bx	lr
end jumps_by_literal

.macro cases first
	.irp	n, 0, 1, 2
1\n:	movs	r0, #\first + \n
	bx	lr
	.endr
.endm

function switches
#ifdef __thumb__
	tbb	[pc, r0]
1:	.byte	(10f - 1b) / 2, (11f - 1b) / 2, (12f - 1b) / 2, 0
#else
	add	pc, pc, r0, lsl #3
	udf	#0
#endif
	cases	10
end switches

function switches_far
#ifdef __thumb__
	tbh	[pc, r0, lsl #1]
1:	.short	(10f - 1b) / 2, (11f - 1b) / 2, (12f - 1b) / 2
#else
	ldr	pc, [pc, r0, lsl #2]
	udf	#0
	.word	10f, 11f, 12f
#endif
	cases	20
end switches_far

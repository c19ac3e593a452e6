#include "asm.h"

	.option	norelax

function whence
	mv	a0, ra
	ret
end whence

/* A function that starts with a call has had no chance to keep its return address. */
function through_a5
	addi	sp, sp, -16
	sd	ra, (sp)
	lla	a5, 1f
	lla	a4, whence
	addi	a3, a4, -100
	jalr	a0
1:	ld	ra, (sp)
	addi	sp, sp, 16
	ret
end through_a5

.macro caller kind, instruction:vararg
function starts_with_\kind
	\instruction
	.globl	after_\kind
after_\kind:
	mv	ra, a5
	ret
end starts_with_\kind
.endm

	caller	jal, jal whence
	caller	jalr, jalr 100(a3)
	caller	c_jalr, c.jalr a4
	caller	far_call, call whence

/* Returns 1 if the branch is taken, and 2 if not. */
.macro brancher name, instruction:vararg
function \name
	\instruction 1f
	li	a0, 2
	ret
1:	li	a0, 1
	ret
end \name
.endm

	brancher starts_with_j, jal zero,
	brancher starts_with_c_j, c.j
	brancher starts_with_blt, blt a0, a1,
	brancher starts_with_c_beqz, c.beqz a0,

function starts_with_far_jump
	tail	far_callee
end starts_with_far_jump

function far_callee
	li	a0, 3
	ret
end far_callee

function system_call
	mv	a7, a0
	j	starts_with_ecall
end system_call

function starts_with_ecall
	ecall
	ret
end starts_with_ecall

function starts_with_auipc
	lla	a0, cell
	ret
end starts_with_auipc

	.data
	.globl	cell
cell:	.word	0

#include "asm.h"

#define ALL_BUT_RDI rax, rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

function does_nothing
	nopl 0x100(%rax)
	ret
end does_nothing

function keeps_integers
	.irp register, rbx, rbp, r12, r13, r14, r15, rsi
	push %\register
	.endr
	.set offset, 0
	.irp register, ALL_BUT_RDI, rdi
	mov offset(%rdi), %\register
	.set offset, offset + 8
	.endr
	call does_nothing
	xchg %rdi, (%rsp)
	.set offset, 0
	.irp register, ALL_BUT_RDI
	mov %\register, offset(%rdi)
	.set offset, offset + 8
	.endr
	popq offset(%rdi)
	.irp register, r15, r14, r13, r12, rbp, rbx
	pop %\register
	.endr
	ret
end keeps_integers

function keeps_flags
	push %rdi
	popf
	call does_nothing
	pushf
	pop %rax
	cld
	ret
end keeps_flags

function keeps_x87
	.rept 8
	fld1
	.endr
	call does_nothing
	.rept 7
	faddp
	.endr
	ret
end keeps_x87

function keeps_vectors
	test %edx, %edx
	jz 1f
	.irp n, VECTORS
	vmovdqu 32 * \n(%rdi), %ymm\n
	.endr
	call does_nothing
	.irp n, VECTORS
	vmovdqu %ymm\n, 32 * \n(%rsi)
	.endr
	vzeroupper
	ret
1:	.irp n, VECTORS
	movdqu 16 * \n(%rdi), %xmm\n
	.endr
	call does_nothing
	.irp n, VECTORS
	movdqu %xmm\n, 16 * \n(%rsi)
	.endr
	ret
end keeps_vectors

/* Hands 128 bytes below the stack pointer to the function that it jumps to. */
function keeps_red_zone
	.irp n, VECTORS
	mov %rdi, -8 - 8 * \n(%rsp)
	.endr
	jmp reads_red_zone
end keeps_red_zone

function reads_red_zone
	mov $0, %eax
	.irp n, VECTORS
	add -8 - 8 * \n(%rsp), %rax
	.endr
	ret
end reads_red_zone

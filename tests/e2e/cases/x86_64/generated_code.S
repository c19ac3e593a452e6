#include "asm.h"

/* Code to copy: calls its second argument, and adds to the result. */
.macro piece name, addend
	.section .rodata
1:	push %rbx
	call *%rsi
	add $\addend, %eax
	pop %rbx
	ret
2:	.data
	.globl \name
\name:
	.quad 1b, 2b
.endm

piece adds_one, 1
piece adds_nine, 9

#include "asm.h"

	.globl	after_call, after_indirect_call, after_stack_call, next_byte, after_thunk, cell

function whence
	mov	%esp, %eax
	mov	(%eax), %eax
	ret
end whence

.macro caller name, after, operand
function \name
	call	\operand
\after:
	ret
end \name
.endm

	caller	starts_with_call, after_call, whence
	caller	starts_with_indirect_call, after_indirect_call, *.Lpointer
	caller	starts_with_stack_call, after_stack_call, *4(%esp)
	caller	calls_thunk, after_thunk, .Lthunk

.Lthunk:
	mov	(%esp), %eax
	ret

/* This and the thunk are how position-independent code finds itself. */
function calls_next_byte
	call	1f
1:	pop	%eax
	ret
end calls_next_byte
	.set	next_byte, 1b

function starts_with_jump
	jmp	starts_with_load
end starts_with_jump

/* This branch has no long form. */
function starts_with_jecxz
	jecxz	1f
	mov	$2, %eax
	ret
1:	mov	$1, %eax
	ret
end starts_with_jecxz

function starts_with_int80
	int	$0x80
	nopl	(%eax)
	ret
end starts_with_int80

/* In 64-bit code, the same bytes would count from the pc. */
function starts_with_load
	mov	cell, %ecx
	mov	%ecx, %eax
	ret
end starts_with_load

	.data
.Lpointer:
	.long	whence
cell:
	.long	0

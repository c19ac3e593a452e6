#include "asm.h"

	.globl after_call, after_indirect_call, after_stack_call, cell

function whence
	mov (%rsp), %rax
	ret
end whence

function starts_with_call
	call whence
after_call:
	ret
end starts_with_call

function starts_with_indirect_call
	call *.Lpointer(%rip)
after_indirect_call:
	ret
end starts_with_indirect_call

function call_through_stack
	push .Lpointer(%rip)
	call starts_with_stack_call
	pop %rcx
	ret
end call_through_stack

function starts_with_stack_call
	call *8(%rsp)
after_stack_call:
	ret
end starts_with_stack_call

function starts_with_jump
	jmp starts_with_load
end starts_with_jump

function compare_with_zero
	test %edi, %edi
	call starts_with_branch
	ret
end compare_with_zero

function starts_with_branch
	jz 1f
	mov $2, %eax
	ret
1:	mov $1, %eax
	ret
end starts_with_branch

/* This branch has no long form. */
function starts_with_jrcxz
	jrcxz 1f
	mov $2, %eax
	ret
1:	mov $1, %eax
	ret
end starts_with_jrcxz

function system_call
	mov %rdi, %rax
	call starts_with_syscall
	ret
end system_call

function starts_with_syscall
	syscall
	nopl (%rax)
	ret
end starts_with_syscall

function starts_with_load
	mov cell(%rip), %eax
	ret
end starts_with_load

/* An immediate follows the displacement. */
function starts_with_store
	movl $1234, cell(%rip)
	ret
end starts_with_store

function starts_with_lea
	lea cell(%rip), %rax
	ret
end starts_with_lea

function starts_with_repeat
	rep movsb
	ret
end starts_with_repeat

	.data
.Lpointer:
	.quad whence
cell:
	.long 0

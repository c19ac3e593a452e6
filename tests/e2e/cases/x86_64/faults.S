#include "asm.h"

	.globl second_load, load_after_call, after_trap

function loads_first
	mov (%rdi), %eax
	nopl (%rax)
	ret
end loads_first

function loads_second
	push %rbx
second_load:
	mov (%rdi), %eax
	pop %rbx
	nopl (%rax)
	ret
end loads_second

function loads_after_call
	call helper
load_after_call:
	mov (%rdi), %eax
	nopl (%rax)
	ret
end loads_after_call

function helper
	nopl 0x100(%rax)
	ret
end helper

/* The handler resumes in the middle of the first five bytes. */
function is_illegal
	ud2
	nopl (%rax)
	ret
end is_illegal

function divides
	div %edi
	nopl (%rax)
	ret
end divides

function traps
	nopl 0x100(%rax)
	int3
after_trap:
	ret
end traps

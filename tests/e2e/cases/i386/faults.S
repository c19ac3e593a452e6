#include "asm.h"

	.globl	load_after_call, own_trap

	.balign	2
function loads_first
	mov	(%eax), %eax
	nopl	(%eax)
	ret
end loads_first

/* The handler resumes in the middle of the first five bytes. */
function is_illegal
	ud2
	nopl	(%eax)
	ret
end is_illegal

function helper
	nopl	0x100(%eax)
	ret
end helper

function loads_after_call
	call	helper
load_after_call:
	mov	(%eax), %eax
	nopl	(%eax)
	ret
end loads_after_call

/* Here a trap leaves the pc after itself. */
function traps
	nopl	0x100(%eax)
	int3
own_trap:
	ud2
	ret
end traps

// The code that a stub calls for each event under --fast, with the stack pointer at its frame.
// leave_helper() takes a thread out from any instruction.

#include "arch/i386/block.h"

.macro return
	mov	FRAME_FLAGS(%esp), %eax
	add	$0x7f, %al		// Overflows if the flag was set.
	sahf
	mov	FRAME_AX(%esp), %eax
	mov	FRAME_AX + 4(%esp), %ecx
	mov	FRAME_AX + 8(%esp), %edx
	ret
.endm

// With the block in ebx, goes back to the program's stack.
.macro restore
	mov	BLOCK_SP(%ebx), %eax
	lea	-FRAME_END(%eax), %esp
	mov	SAVED(3)(%ebx), %ebx
.endm

// Copies a word by way of eax.
.macro copy from, to
	mov	\from, %eax
	mov	%eax, \to
.endm

	.section .text.start, "ax"
start:
	.long	entry - start, entry - start, trap - start
	.long	spilled - start, flags_spilled - start, saved - start, committed - start, end - start
	.org	HELPER_DIRECTORY
directory:
	.quad	0

	.globl	entry
entry:
	mov	%eax, FRAME_AX(%esp)
	mov	%ecx, FRAME_AX + 4(%esp)
	mov	%edx, FRAME_AX + 8(%esp)
spilled:
	lahf
	seto	%al
	mov	%eax, FRAME_FLAGS(%esp)
flags_spilled:
	// A program starts with no thread pointer.
	mov	%gs, %eax
	movzwl	%ax, %ecx
	jecxz	1f
	mov	%gs:0, %ecx
1:	mov	%ecx, %eax
	mov	%ecx, %edx
	shr	$DIRECTORY_LOW_SHIFT, %eax
	shr	$DIRECTORY_HIGH_SHIFT, %edx
	add	%edx, %eax
	and	$DIRECTORY_SLOTS - 1, %eax
	shl	$4, %eax
	not	%ecx
	mov	FRAME_RETURN(%esp), %edx
	// The stub holds the helper's address, as the displacement of its call.
	add	-4(%edx), %edx
	add	directory - entry(%edx), %eax
	.rept	DIRECTORY_WINDOW
	mov	8(%eax), %edx
	cmp	(%eax), %ecx
	je	found
	add	$16, %eax
	.endr
trap:
	int3
	return

found:
	mov	%ebx, SAVED(3)(%edx)
	mov	%ebp, SAVED(5)(%edx)
	mov	%esi, SAVED(6)(%edx)
	mov	%edi, SAVED(7)(%edx)
	.irp	number, 0, 1, 2
	copy	(FRAME_AX + 4 * \number)(%esp), SAVED(\number)(%edx)
	.endr
	copy	FRAME_RETURN(%esp), (SAVED_FRAME + FRAME_RETURN)(%edx)
	copy	FRAME_FLAGS(%esp), (SAVED_FRAME + FRAME_FLAGS)(%edx)
	copy	FRAME_WATCHED(%esp), BLOCK_WATCHED(%edx)
	copy	FRAME_END(%esp), BLOCK_RETURN_ADDRESS(%edx)
	lea	FRAME_END(%esp), %eax
	mov	%eax, SAVED(4)(%edx)
	mov	%eax, BLOCK_SP(%edx)
saved:
	mov	%edx, %ebx
	mov	FRAME_ORDER(%esp), %eax
	lea	SAVED_FRAME - 8(%ebx), %esp
	push	%eax
	push	%ebx
	call	helper_record
	test	%eax, %eax
	jns	publish
	restore
	jmp	trap

publish:
	mov	BLOCK_RING(%ebx), %edx
	add	%eax, RING_HEAD(%edx)	// Pairs with the acquire of the head in ring_begin().
committed:
	restore
	return
end:

	.globl	helper_cycles
helper_cycles:
	rdtsc
	ret

	.globl	helper_read_registers
helper_read_registers:
	mov	4(%esp), %edx
	testb	$CAPTURE_NEEDS_ERRNO, 8(%esp)
	jz	1f
	copy	%gs:0, REGISTERS_THREAD_POINTER(%edx)
1:	testb	$CAPTURE_NEEDS_ST0 | CAPTURE_NEEDS_ST1, 8(%esp)
	jz	2f
	// Unlike a store from the x87 stack, this changes no state and raises no exception.
	lea	-FXSAVE_SIZE(%esp), %ecx
	and	$-16, %ecx
	fxsave	(%ecx)
	.irp	offset, 0, 4, 8, 16, 20, 24
	copy	(FXSAVE_X87 + \offset)(%ecx), (REGISTERS_X87 + \offset)(%edx)
	.endr
2:	ret

	.section .note.GNU-stack, "", @progbits

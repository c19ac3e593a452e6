// The code that a stub calls for each event under --fast, with the stack pointer at its frame and
// GS at the thread's block. leave_helper() takes a thread out from any instruction.
//
// `entry` is a quick path for the plain call, the plain return, those of a -N function and of an
// interpreter's, the count and the watch. It does what helper_record() would, with few registers to
// save, and leaves any other case to that. It writes only to its frame and to the ring, so it need
// not claim the block.

#include "arch/x86_64/block.h"

#define ARGUMENT FRAME_ARGUMENT(%rsp)
#define PROGRAMS_SP (FRAME_END + RED_ZONE)(%rsp)
#define PLAIN_FRAME (1 << (8 * (TOP_IS_SHOWN - TOP_RESULT_PLAN)))	// A frame's last word.
#define DROPPED_FRAME (2 << (8 * (TOP_IS_MARKED - TOP_RESULT_PLAN)))	// Only this path makes one.
#define PREFETCH_DISTANCE 512	// The controller has read the ring on another processor.

// These take a register and its DWARF number, and have the block in rdx.
.macro save register number
	mov	%\register, SAVED(\number)(%rdx)
.endm

.macro restore register number
	mov	SAVED(\number)(%rdx), %\register
.endm

// Copies a word of the frame to the block, by way of rax.
.macro keep from to
	mov	\from(%rsp), %rax
	mov	%rax, \to(%rdx)
.endm

// With the block in rbx, goes back to the frame and gives the block up. C code keeps the rest.
.macro release
	mov	%rbx, %rdx
	mov	BLOCK_SP(%rdx), %rax
	lea	-FRAME_END - RED_ZONE(%rax), %rsp
	restore	rbx, 3
	restore	rdi, 5
	.irp	number, 8, 9, 10, 11
	restore	r\number, \number
	.endr
	movl	$0, BLOCK_BUSY(%rdx)
.endm

// Goes on if the key in rax is in the cache, and else jumps to `missing`. Uses rcx and rdx.
.macro look_up missing
	mov	%rax, %rcx
	mov	%rax, %rdx
	shr	$CACHE_ADDRESS_SHIFT, %rcx
	shr	$CACHE_TAG_SHIFT, %rdx
	lea	-1(%rcx, %rdx), %ecx
	mov	%gs:BLOCK_CACHE, %rdx
8:	inc	%ecx
	and	%gs:BLOCK_CACHE_MASK, %ecx
	cmpq	$0, (%rdx, %rcx, 8)
	je	\missing
	cmp	(%rdx, %rcx, 8), %rax
	jne	8b
.endm

// Leaves the address of the stub's struct site_steps in rax.
.macro find_steps
	lea	start(%rip), %rax
	add	FRAME_ARGUMENT(%rsp), %rax
	and	$-(1 << STUB_KIND_BITS), %rax
.endm

// With the ring in rdx, points rcx at the place of its next packet, less RING_DATA.
.macro find_room
	mov	RING_HEAD(%rdx), %ecx
	mov	%ecx, %eax
	sub	RING_TAIL(%rdx), %eax	// Pairs with the release of the tail in ring_release().
	cmp	%gs:BLOCK_RING_LIMIT, %eax
	jae	claiming
	shr	$HEAD_DEPTH_BITS - 3, %ecx
	and	%gs:BLOCK_RING_MASK, %ecx
	add	%rdx, %rcx
.endm

// Writes the packet whose header, but for the time, is in rsi. Leaves the ring in rdx.
.macro write_packet
	mov	%gs:BLOCK_RING, %rdx
	find_room
	rdtsc
	shl	$32 + PACKET_CLOCK_SHIFT, %rdx
	shl	$PACKET_CLOCK_SHIFT, %rax
	or	%rdx, %rsi
	or	%rax, %rsi
	mov	%rsi, RING_DATA(%rcx)
	prefetchw RING_DATA + PREFETCH_DISTANCE(%rcx)
	mov	%gs:BLOCK_RING, %rdx
.endm

// Gives the frame after the one at rsi its floor and its segment, and leaves the state in rax.
.macro inherit
	mov	TOP_FLOOR(%rsi), %rax
	mov	%rax, NEXT_FRAME + TOP_FLOOR(%rsi)
	mov	TOP_SEGMENT(%rsi), %eax
	mov	%eax, NEXT_FRAME + TOP_SEGMENT(%rsi)
	mov	TOP_STATE(%rsi), %rax
.endm

	.section .text.start, "ax"
start:
	.long	HELPER_HEADER(portable)
	.long	spilled - start, flags_spilled - start, committed - start, claiming - start
	.long	saved - start, portable_committed - start, end - start

	.org	64 - 5
portable:
	movb	$1, FRAME_PORTABLE(%rsp)
	.globl	entry
entry:
	nop
	mov	%rax, FRAME_AX(%rsp)
	mov	%rdx, FRAME_DX(%rsp)
	mov	%rcx, FRAME_CX(%rsp)
	mov	%rsi, FRAME_SI(%rsp)
spilled:
	lahf
	seto	%al
	mov	%eax, FRAME_FLAGS(%rsp)
flags_spilled:
	cmpb	$0, FRAME_PORTABLE(%rsp)
	jne	claiming
	testb	$STUB_CALL | STUB_RETURN, ARGUMENT
	jz	watch
	mov	%gs:BLOCK_RING, %rdx
	cmpw	$0, RING_IS_RAW(%rdx)
	jne	claiming
find_top:
	mov	RING_HEAD(%rdx), %ecx
	mov	%ecx, %eax
	and	$HEAD_WORD - 1, %eax
	cmp	%gs:BLOCK_CAPACITY, %eax
	jae	claiming
	imul	$NEXT_FRAME, %eax, %esi
	add	%gs:BLOCK_FRAMES, %rsi
	testb	$STUB_RETURN, ARGUMENT
	jnz	a_return

// rsi points at the top frame, rdx at the ring, and ecx is its head.
	cmpl	$0, TOP_STATE(%rsi)
	je	closed
	cmpb	$0, TOP_STATE + STATE_OFF(%rsi)
	jne	closed
	cmpb	$0, RING_IS_SIGNALLED(%rdx)
	jne	claiming
	mov	%ecx, RING_ENTERING(%rdx)
	find_steps
	mov	STEPS_CALLEE(%rax), %edx
	lea	8 + PROGRAMS_SP, %rcx
	mov	-8(%rcx), %rax
	cmp	TOP_FLOOR(%rsi), %rcx
	jb	claiming
	cmp	TOP_SP(%rsi), %rcx
	jae	not_inside
open_frame:
	mov	%rcx, NEXT_FRAME + TOP_SP(%rsi)
	mov	%rax, NEXT_FRAME + TOP_RETURN_ADDRESS(%rsi)
	mov	%edx, NEXT_FRAME + TOP_CALLEE(%rsi)
	look_up	claiming
	inherit
	testb	$STUB_ANY, ARGUMENT
	jnz	drop
show:
	dec	%rax
	mov	%rax, NEXT_FRAME + TOP_STATE(%rsi)
	movabs	$PLAIN_FRAME, %rax
	mov	%rax, NEXT_FRAME + TOP_RESULT_PLAN(%rsi)
	mov	NEXT_FRAME + TOP_CALLEE(%rsi), %esi
	lea	PACKET_CALL(, %rsi, 1 << PACKET_KIND_BITS), %esi
write_call:
	write_packet
	mov	$HEAD_WORD + 1, %eax
	jmp	commit

// Its packets name no function, so they will not do where hits are counted.
drop:
	mov	%gs:BLOCK_RING, %rdx
	shr	$32, %rax		// Any part of the state but its levels.
	or	RING_REPORTS_IDLE(%rdx), %al
	test	%eax, %eax
	jnz	claiming
	movabs	$1 << (8 * STATE_DROPPED), %rax
	mov	%rax, NEXT_FRAME + TOP_STATE(%rsi)
	movabs	$DROPPED_FRAME, %rax
	mov	%rax, NEXT_FRAME + TOP_RESULT_PLAN(%rsi)
	mov	$PACKET_CALL, %esi
	jmp	write_call

// A -N function still makes a difference to any -F function inside it.
closed:
	testb	$STUB_ANY, ARGUMENT
	jz	idle
	cmpb	$0, TOP_STATE + STATE_DROPPED(%rsi)
	jne	idle
	jmp	claiming

// Only the tail call of another function is plain.
not_inside:
	jne	claiming
	cmp	TOP_RETURN_ADDRESS(%rsi), %rax
	jne	claiming
	cmp	TOP_CALLEE(%rsi), %edx
	jne	open_frame
	jmp	claiming

watch:
	mov	ARGUMENT, %eax
	shl	$CACHE_TAG_SHIFT, %rax
	add	FRAME_WATCHED(%rsp), %rax
	look_up	trap
	jmp	committed
trap:
	int3
	jmp	committed

// Most misses are a call that got no frame, or a branch to the return address.
a_miss:
	ja	claiming
	cmp	TOP_FLOOR(%rsi), %rcx
	jb	claiming
	cmpl	$1, TOP_SEGMENT(%rsi)
	jne	claiming
idle:
	cmpb	$0, RING_REPORTS_IDLE(%rdx)
	je	committed
	jmp	claiming

// The frame below returns here too. Closing this one again would find nothing to do, so a thread
// may still be sent back to the probe after this store.
ends_tail_call:
	cmp	TOP_RETURN_ADDRESS - NEXT_FRAME(%rsi), %rdx
	jne	claiming
	mov	%eax, %esi
	write_packet
	addl	$HEAD_WORD - 1, RING_HEAD(%rdx)
	jmp	find_top

ends_drop:
	movabs	$DROPPED_FRAME, %rax
	sub	TOP_RESULT_PLAN(%rsi), %rax
	jz	write_return
	jmp	claiming

count:
	find_room
	find_steps
	mov	STEPS_CALLEE(%rax), %eax
	lea	PACKET_COUNT(, %rax, 1 << PACKET_KIND_BITS), %eax
	mov	%rax, RING_DATA(%rcx)
	prefetchw RING_DATA + PREFETCH_DISTANCE(%rcx)
	mov	$HEAD_WORD, %eax
	jmp	commit

// The stub has pushed the interpreter's frame. Leaves the struct python_site in rax, and its anchor
// in rcx.
interpreted:
	find_steps
	mov	STEPS_DETAILS(%rax), %rax
	lea	PROGRAMS_SP, %rcx
	add	SITE_ANCHOR(%rax), %rcx
	testb	$STUB_CALL, ARGUMENT
	jnz	frame_entry
	cmp	TOP_SP(%rsi), %rcx
	jb	idle
	ja	claiming
	mov	FRAME_WATCHED(%rsp), %rax
	cmp	TOP_RETURN_ADDRESS(%rsi), %rax
	jne	claiming
	movabs	$PLAIN_FRAME, %rax
	cmp	TOP_RESULT_PLAN(%rsi), %rax
	jne	claiming
	mov	TOP_CALLEE(%rsi), %eax
	shl	$PACKET_KIND_BITS, %eax
	jmp	close_frame

frame_entry:
	cmp	TOP_FLOOR(%rsi), %rcx
	jb	claiming
	cmp	TOP_SP(%rsi), %rcx
	ja	claiming
	mov	%rcx, NEXT_FRAME + TOP_SP(%rsi)
	mov	FRAME_WATCHED(%rsp), %rdx
	cmp	TOP_RETURN_ADDRESS(%rsi), %rdx
	je	claiming
	mov	%rdx, NEXT_FRAME + TOP_RETURN_ADDRESS(%rsi)
	movzbl	SITE_FRAME_CODE(%rax), %ecx
	mov	(%rdx, %rcx), %rdx
	and	$-4, %rdx
	mov	%rdx, %rcx
	shr	$CACHE_ADDRESS_SHIFT, %rcx
	imul	$CODE_HOME_FACTOR, %ecx, %ecx
	shr	$32 - CODE_HOME_BITS, %ecx
	shl	$CODE_SIZE_BITS, %ecx
	mov	SITE_CODES(%rax), %rax
	test	%rax, %rax
	jz	claiming
	add	%rcx, %rax
	mov	$CODE_WINDOW, %ecx
1:	cmp	(%rax), %rdx
	je	2f
	add	$1 << CODE_SIZE_BITS, %rax
	dec	%ecx
	jnz	1b
	jmp	claiming
2:	mov	%gs:BLOCK_RING, %rdx
	cmpb	$0, CODE_MARKS(%rax)
	jne	claiming
	mov	CODE_CALLEE(%rax), %ecx
	test	%ecx, %ecx
	jz	idle
	cmpl	$0, TOP_STATE(%rsi)
	je	idle
	mov	%ecx, NEXT_FRAME + TOP_CALLEE(%rsi)
	mov	CODE_TRAITS(%rax), %ecx
	or	CODE_DETAILS(%rax), %rcx
	or	TOP_STATE + STATE_OFF(%rsi), %cl
	or	RING_IS_SIGNALLED(%rdx), %cl
	test	%rcx, %rcx
	jnz	claiming
	inherit
	jmp	show

a_return:
	testb	$STUB_ANY, ARGUMENT
	jnz	interpreted
	testb	$STUB_CALL, ARGUMENT
	jnz	count
	lea	PROGRAMS_SP, %rcx
	cmp	TOP_SP(%rsi), %rcx
	jne	a_miss
	test	%eax, %eax
	jz	claiming
	find_steps
	mov	STEPS_ADDRESS(%rax), %rdx
	cmp	TOP_RETURN_ADDRESS(%rsi), %rdx
	jne	claiming
	movabs	$PLAIN_FRAME, %rax
	cmp	TOP_RESULT_PLAN(%rsi), %rax
	jne	ends_drop
	mov	TOP_CALLEE(%rsi), %eax
	shl	$PACKET_KIND_BITS, %eax
write_return:
	cmp	TOP_SP - NEXT_FRAME(%rsi), %rcx
	je	ends_tail_call
close_frame:
	mov	%eax, %esi
	write_packet
	mov	$HEAD_WORD - 1, %eax
commit:
	add	%eax, RING_HEAD(%rdx)	// Pairs with the acquire of the head in ring_begin().
committed:
	mov	FRAME_FLAGS(%rsp), %eax
	add	$0x7f, %al		// Overflows if the flag was set.
	sahf
	mov	FRAME_SI(%rsp), %rsi
	mov	FRAME_DX(%rsp), %rdx
	mov	FRAME_CX(%rsp), %rcx
	mov	FRAME_AX(%rsp), %rax
off_insn:
	ret

claiming:
	mov	%gs:BLOCK_SELF, %rdx
	mov	$1, %eax
	xchg	%eax, BLOCK_BUSY(%rdx)
	test	%eax, %eax
	jnz	trap
	keep	FRAME_CX, SAVED(2)
	save	rbx, 3
	keep	FRAME_SI, SAVED(4)
	save	rdi, 5
	save	rbp, 6
	.irp	number, 8, 9, 10, 11, 12, 13, 14, 15
	save	r\number, \number
	.endr
	keep	FRAME_AX, SAVED(0)
	keep	FRAME_DX, SAVED(1)
	keep	FRAME_WATCHED, BLOCK_WATCHED
	keep	FRAME_RETURN, (SAVED_FRAME + FRAME_RETURN)
	mov	FRAME_FLAGS(%rsp), %eax
	mov	%eax, SAVED_FRAME + FRAME_FLAGS(%rdx)
	lea	PROGRAMS_SP, %rax
	save	rax, 7
	mov	%rax, BLOCK_SP(%rdx)
saved:
	mov	ARGUMENT, %esi
	mov	%rdx, %rdi
	mov	%rdx, %rbx
	mov	%rdx, %rsp
	call	helper_record
	test	%eax, %eax
	jns	publish
	release
	jmp	trap

publish:
	mov	BLOCK_RING(%rbx), %rdx
	add	%eax, RING_HEAD(%rdx)	// Pairs with the acquire of the head in ring_begin().
portable_committed:
	release
	jmp	committed
end:

	.text
	.globl	helper_cycles
helper_cycles:
	rdtsc
	shl	$32, %rdx
	or	%rdx, %rax
	ret

copy:
read_thread_pointer:
	mov	%fs:0, %rax
	ret

1:	mov	-8(%rsi, %rdx), %rax
	mov	%rax, -8(%rdi, %rdx)
	sub	$8, %rdx
	.globl	helper_copy
helper_copy:
	cmp	$8, %rdx
	jae	1b
	test	%edx, %edx
	jz	copy_return
2:	movzbl	-1(%rsi, %rdx), %eax
	mov	%al, -1(%rdi, %rdx)
	dec	%edx
	jnz	2b
copy_return:
	ret

	.globl	helper_read_registers
helper_read_registers:
	test	$CAPTURE_NEEDS_ERRNO, %sil
	jz	1f
	call	read_thread_pointer
	mov	%rax, REGISTERS_THREAD_POINTER(%rdi)
1:	test	$CAPTURE_NEEDS_VECTOR, %sil
	jz	2f
	.irp	number, 0, 1, 2, 3, 4, 5, 6, 7
	movups	%xmm\number, REGISTERS_VECTOR + 16 * \number(%rdi)
	.endr
2:	test	$CAPTURE_NEEDS_ST0 | CAPTURE_NEEDS_ST1, %sil
	jz	3f
	// Unlike a store from the x87 stack, this changes no state and raises no exception.
	sub	$FXSAVE_SIZE + 8, %rsp
	fxsave	(%rsp)
	.irp	offset, 0, 8, 16, 24
	mov	FXSAVE_X87 + \offset(%rsp), %rax
	mov	%rax, REGISTERS_X87 + \offset(%rdi)
	.endr
	add	$FXSAVE_SIZE + 8, %rsp
3:	ret

	.section .note.GNU-stack, "", @progbits

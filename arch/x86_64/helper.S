// The code that a stub calls for each event under --fast. It runs on the stack in the thread's
// block, which GS points at, with the stub's order above its return address.
//
// `entry` does what helper_record() does, for the short records and with few registers to save.

#include "arch/x86_64/block.h"

#define ORDER 8(%rsp)
#define PREFETCH_DISTANCE 512	// The controller has read the ring on another processor.
#define TAG_MASK ((1 << RECORD_TAG_BITS) - 1)

.macro save_some registers_saved flags_saved
	mov	%rax, %gs:SAVED_AX
	mov	%rcx, %gs:SAVED_CX
	mov	%rdx, %gs:SAVED_DX
	mov	%rsi, %gs:SAVED_SI
\registers_saved:
	lahf
	seto	%al
	mov	%eax, %gs:SAVED_FLAGS
\flags_saved:
.endm

// Applies `move` to each of the other registers that C code may change, and its DWARF number.
.macro each_other move
	\move	rbx, 3
	\move	rdi, 5
	\move	rbp, 6
	.irp	number, 8, 9, 10, 11, 12, 13, 14, 15
	\move	r\number, \number
	.endr
.endm

.macro save register number
	mov	%\register, %gs:SAVED(\number)
.endm

.macro restore register number
	mov	%gs:SAVED(\number), %\register
.endm

// Jumps to `found` if the key in rax is in the table of known values. Uses rcx and rdx.
.macro look_up found
	mov	%rax, %rcx
	mov	%rax, %rdx
	shr	$KNOWN_ADDRESS_SHIFT, %rcx
	shr	$KNOWN_TAG_SHIFT, %rdx
	add	%edx, %ecx
	mov	%gs:BLOCK_KNOWN, %rdx
8:	and	$KNOWN_SLOTS - 1, %ecx
	cmp	(%rdx, %rcx, 8), %rax
	je	\found
	cmpq	$0, (%rdx, %rcx, 8)
	lea	1(%rcx), %ecx
	jne	8b
.endm

// Makes the value in rax the key that it has for this site. Uses rcx.
.macro add_tag kind
	mov	ORDER, %ecx
	and	$-(1 << RECORD_KIND_BITS), %ecx
	or	$\kind, %ecx
	shl	$KNOWN_TAG_SHIFT, %rcx
	add	%rcx, %rax
.endm

// Leaves the next record's address in rcx, or traps if the ring in rdx is full. Uses rax.
.macro reserve
	mov	RING_HEAD(%rdx), %ecx
	mov	%ecx, %eax
	sub	RING_TAIL(%rdx), %eax	// Pairs with the release of the tail in ring_release().
	cmp	%gs:BLOCK_RING_LIMIT, %eax
	jae	trap
	and	%gs:BLOCK_RING_MASK, %ecx
	lea	RING_DATA(%rdx, %rcx), %rcx
.endm

	.section .text.start, "ax"
start:
	.long	entry - start, portable - start, trap - start
	.long	some_saved - start, flags_saved - start, committed - start
	.long	portable_some_saved - start, portable_flags_saved - start, all_saved - start
	.long	portable_committed - start, portable_end - start

	.balign	64
	.globl	entry
entry:
	save_some some_saved, flags_saved
	mov	%gs:BLOCK_RING, %rdx
	mov	%gs:BLOCK_SP, %rsi
	testb	$RECORD_PLAIN | RECORD_ENTRY, ORDER
	jz	watch
	mov	%rsi, %rax
	sub	RING_QUIET_START(%rdx), %rax
	cmp	RING_QUIET_SIZE(%rdx), %rax
	jae	wake
	mov	ORDER, %ecx
	and	$ORDER_OPENS | ORDER_HUSHES | ORDER_WAKES, %ecx
	or	RING_QUIET_OPENED(%rdx), %rcx
	jz	committed

	testl	$ORDER_WAKES, ORDER
	jnz	wake
	cmp	RING_QUIET_OPENED(%rdx), %rsi
	jbe	awake
	mov	ORDER, %ecx
	and	$ORDER_OPENS | ORDER_HUSHES, %ecx
	cmovnz	%rsi, %rcx
	mov	%rcx, RING_QUIET_OPENED(%rdx)
	jmp	awake

hush:
	cmp	RING_QUIET_REACH(%rdx), %rax
	jae	check_return_address
	add	$8, %rax
	mov	%rax, RING_QUIET_SIZE(%rdx)
	movq	$0, RING_QUIET_OPENED(%rdx)
	jmp	check_return_address

watch:
	mov	%gs:BLOCK_WATCHED, %rax
	add_tag	RECORD_WATCH
	look_up	committed
trap:
	int3
	jmp	committed

not_a_probe:
	mov	%rsi, %rax
	add_tag	RECORD_ENTRY
	bts	$RECORD_UNWATCHED_BIT, %rsi
	look_up	record_entry
	jmp	trap

record_result:
	mov	%gs:SAVED_AX, %rax
	mov	%rax, 16(%rcx)
	mov	$16 + 8 * RECORD_RESULT_WORDS, %esi
	jmp	stamp

record_arguments:
	prefetchw PREFETCH_DISTANCE(%rcx)
	prefetchw PREFETCH_DISTANCE + 64(%rcx)
	mov	%gs:SAVED_SI, %rax
	mov	%gs:SAVED_DX, %rdx
	mov	%gs:SAVED_CX, %rsi
	.set	place, 24
	.irp	register, rdi, rax, rdx, rsi, r8, r9
	mov	%\register, place(%rcx)
	.set	place, place + 8
	.endr
	mov	$place, %esi
	jmp	stamp

own_return:
	add_tag	RECORD_LONG
	jmp	look_up_return_address

an_entry:
	testl	$ORDER_HUSHES, ORDER
	jnz	hush
check_return_address:
	mov	RING_HEAD(%rdx), %ecx
	mov	%ecx, RING_ENTERING(%rdx)
	mov	(%rsi), %rax
	mov	%rax, %rsi
	testl	$ORDER_OWN_RETURN, ORDER
	jnz	own_return
look_up_return_address:
	look_up	record_entry
	jmp	not_a_probe
record_entry:
	mov	%gs:BLOCK_RING, %rdx
	reserve
	mov	%rsi, 16(%rcx)
	testb	$RECORD_REGISTERS, ORDER
	jnz	record_arguments
	mov	$24, %esi
	jmp	stamp

// rax is how far the stack pointer, in rsi, is above the start of the quiet zone.
wake:
	movq	$0, RING_QUIET_SIZE(%rdx)
awake:
	testb	$RECORD_ENTRY, ORDER
	jnz	an_entry
	reserve
	testb	$RECORD_REGISTERS, ORDER
	jnz	record_result
	mov	$16, %esi

// rcx points at the record, and rsi is its size.
stamp:
	mov	%gs:BLOCK_SP, %rax
	mov	%rax, 8(%rcx)
	rdtsc
	shl	$32 + RECORD_TAG_BITS, %rdx
	shl	$RECORD_TAG_BITS, %rax
	or	%rdx, %rax
	mov	ORDER, %edx
	and	$TAG_MASK, %edx
	or	%rdx, %rax
	mov	%rax, (%rcx)
	mov	%gs:BLOCK_RING, %rdx
	add	%esi, RING_HEAD(%rdx)	// Pairs with the acquire of the head in ring_begin().
committed:
	mov	%gs:SAVED_FLAGS, %eax
	add	$0x7f, %al		// Overflows if the flag was set.
	sahf
	mov	%gs:SAVED_SI, %rsi
	mov	%gs:SAVED_DX, %rdx
	mov	%gs:SAVED_CX, %rcx
	mov	%gs:SAVED_AX, %rax
	ret

	.balign	16
portable:
	save_some portable_some_saved, portable_flags_saved
	each_other save
all_saved:
	mov	%gs:BLOCK_SP, %rax
	save	rax, 7
	mov	(%rax), %rax
	mov	%rax, %gs:BLOCK_RETURN_ADDRESS
	lea	16 - BLOCK_SIZE(%rsp), %rdi
	mov	ORDER, %esi
	call	helper_record
	// The C code has kept the other half of these.
	restore	rdi, 5
	.irp	number, 8, 9, 10, 11
	restore	r\number, \number
	.endr
	test	%eax, %eax
	js	trap
	mov	%gs:BLOCK_RING, %rdx
	add	%eax, RING_HEAD(%rdx)	// Pairs with the acquire of the head in ring_begin().
portable_committed:
	jmp	committed
portable_end:

	.text
	.globl	helper_cycles
helper_cycles:
	rdtsc
	shl	$32, %rdx
	or	%rdx, %rax
	ret

	.globl	helper_read_registers
helper_read_registers:
	test	$CAPTURE_NEEDS_ERRNO, %sil
	jz	1f
	mov	%fs:0, %rax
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

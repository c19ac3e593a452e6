// The code that a stub calls for each event under --fast. It runs on the stack in the thread's
// block, which GS points at, with the stub's tag above its return address.
//
// No signal handler ever interrupts it. The controller takes a thread out of here first, using the
// saved registers: back to the probe if the record is not yet published, else on past it.

#include "arch/x86_64/block.h"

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
.macro add_tag
	mov	8(%rsp), %ecx
	shl	$KNOWN_TAG_SHIFT, %rcx
	add	%rcx, %rax
.endm

// Leaves the ring in rdx and the next record's offset in rcx, or traps if the ring is full.
.macro reserve
	mov	%gs:BLOCK_RING, %rdx
	mov	RING_HEAD(%rdx), %rcx
	mov	%rcx, %rax
	sub	RING_TAIL(%rdx), %rax	// Pairs with the release of the tail in ring_release().
	cmp	%gs:BLOCK_RING_LIMIT, %rax
	jae	trap
	and	%gs:BLOCK_RING_MASK, %rcx
	lea	RING_DATA(%rdx, %rcx), %rcx
.endm

	.section .text.start, "ax"
start:
	.long	entry - start, trap - start
	.long	registers_saved - start, flags_saved - start, committed - start

	.balign	64
	.globl	entry
entry:
	mov	%rax, %gs:SAVED_AX
	mov	%rcx, %gs:SAVED_CX
	mov	%rdx, %gs:SAVED_DX
	mov	%rsi, %gs:SAVED_SI
registers_saved:
	lahf
	seto	%al
	mov	%eax, %gs:SAVED_FLAGS
flags_saved:
	testb	$RECORD_ENTRY, 8(%rsp)
	jnz	check_return_address
	testb	$RECORD_PLAIN, 8(%rsp)
	jz	watch
	reserve
	mov	$16, %esi
	jmp	stamp

watch:
	mov	%gs:SAVED_WATCHED, %rax
	add_tag
	look_up	committed
trap:
	int3
	jmp	committed

not_a_probe:
	add_tag
	bts	$RECORD_UNWATCHED_BIT, %rsi
	look_up	record_entry
	jmp	trap

check_return_address:
	mov	%gs:SAVED_SP, %rax
	mov	(%rax), %rax
	mov	%rax, %rsi
	look_up	record_entry
	jmp	not_a_probe
record_entry:
	reserve
	mov	%rsi, 16(%rcx)
	mov	$24, %esi

// rcx points at the record, and rsi is its size.
stamp:
	mov	%gs:SAVED_SP, %rax
	mov	%rax, 8(%rcx)
	rdtsc
	shl	$32 + RECORD_TAG_BITS, %rdx
	shl	$RECORD_TAG_BITS, %rax
	or	8(%rsp), %rdx
	or	%rdx, %rax
	mov	%rax, (%rcx)
	mov	%gs:BLOCK_RING, %rdx
	add	%rsi, RING_HEAD(%rdx)	// Pairs with the acquire of the head in ring_begin().
committed:
	mov	%gs:SAVED_FLAGS, %eax
	add	$0x7f, %al		// Overflows if the flag was set.
	sahf
	mov	%gs:SAVED_SI, %rsi
	mov	%gs:SAVED_DX, %rdx
	mov	%gs:SAVED_CX, %rcx
	mov	%gs:SAVED_AX, %rax
	ret

	.section .note.GNU-stack, "", @progbits

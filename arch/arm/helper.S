// The code that a stub calls for each event under --fast, with the stack pointer at its frame.
// leave_helper() takes a thread out from any instruction.

#include "arch/arm/block.h"

	.syntax	unified
	.arm

// With the block in r4, puts back what the frame does not hold, and the flags in ip.
.macro restore
	ldr	ip, [r4, #SAVED_FLAGS]
	ldr	lr, [r4, #SAVED_RETURN]
	ldr	r0, [r4, #BLOCK_SP]
	sub	sp, r0, #FRAME_SIZE
.endm

.macro return
	msr	APSR_nzcvqg, ip
	bx	lr
.endm

.macro save_from_frame number, place
	ldr	r2, [sp, #4 * \place]
	str	r2, [r4, #SAVED_REGISTER(\number)]
.endm

	.section .text.start, "ax"
start:
	.long	entry - start, entry - start, trap - start
	.long	flags_held - start, saved - start, committed - start, end - start
	.org	HELPER_DIRECTORY
directory:
	.quad	0

	.globl	entry
entry:
	mrs	ip, APSR
flags_held:
	mrc	p15, 0, r2, c13, c0, 3
	lsr	r3, r2, #DIRECTORY_LOW_SHIFT
	add	r3, r3, r2, lsr #DIRECTORY_HIGH_SHIFT
	lsl	r3, r3, #16		// There are 2^16 slots, of 16 bytes.
	ldr	r4, directory
	add	r3, r4, r3, lsr #12
	mvn	r2, r2
	.rept	DIRECTORY_WINDOW
	ldr	r4, [r3], #16
	cmp	r4, r2
	beq	found
	.endr
trap:
	nop
	return

found:
	ldr	r4, [r3, #-8]
	.irp	number, 5, 6, 7, 8, 9, 10, 11
	str	r\number, [r4, #SAVED_REGISTER(\number)]
	.endr
	.irp	number, 0, 1, 2, 3, 4
	save_from_frame \number, \number
	.endr
	save_from_frame 12, 5
	save_from_frame 14, 6
	str	r2, [r4, #BLOCK_RETURN_ADDRESS]
	str	r1, [r4, #BLOCK_WATCHED]
	add	r2, sp, #FRAME_SIZE
	str	r2, [r4, #SAVED_REGISTER(13)]
	str	r2, [r4, #BLOCK_SP]
	str	ip, [r4, #SAVED_FLAGS]
	str	lr, [r4, #SAVED_RETURN]
saved:
	add	sp, r4, #BLOCK_SIZE - 16
	mov	r1, r0
	mov	r0, r4
	bl	helper_record
	cmp	r0, #0
	bge	publish
	restore
	b	trap

publish:
	ldr	r1, [r4, #BLOCK_RING]
	ldr	r2, [r1, #RING_HEAD]
	add	r2, r2, r0
#if __ARM_ARCH >= 7
	dmb	ish
#else
	mcr	p15, 0, r0, c7, c10, 5
#endif
	str	r2, [r1, #RING_HEAD]	// Pairs with the acquire of the head in ring_begin().
committed:
	restore
	return
end:

// Many of these processors have no counter that a program may read, and then their vDSO has no
// clock either. This gives CLOCK_MONOTONIC in nanoseconds.
#define CLOCK_GETTIME 263
#define CLOCK_GETTIME64 403
#define MONOTONIC 1

.macro ask number
	mov	r7, #\number & 0xff
	orr	r7, r7, #\number & 0xff00
	mov	r0, #MONOTONIC
	mov	r1, sp
	svc	#0
.endm

	.globl	helper_cycles
	.type	helper_cycles, %function
helper_cycles:
	push	{r7, lr}
	sub	sp, sp, #16
	ask	CLOCK_GETTIME
	ldr	r3, [sp, #4]
	cmp	r0, #0
	beq	1f
	ask	CLOCK_GETTIME64		// A kernel may lack either.
	ldr	r3, [sp, #8]
1:	ldr	r2, [sp], #16
	mov	r0, r3
	mov	r1, #0
	ldr	r3, second
	umlal	r0, r1, r2, r3
	pop	{r7, pc}
second:
	.long	1000000000

	.fpu	vfp
	.globl	helper_read_registers
	.type	helper_read_registers, %function
helper_read_registers:
	mrc	p15, 0, r2, c13, c0, 3
	str	r2, [r0, #REGISTERS_THREAD_POINTER]
	tst	r1, #CAPTURE_NEEDS_VECTOR	// Otherwise there may be no such registers.
	bxeq	lr
	.irp	number, 0, 1, 2, 3, 4, 5, 6, 7
	vstr	d\number, [r0, #REGISTERS_VECTOR + 16 * \number]
	.endr
	bx	lr

	.section .note.GNU-stack, "", %progbits

/* What the test programs' assembly files share. */
/* clang-format off */

	.section .note.GNU-stack, "", %progbits
	.text

#ifdef __arm__
	.syntax unified
#ifdef __thumb__
	.thumb
#endif
#endif

/* Starts a function straight after the one before: no alignment, no padding, no unwind table. */
.macro function name
	.globl \name
	.type \name, %function
\name:
.endm

.macro end name
	.size \name, . - \name
.endm

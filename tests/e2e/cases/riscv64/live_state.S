#include "asm.h"

#define ABOVE_4 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, \
	27, 28, 29, 30, 31

/* Moves a struct state at ra. */
.macro registers operation
	.irp	n, 3, ABOVE_4
	\operation x\n, 8 * \n(ra)
	.endr
	.irp	n, 0, 1, 2, 3, 4, ABOVE_4
	f\operation f\n, 272 + 8 * \n(ra)
	.endr
.endm

function does_nothing
	nop
	ret
end does_nothing

function keeps_registers
	addi	sp, sp, -544
	sd	a1, 528(sp)
	sd	ra, 536(sp)
	mv	ra, sp
	registers sd
	mv	ra, a0
#ifdef LARGE_CODE
	/* Far jumps rely on the ABI's rule that gp never changes. */
	sd	gp, 8 * 3(ra)
#endif
	registers ld
	jal	does_nothing
	ld	ra, 528(sp)
	registers sd
	mv	ra, sp
	registers ld
	ld	ra, 536(sp)
	addi	sp, sp, 544
	ret
end keeps_registers

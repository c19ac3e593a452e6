#include "asm.h"

function does_nothing
	nop
	bx	lr
end does_nothing

function keeps_registers
	push	{r1, r4-r11, lr}
	vpush	{d8-d15}
	add	r1, r0, #56
	vldm	r1, {d0-d15}
	ldr	r1, [r0, #52]
	msr	APSR_nzcvqg, r1
	ldm	r0, {r0-r12}
	bl	does_nothing
	ldr	lr, [sp, #64]
	stm	lr!, {r0-r12}
	mrs	r0, APSR
	str	r0, [lr], #4
	vstm	lr, {d0-d15}
	vpop	{d8-d15}
	pop	{r1, r4-r11, pc}
end keeps_registers

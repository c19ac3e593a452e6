#include "asm.h"

function helper
	bx	lr
end helper

.macro increment name
1:	ldrex	r1, [r0]
	.ifnb	\name
	function \name
	.endif
	adds	r1, #1
	strex	r2, r1, [r0]
	cmp	r2, #0
	bne	1b
.endm

function starts_with_load
	increment
	bx	lr
end starts_with_load

function loads_after_call
	push	{r4, lr}
	bl	helper
	increment
	pop	{r4, pc}
end loads_after_call

function has_name_inside
	nop
	increment inside
	bx	lr
end has_name_inside

function branches_inside
1:	ldrex	r1, [r0]
	adds	r1, #1
	bmi	3f
	bne	2f
	mvn	r1, #0
2:	movs	r2, #1
	it	ne
	strexne	r2, r1, [r0]
	cmp	r2, #0
	bne	1b
3:	bx	lr
end branches_inside

#include "asm.h"

function helper
	ret
end helper

.macro increment name
1:	lr.d.aq	a1, (a0)
	.ifnb	\name
	function \name
	.endif
	addi	a1, a1, 1
	sc.d.rl	a2, a1, (a0)
	bnez	a2, 1b
.endm

function starts_with_load
	increment
	ret
end starts_with_load

/* A jump at the return address would cover the load. */
function loads_after_call
	addi	sp, sp, -16
	sd	ra, (sp)
	jal	helper
	c.nop
	increment
	ld	ra, (sp)
	addi	sp, sp, 16
	ret
end loads_after_call

function has_name_inside
	nop
	increment inside
	ret
end has_name_inside

function branches_inside
1:	lr.d.aq	a1, (a0)
	bltz	a1, 3f
	addi	a1, a1, 1
	bgtz	a1, 2f
	li	a1, -1
2:	sc.d.rl	a2, a1, (a0)
	bnez	a2, 1b
3:	ret
end branches_inside

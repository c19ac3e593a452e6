#include "asm.h"

function helper
	ret
end helper

.macro increment name
1:	ldaxr	x1, [x0]
	.ifnb	\name
	function \name
	.endif
	add	x1, x1, #1
	stlxr	w2, x1, [x0]
	cbnz	w2, 1b
.endm

function starts_with_load
	increment
	ret
end starts_with_load

function loads_after_call
	stp	x29, x30, [sp, #-16]!
	bl	helper
	increment
	ldp	x29, x30, [sp], #16
	ret
end loads_after_call

function has_name_inside
	nop
	increment inside
	ret
end has_name_inside

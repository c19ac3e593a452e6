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

function branches_inside
1:	ldaxr	x1, [x0]
	tbnz	x1, #63, 3f
	add	x1, x1, #1
	cbnz	x1, 2f
	mov	x1, #-1
2:	stlxr	w2, x1, [x0]
	cbnz	w2, 1b
3:	ret
end branches_inside

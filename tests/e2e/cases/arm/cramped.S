#include "asm.h"

function two_bytes
	bx	lr
end two_bytes

function four_bytes
	adds	r0, #1
	bx	lr
end four_bytes

function loops_to_entry
1:	subs	r0, #1
	bne	1b
	bx	lr
end loops_to_entry

function loops_past_entry
	movs	r1, #0
1:	adds	r1, #1
	subs	r0, #1
	bne	1b
	mov	r0, r1
	bx	lr
end loops_past_entry

/* Branches to its second instruction by an address that no analysis can see. */
function loops_unseen
	movs	r1, #0
1:	adds	r1, #2
2:	mov	r2, pc
	subs	r2, #2b + 4 - 1b - 1
	subs	r0, #1
	it	ne
	bxne	r2
	mov	r0, r1
	bx	lr
end loops_unseen

function starts_with_cbz
	cbz	r0, 1f
	movs	r0, #1
1:	adds	r0, #1
	bx	lr
end starts_with_cbz

/* Its return site has two bytes before the next function. */
function returns_at_once
	push	{r4, lr}
	bl	two_bytes
	pop	{r4, pc}
end returns_at_once

function maybe_tail_call
	lsls	r1, r0, #31
	bne	tail_callee
	bx	lr
end maybe_tail_call

function tail_callee
	negs	r0, r0
	bx	lr
end tail_callee

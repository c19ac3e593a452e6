#include "asm.h"

function two_bytes
	ret
end two_bytes

function two_more
	ret
end two_more

function loops_past_entry
	c.li	a0, 0
1:	c.addi	a0, 2
	addi	a1, a1, -1
	bnez	a1, 1b
	ret
end loops_past_entry

function loops_unseen
	c.li	a0, 0
	c.addi	a0, 3
	addi	a1, a1, -1
	beqz	a1, 1f
	jr	a2
1:	ret
end loops_unseen

/* The jump of large code covers the first four. */
function loops_unseen_further
	c.li	a0, 0
	c.addi	a0, 1
	c.addi	a0, 2
	c.addi	a0, 4
	addi	t0, a1, -1
	mv	a1, t0
	beqz	a1, 1f
	jr	a2
1:	ret
end loops_unseen_further

/* A jump ends in the middle of the second instruction. */
function straddles
	c.addi	a0, 1
	addi	a0, a0, 1000
	ret
end straddles

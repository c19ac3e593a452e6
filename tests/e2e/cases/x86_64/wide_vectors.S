#include "asm.h"

function starts_with_load
	vmovdqu8 .Lfirst(%rip), %ymm16
	ret
end starts_with_load

function starts_with_compare
	vpcmpb $0, .Lsecond(%rip), %ymm16, %k1
	ret
end starts_with_compare

function starts_with_mask_move
	kmovd %k1, %eax
	ret
end starts_with_mask_move

	.section .rodata
.Lfirst:
	.fill 32, 1, 7
.Lsecond:
	.fill 16, 1, 9
	.fill 16, 1, 7

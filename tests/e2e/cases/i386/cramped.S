#include "asm.h"

function one_byte
	ret
end one_byte

function two_bytes
	inc	%eax
	ret
end two_bytes

function loops_to_entry
1:	dec	%eax
	jnz	1b
	ret
end loops_to_entry

/* Branches back by an address that no analysis can see. */
.macro loops name, filler
function \name
	push	%eax
	.fill	\filler, 1, 0x90
1:	inc	%eax
	decl	(%esp)
	mov	$1b + 0x5000, %ecx
	lea	-0x5000(%ecx), %ecx
	jz	2f
	jmp	*%ecx
2:	pop	%ecx
	ret
end \name
.endm

	loops	loops_to_second, 0
	loops	loops_to_fifth, 3

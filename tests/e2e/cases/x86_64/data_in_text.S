#include "asm.h"

	.globl like_padding, like_calls, typed_table

function has_no_size
	lea 2(%rdi), %eax
	ret

like_calls:
	.byte 0xe8, 0, 0, 0, 0, 0xe8, 0, 0, 0, 0

function is_tiny
	mov %edi, %eax
	ret
end is_tiny

like_padding:
	.fill 8, 1, 0x90
	.fill 8, 1, 0xcc

	.type typed_table, @object
typed_table:
	.byte 0, 1, 4, 9, 16, 25, 36, 49
end typed_table

function passes_text
	call takes_text
	.asciz "inline text"
end passes_text

function takes_text
	pop %rax
	ret
end takes_text

// The linked helper, as data in ptr-trace itself.

	.section .rodata
	.balign	8
	.globl	x86_helper, x86_helper_end
x86_helper:
	.incbin	HELPER_IMAGE
x86_helper_end:

	.section .note.GNU-stack, "", @progbits

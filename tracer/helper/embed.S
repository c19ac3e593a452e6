// The linked helper, as data in ptr-trace itself. Those of the other back ends are empty.

	.section .rodata
	.balign	8
	.irp	machine, x86_64, aarch64, riscv64, arm
	.globl	\machine\()_helper, \machine\()_helper_end
\machine\()_helper:
	.ifc	\machine, HELPER_MACHINE
	.incbin	HELPER_IMAGE
	.endif
\machine\()_helper_end:
	.endr

	.section .note.GNU-stack, "", %progbits

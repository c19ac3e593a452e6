// The linked helpers, as data in ptr-trace itself. Those of the other back ends are empty.

#undef i386

	.section .rodata
	.balign	8
	.irp	machine, x86_64, i386, aarch64, riscv64, arm
	.globl	\machine\()_helper, \machine\()_helper_end
\machine\()_helper:
	.irp	built, HELPER_MACHINES
	.ifc	\machine, \built
	.incbin	"\machine\().bin"
	.endif
	.endr
\machine\()_helper_end:
	.endr

	.section .note.GNU-stack, "", %progbits

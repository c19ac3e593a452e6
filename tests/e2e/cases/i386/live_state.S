#include "asm.h"

#define STATE_SIZE 36

function does_nothing
	nopl	0x100(%eax)
	ret
end does_nothing

function keeps_registers
	pusha
	mov	36(%esp), %esi
	sub	$STATE_SIZE, %esp
	mov	%esp, %edi
	mov	$STATE_SIZE, %ecx
	rep movsb
	.rept	8
	fld1
	.endr
	popa
	popf
	call	does_nothing
	pushf
	pusha
	cld
	.rept	7
	faddp
	.endr
	mov	%esp, %esi
	mov	STATE_SIZE + 36(%esp), %edi
	mov	$STATE_SIZE, %ecx
	rep movsb
	add	$STATE_SIZE, %esp
	popa
	ret
end keeps_registers

#include "asm.h"

function one_byte
	ret
end one_byte

function two_bytes
	nop
	ret
end two_bytes

function three_bytes
	mov %edi, %eax
	ret
end three_bytes

function four_bytes
	lea 1(%rdi), %eax
	ret
end four_bytes

function loops_to_entry
1:	dec %edi
	jnz 1b
	mov %edi, %eax
	ret
end loops_to_entry

function loops_past_entry
	xor %rax, %rax
1:	inc %eax
	dec %edi
	jnz 1b
	ret
end loops_past_entry

/* Branches to its third byte by an address that no analysis can see. */
function loops_unseen
	xor %eax, %eax
1:	add $2, %eax
	lea 1b + 0x5000(%rip), %rcx
	lea -0x5000(%rcx), %rcx
	dec %edi
	jz 2f
	jmp *%rcx
2:	ret
end loops_unseen

function host
	mov %edi, %eax
.Linside_host:
	add $5, %eax
	ret
end host

function guest
	mov $100, %eax
	jmp .Linside_host
end guest

function maybe_tail_call
	test $1, %dil
	jnz tail_callee
	mov %edi, %eax
	ret
end maybe_tail_call

function tail_callee
	mov %edi, %eax
	neg %eax
	ret
end tail_callee

function falls_through
	inc %edi
end falls_through

function fallen_into
	lea (%rdi, %rdi, 2), %eax
	ret
end fallen_into

/* The case after the call starts one byte past its return site. */
function switches
	mov %edi, %edi
	lea .Lcases(%rip), %rcx
	movslq (%rcx, %rdi, 4), %rdx
	add %rcx, %rdx
	mov $10, %eax
	jmp *%rdx
.Lcase0:
	call one_byte
	nop
.Lcase1:
	inc %eax
	ret
.Lcase2:
	add %eax, %eax
	ret
end switches

	.section .rodata
.Lcases:
	.long .Lcase0 - .Lcases, .Lcase1 - .Lcases, .Lcase2 - .Lcases

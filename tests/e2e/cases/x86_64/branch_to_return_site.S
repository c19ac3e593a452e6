#include "asm.h"

function climb
	xor %eax, %eax
	sub $1, %edi
	js 1f
	call climb
1:	add $1, %eax
	ret
end climb

function skips
	xor %eax, %eax
	test %edi, %edi
	jz 1f
	call landmark
1:	add $1, %eax
	ret
end skips

function landmark
	mov $7, %eax
	ret
end landmark

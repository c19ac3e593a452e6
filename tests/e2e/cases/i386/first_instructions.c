// The instruction under a probe means the same after it has been moved.
//
// compile: gcc -O1 -no-pie -fno-pie
//
// record: -F main --no-libcall
// count: starts_with_call=40 starts_with_indirect_call=40 starts_with_stack_call=40 whence=120
// count: calls_next_byte=40 calls_thunk=40 starts_with_jump=40 starts_with_jecxz=80
// count: starts_with_load=80 starts_with_int80=40 pops_arguments=40 returns_struct=40
// part: pops_arguments returns_struct starts_with_call { whence }
#include <sys/syscall.h>

#include "test.h"

extern char after_call[], after_indirect_call[], after_stack_call[], next_byte[], after_thunk[];
extern int cell;

char *starts_with_call(void), *starts_with_indirect_call(void), *whence(void);
char *starts_with_stack_call(char *(*function)(void)), *calls_next_byte(void), *calls_thunk(void);
int starts_with_jump(void), starts_with_load(void);
__attribute__((fastcall)) int starts_with_jecxz(int ecx);
__attribute__((regparm(1))) int starts_with_int80(int eax);

struct triple {
	int a, b, c;
};

OPAQUE __attribute__((stdcall)) int pops_arguments(int a, int b, int c)
{
	return a + b + c;
}

/// It pops the hidden pointer.
OPAQUE struct triple returns_struct(int n)
{
	return (struct triple){ n, n + 1, n + 2 };
}

int main(void)
{
	for (int i = 0; i < 40; i++) {
		CHECK(pops_arguments(i, 2, 3) == i + 5 && returns_struct(i).c == i + 2);
		CHECK(starts_with_call() == after_call);
		CHECK(starts_with_indirect_call() == after_indirect_call);
		CHECK(starts_with_stack_call(whence) == after_stack_call);
		CHECK(calls_next_byte() == next_byte && calls_thunk() == after_thunk);
		CHECK(starts_with_jecxz(0) == 1 && starts_with_jecxz(5) == 2);
		CHECK(starts_with_int80(SYS_getpid) == getpid());
		cell = i;
		CHECK(starts_with_load() == i && starts_with_jump() == i);
	}
	return 0;
}

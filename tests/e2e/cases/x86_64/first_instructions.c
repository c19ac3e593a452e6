// The instruction under a probe means the same after it has been moved.
//
// compile: gcc -O1
// compile: gcc -O1 -static -no-pie
//
// record: -F main --no-libcall
// count: starts_with_call=40 starts_with_indirect_call=40 starts_with_stack_call=40 whence=120
// count: starts_with_jump=40 starts_with_branch=80 starts_with_jrcxz=80 starts_with_syscall=40
// count: starts_with_load=80 starts_with_store=40 starts_with_lea=40 starts_with_repeat=40
#include <sys/syscall.h>

#include "test.h"

extern char after_call[], after_indirect_call[], after_stack_call[];
extern int cell;

char *starts_with_call(void), *starts_with_indirect_call(void), *call_through_stack(void);
int starts_with_jump(void), compare_with_zero(int), starts_with_load(void);
int starts_with_jrcxz(long, long, long, long rcx);
long system_call(long number);
void starts_with_store(void);
int *starts_with_lea(void);
void starts_with_repeat(char *to, const char *from, long unused, long size);

int main(void)
{
	for (int i = 0; i < 40; i++) {
		char copy[8] = "";

		CHECK(starts_with_call() == after_call);
		CHECK(starts_with_indirect_call() == after_indirect_call);
		CHECK(call_through_stack() == after_stack_call);
		CHECK(compare_with_zero(0) == 1 && compare_with_zero(5) == 2);
		CHECK(starts_with_jrcxz(0, 0, 0, 0) == 1 && starts_with_jrcxz(0, 0, 0, 5) == 2);
		CHECK(system_call(SYS_getpid) == getpid());
		cell = i;
		CHECK(starts_with_load() == i);
		starts_with_store();
		CHECK(starts_with_jump() == 1234);
		CHECK(starts_with_lea() == &cell);
		starts_with_repeat(copy, "letters", 0, 8);
		CHECK(!strcmp(copy, "letters"));
	}
	return 0;
}

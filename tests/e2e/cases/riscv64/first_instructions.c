// The instruction under a probe means the same after it has been moved.
//
// compile: gcc -O1
// compile: gcc -O1 -static -no-pie
// compile: gcc -O1 -include large_code.h
//
// record: -F main --no-libcall
// count: starts_with_jal=20 starts_with_jalr=20 starts_with_c_jalr=20 starts_with_far_call=20
// count: whence=80 starts_with_j=20 starts_with_c_j=20 starts_with_far_jump=20 far_callee=20
// count: starts_with_blt=40 starts_with_c_beqz=40 starts_with_ecall=20 starts_with_auipc=20
#include <sys/syscall.h>

#include "test.h"

extern char after_jal[], after_jalr[], after_c_jalr[], after_far_call[];
extern int cell;

char *through_a5(char *(*function)(void)), *starts_with_jal(void), *starts_with_jalr(void);
char *starts_with_c_jalr(void), *starts_with_far_call(void);
long starts_with_j(void), starts_with_c_j(void), starts_with_far_jump(void);
long starts_with_blt(long, long), starts_with_c_beqz(long), system_call(long number);
int *starts_with_auipc(void);

int main(void)
{
	for (int i = 0; i < 20; i++) {
		CHECK(through_a5(starts_with_jal) == after_jal);
		CHECK(through_a5(starts_with_jalr) == after_jalr);
		CHECK(through_a5(starts_with_c_jalr) == after_c_jalr);
		CHECK(through_a5(starts_with_far_call) == after_far_call);
		CHECK(starts_with_j() == 1 && starts_with_c_j() == 1);
		CHECK(starts_with_far_jump() == 3);
		CHECK(starts_with_blt(-1, i) == 1 && starts_with_blt(i, -1) == 2);
		CHECK(starts_with_c_beqz(0) == 1 && starts_with_c_beqz(5) == 2);
		CHECK(system_call(SYS_getpid) == getpid());
		CHECK(starts_with_auipc() == &cell);
	}
	return 0;
}

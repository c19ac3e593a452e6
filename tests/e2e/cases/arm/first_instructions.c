// The instruction under a probe means the same after it has been moved.
//
// compile: gcc -O1 -mthumb -no-pie
// compile: gcc -O1 -marm -static -no-pie
//
// record: -F main --no-libcall
// count: starts_with_bl=20 starts_with_blx=20 starts_with_register_call=20 whence=40
// count: whence_other_set=20 starts_with_b=20 starts_with_beq=40 starts_with_svc=20
// count: starts_with_return=20 starts_with_adr=20 adds_pc=20 loads_word=20 loads_signed_half=20
// count: loads_pair=20 loads_double=20 jumps_by_literal=20 switches=60 switches_far=60
#include <sys/syscall.h>

#include "test.h"

extern char after_bl[], after_blx[], after_register_call[], literals[], pc_of_add[];

char *through_r4(char *(*function)(void));
char *starts_with_bl(void), *starts_with_blx(void), *starts_with_register_call(void);
int starts_with_b(void), compare_with_zero(int), starts_with_return(int), system_call(int number);
char *starts_with_adr(void), *adds_pc(int);
int loads_word(void), loads_signed_half(void), jumps_by_literal(int), switches(int),
	switches_far(int);
long long loads_pair(void);
double loads_double(void);

#ifdef __thumb__
enum { MODE = 1 };
#else
enum { MODE = 0 };
#endif

int main(void)
{
	for (int i = 0; i < 20; i++) {
		CHECK(through_r4(starts_with_bl) == after_bl + MODE);
		CHECK(through_r4(starts_with_blx) == after_blx + MODE);
		CHECK(through_r4(starts_with_register_call) == after_register_call + MODE);
		CHECK(starts_with_b() == 2);
		CHECK(compare_with_zero(0) == 1 && compare_with_zero(5) == 2);
		CHECK(system_call(SYS_getpid) == getpid());
		CHECK(starts_with_return(i) == i && jumps_by_literal(i) == i + 1);
		CHECK(starts_with_adr() == literals && adds_pc(i) == pc_of_add + i);
		CHECK(loads_word() == -2 && loads_signed_half() == -2);
		CHECK(loads_pair() == 0x7fffffffe && loads_double() == 2.25);
		for (int n = 0; n < 3; n++)
			CHECK(switches(n) == 10 + n && switches_far(n) == 20 + n);
	}
	return 0;
}

// The instruction under a probe means the same after it has been moved.
//
// compile: gcc -O1
// compile: gcc -O1 -static -no-pie
//
// record: -F main --no-libcall
// count: starts_with_bl=20 starts_with_blr=20 whence=40 starts_with_b=20 starts_with_b_eq=40
// count: starts_with_cbz=40 starts_with_tbnz=40 starts_with_svc=20 starts_with_ret=20
// count: starts_with_adr=20 starts_with_adrp=20 starts_with_prefetch=20 loads_word=20
// count: loads_signed_word=20 loads_long=20 loads_float=20 loads_double=20 loads_quad=20
#include <sys/syscall.h>

#include "test.h"

extern char after_bl[], after_blr[], literals[];
extern int cell;

char *through_x9(char *(*function)(void)), *starts_with_bl(void), *starts_with_blr(void);
long starts_with_b(void), compare_with_zero(long), starts_with_cbz(long), starts_with_tbnz(long);
long system_call(long number), starts_with_ret(long), starts_with_prefetch(long);
char *starts_with_adr(void);
int *starts_with_adrp(void);
long loads_word(void), loads_signed_word(void), loads_long(void);
float loads_float(void);
double loads_double(void);
long double loads_quad(void);

int main(void)
{
	for (int i = 0; i < 20; i++) {
		CHECK(through_x9(starts_with_bl) == after_bl);
		CHECK(through_x9(starts_with_blr) == after_blr);
		CHECK(starts_with_b() == 2);
		CHECK(compare_with_zero(0) == 1 && compare_with_zero(5) == 2);
		CHECK(starts_with_cbz(0) == 1 && starts_with_cbz(5) == 2);
		CHECK(starts_with_tbnz(1L << 40) == 1 && starts_with_tbnz(5) == 2);
		CHECK(system_call(SYS_getpid) == getpid());
		CHECK(starts_with_ret(i) == i && starts_with_prefetch(i) == i);
		CHECK(starts_with_adr() == literals && starts_with_adrp() == &cell);
		CHECK(loads_word() == 0xfffffffe && loads_signed_word() == -2);
		CHECK(loads_long() == 0x7fffffffe);
		CHECK(loads_float() == 1.5f && loads_double() == 2.25);
		long double quad = loads_quad();
		CHECK(!memcmp((const char *)&quad, literals, sizeof(quad)));
	}
	return 0;
}

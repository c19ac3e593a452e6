/// Sets the GS base, where the fast engine would keep its own pointer, and answers each line of
/// input with what it finds there.
#include <asm/prctl.h>
#include <sys/syscall.h>

#include "test.h"

static long own = 42;

OPAQUE long read_own(void)
{
	long value;

	__asm__ volatile("mov %%gs:0, %0" : "=r"(value));
	return value;
}

int main(void)
{
	CHECK(!syscall(SYS_arch_prctl, ARCH_SET_GS, &own));
	while (next_line())
		SAY("%ld\n", read_own());
	return 0;
}

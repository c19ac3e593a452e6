/// Prints two bounds on how long its last call of nap() took, in nanoseconds. With an argument,
/// it first unmaps its vDSO and waits for a line.
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "test.h"

INLINE long long now(void)
{
	struct timespec time;
	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

OPAQUE long long nap(void)
{
	long long start = now();
	usleep(100000);
	return now() - start;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		CHECK(!munmap((void *)getauxval(AT_SYSINFO_EHDR), 1));
		SAY("ready\n");
		next_line();
	}
	long long inside = 0, outside = 0;
	for (volatile int i = 0; i < 2; i++) {
		long long start = now();
		inside = nap();
		outside = now() - start;
	}
	SAY("%lld %lld\n", inside, outside);
	return 0;
}

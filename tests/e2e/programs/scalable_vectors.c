/// Holds a value in a scalable vector register, which a system call would discard, until SIGUSR1.
#include <signal.h>

#include "test.h"

static volatile int done;

static void on_signal(int number)
{
	done = 1;
}

OPAQUE void spin(const char *before, char *after)
{
#ifdef __aarch64__
	__asm__ volatile(".arch_extension sve; ptrue p0.b, vl32; ld1b z7.b, p0/z, [%0];"
			 "1: ldr w9, [%2]; cbz w9, 1b; st1b z7.b, p0, [%1]"
			 :
			 : "r"(before), "r"(after), "r"(&done)
			 : "x9", "v7", "memory");
#elif defined __riscv
	__asm__ volatile(".option arch, +v; vsetvli zero, %3, e8, m2, ta, ma; vle8.v v8, (%0);"
			 "1: lw t0, (%2); beqz t0, 1b; vse8.v v8, (%1)"
			 :
			 : "r"(before), "r"(after), "r"(&done), "r"(32)
			 : "t0", "memory");
#endif
}

int main(void)
{
	char before[32] = "thirty-two bytes, with the end.", after[32] = "";
	signal(SIGUSR1, on_signal);
	SAY("ready\n");
	spin(before, after);
	SAY("%s\n", memcmp(before, after, sizeof(before)) ? "lost" : "kept");
	return 0;
}

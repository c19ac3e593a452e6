/// Holds a value in a scalable vector register, which a system call would discard, until a line of
/// input arrives. Another thread does the talking.
#include <pthread.h>

#include "test.h"

static volatile int spinning, done;

static void *talk(void *unused)
{
	while (!spinning)
		usleep(1000);
	SAY("spinning\n");
	done = next_line();
	return NULL;
}

OPAQUE void spin(const char *before, char *after)
{
#ifdef __aarch64__
	__asm__ volatile(".arch_extension sve; ptrue p0.b, vl32; ld1b z7.b, p0/z, [%0];"
			 "str %w4, [%2]; 1: ldr w9, [%3]; cbz w9, 1b; st1b z7.b, p0, [%1]"
			 :
			 : "r"(before), "r"(after), "r"(&spinning), "r"(&done), "r"(1)
			 : "x9", "v7", "memory");
#else
	__asm__ volatile(".option arch, +v; vsetvli zero, %4, e8, m2, ta, ma; vle8.v v8, (%0);"
			 "sw %4, (%2); 1: lw t0, (%3); beqz t0, 1b; vse8.v v8, (%1)"
			 :
			 : "r"(before), "r"(after), "r"(&spinning), "r"(&done), "r"(32)
			 : "t0", "memory");
#endif
}

int main(void)
{
	char before[32] = "thirty-two bytes, with the end.", after[32] = "";
	pthread_t talker;
	CHECK(!pthread_create(&talker, NULL, talk, NULL));
	spin(before, after);
	SAY("%s\n", memcmp(before, after, sizeof(before)) ? "lost" : "kept");
	return 0;
}

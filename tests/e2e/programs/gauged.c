/// Functions that fault in a known number of pages, reached in several ways.
#include "test.h"

#include <signal.h>
#include <sys/mman.h>

static char *pages;

/// Maps and writes to `count` new pages.
OPAQUE void touch(long count)
{
	long size = sysconf(_SC_PAGESIZE);
	pages = mmap(NULL, count * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	madvise(pages, count * size, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * size] = 1;
}

OPAQUE void nest(int levels)
{
	touch(100);
	if (levels > 1)
		nest(levels - 1);
}

OPAQUE void on_signal(int signal)
{
	touch(200);
}

int main(void)
{
	signal(SIGUSR1, on_signal);
	for (int round = 0; round < 3; round++) {
		nest(2);
		raise(SIGUSR1);
	}
	SAY("touched\n");
	return 0;
}

/// Spends its time in the kernel: in page faults or in system calls.
#include <fcntl.h>
#include <sys/mman.h>

#include "test.h"

static volatile long total;

OPAQUE void store(char *place)
{
	*place = 1;
}

OPAQUE void fill(long pages)
{
	long size = sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	CHECK(memory != MAP_FAILED);
	madvise(memory, pages * size, MADV_NOHUGEPAGE);
	for (long i = 0; i < pages; i++)
		store(memory + i * size);
}

OPAQUE void tiny(void)
{
	total++;
}

OPAQUE void fetch(long calls, size_t size)
{
	static char bytes[1 << 18];
	int fd = open("/dev/urandom", O_RDONLY);
	for (long i = 0; i < calls; i++) {
		CHECK(read(fd, bytes, size) >= 0);
		tiny();
	}
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "fill"))
		fill(atol(argv[2]));
	else
		fetch(atol(argv[2]), !strcmp(argv[1], "fetch") ? 1 << 18 : 0);
	return 0;
}

// Servers copy their code onto huge pages, and put the copy in its place, probes and all.
//
// compile: gcc -O1
//
// record: --no-libcall
// count: work=9
//
// record: -F work
// count: work=9
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

#include "test.h"

extern char _start[], etext[];

OPAQUE int work(int n)
{
	return 3 * n + 1;
}

INLINE void work_thrice(void)
{
	for (volatile int i = 0; i < 3; i++)
		CHECK(work(i) == 3 * i + 1);
}

int main(void)
{
	size_t page = (size_t)getpagesize();
	char *text = _start - (uintptr_t)_start % page;
	// Some linkers put constants in the last page of code.
	size_t size = ((size_t)(etext - text) + page - 1) / page * page;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	work_thrice();
	memcpy(copy, text, size);
	CHECK(!mprotect(copy, size, PROT_READ | PROT_EXEC));
	CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) == text);
	CHECK(!mprotect(text, size, PROT_READ | PROT_EXEC));
	work_thrice();
	CHECK(dlopen("libm.so.6", RTLD_NOW));
	work_thrice();
	return 0;
}

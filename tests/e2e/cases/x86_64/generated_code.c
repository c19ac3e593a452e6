// Generated code calls traced functions, and is then checked, rewritten and unmapped. Its return
// sites are never patched, yet the frames close.
//
// compile: gcc -O2
//
// record: -F main --no-libcall
// arguments: writable
// tree: main { run { twice } run { twice } run { twice } run { forward { twice } } }
//
// record: -F main --no-libcall
// arguments: protected
// tree: main { run { twice } run { twice } run { twice } run { forward { twice } } }
#include <sys/mman.h>

#include "test.h"

enum { PAGE = 4096 };

struct piece {
	const char *start, *end;
};

extern const struct piece adds_one, adds_nine;

static int run_protection = PROT_READ | PROT_EXEC;

OPAQUE int twice(int n)
{
	return 2 * n;
}

OPAQUE int forward(int n)
{
	return twice(n);
}

OPAQUE int run(void *page, struct piece piece, int (*callee)(int))
{
	size_t size = piece.end - piece.start;

	CHECK(!mprotect(page, PAGE, PROT_READ | PROT_WRITE));
	memcpy(page, piece.start, size);
	CHECK(!mprotect(page, PAGE, run_protection));
	int result = ((int (*)(int, int (*)(int)))page)(10, callee);
	CHECK(!memcmp(page, piece.start, size));
	return result;
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "writable"))
		run_protection |= PROT_WRITE;
	for (int i = 0; i < 2; i++) {
		void *page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		CHECK(run(page, adds_one, twice) == 21);
		CHECK(run(page, adds_nine, i ? forward : twice) == 29);
		munmap(page, PAGE);
	}
	return 0;
}

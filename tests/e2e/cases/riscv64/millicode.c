// Prologues and epilogues that are routines of the compiler's are no calls of the program's. Nor
// does it matter whether the linker has shortened the calls.
//
// compile: gcc -Os -msave-restore
// compile: gcc -Os -mno-relax
// compile: gcc -Os -msave-restore -include large_code.h
//
// record: -F main --no-libcall
// tree: main { outer { inner { leaf leaf } inner { leaf leaf } } }
#include "test.h"

OPAQUE int leaf(int n)
{
	return n + 1;
}

OPAQUE int inner(int a, int b)
{
	int first = leaf(a);
	return first * leaf(b);
}

OPAQUE int outer(int a, int b, int c)
{
	int first = inner(a, b);
	return first + inner(b, c) + a;
}

int main(void)
{
	CHECK(outer(1, 2, 3) == 19);
	return 0;
}

// A tail call to the other instruction set goes through a bridge that the linker makes. That is no
// function, even where nothing names it, and what lies beyond it is found.
//
// compile: gcc -O2 -s
// compile: gcc -O2 -s -fuse-ld=gold
// compile: gcc -O2 -s -fuse-ld=lld
// compile: gcc -O2 -s -fuse-ld=mold
//
// record: -F main
// tree: main { sub { sub { getppid } } sub { getpid } }
#include "test.h"

__attribute__((target("arm"))) OPAQUE int in_arm(int n)
{
	return getppid() + n;
}

__attribute__((target("thumb"))) OPAQUE int to_arm(int n)
{
	return in_arm(n + 1);
}

__attribute__((target("thumb"))) OPAQUE int to_library(void)
{
	return getpid();
}

int main(void)
{
	CHECK(to_arm(1) > 2);
	CHECK(to_library() > 0);
	return 0;
}

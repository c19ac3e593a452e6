// A stripped program still has a main, with or without unwind tables, and functions that only a
// pointer leads to are found too.
//
// compile: gcc -O2 -s
// compile: gcc -O2 -s -no-pie -fno-pie
// compile: gcc -O2 -s -static
// compile: gcc -O2 -s -static-pie
// compile: gcc -O2 -s -fno-asynchronous-unwind-tables
// compile: gcc -Os -s -static -fno-asynchronous-unwind-tables
// compile: clang -O2 -s -fuse-ld=lld
// compile: musl-gcc -O2 -s
// compile: musl-gcc -Os -s -static -fno-asynchronous-unwind-tables
//
// record: -F main
// status: 6
// tree: main { sub { sub sub } sub { sub sub { sub } } }
#include "test.h"

static volatile int total;

OPAQUE static void add_one(void)
{
	total += 1;
}

OPAQUE static void add_two(void)
{
	total += 2;
}

OPAQUE static void add_one_indirectly(void)
{
	add_one();
	BARRIER();
}

static void (*volatile steps[])(void) = { add_two, add_one_indirectly };

OPAQUE static void take_step(int index)
{
	add_one();
	steps[index]();
	BARRIER();
}

int main(void)
{
	take_step(0);
	take_step(1);
	return total + 1;
}

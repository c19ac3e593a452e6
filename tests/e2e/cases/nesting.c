// The tree does not depend on the compiler, the linker or the C library.
//
// compile: gcc -O0 -g
// compile: gcc -O2
// compile: gcc -O3 -flto
// compile: gcc -O2 -pg
// compile: gcc -Os -no-pie -fno-pie
// compile: gcc -O2 -fcf-protection -fstack-protector-all
// compile: gcc -O2 -fpatchable-function-entry=5,2
// compile: gcc -O2 -static
// compile: gcc -O2 -static-pie
// compile: clang -O0
// compile: clang -O2 -g
// compile: musl-gcc -O2
// compile: musl-gcc -O2 -static
//
// record: -F main
// status: 9
// tree: main { pair { tick tick } descend { descend { descend { tick } } } tick }
#include "test.h"

static volatile int ticks = 5;

OPAQUE void tick(void)
{
	ticks++;
}

OPAQUE void pair(void)
{
	tick();
	tick();
	BARRIER();
}

OPAQUE void descend(int levels)
{
	if (levels)
		descend(levels - 1);
	else
		tick();
	BARRIER();
}

int main(void)
{
	pair();
	descend(2);
	tick();
	return ticks;
}

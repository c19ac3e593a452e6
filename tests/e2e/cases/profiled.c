// The profiling calls of a -pg build are glue. Its start-up code does call atexit, which the linker
// puts in the program like any other function.
//
// compile: gcc -O1 -pg
// compile: gcc -O1 -pg -mfentry
//
// record:
// tree: atexit { __cxa_atexit } main { work }
#include "test.h"

static volatile int worked;

OPAQUE static void work(void)
{
	worked = 1;
}

int main(void)
{
	work();
	return !worked;
}

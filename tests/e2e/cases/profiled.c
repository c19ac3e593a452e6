// The profiling calls of a -pg build are glue, and so is the call of atexit in its start-up code.
//
// compile: gcc -O1 -pg
// compile: gcc -O1 -pg -mfentry
//
// record:
// tree: main { work }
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

/// gcc -O2 turns scale() into a clone with a constant argument.
#include "test.h"

static volatile int total;

__attribute__((noinline)) static void scale(int value, int factor)
{
	for (int i = 0; i < factor; i++)
		total += value * factor;
}

OPAQUE void scale_twice(int value)
{
	scale(value, 7);
	scale(value + 1, 7);
	BARRIER();
}

int main(int argc, char **argv)
{
	scale_twice(argc);
	return 0;
}

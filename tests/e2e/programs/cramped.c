/// Calls an empty function as often as its argument says. Then it calls the function that lies
/// straight after that one, three times.
#include "test.h"

OPAQUE void nothing(void)
{
	BARRIER();
}

OPAQUE long neighbour(long value)
{
	return value * 7 + 1;
}

int main(int argc, char **argv)
{
	for (long i = atol(argv[1]); i > 0; i--)
		nothing();
	SAY("%ld\n", neighbour(neighbour(neighbour(argc))));
	nothing();
	return 0;
}

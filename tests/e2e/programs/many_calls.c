/// Makes as many calls as its argument says, two levels below main(), and then one more.
#include "test.h"

static volatile long total;

OPAQUE void leaf(void)
{
#ifdef ROUNDS
	// An emulator takes few interrupts in a function of one block.
	for (int i = 1; i < ROUNDS; i++)
		total++;
#endif
	total++;
}

OPAQUE void branch(void)
{
	for (int i = 0; i < 9; i++)
		leaf();
}

OPAQUE void trunk(long calls)
{
	for (long i = 0; i < calls / 10; i++)
		branch();
}

OPAQUE void rare(void)
{
	leaf();
	SAY("%ld\n", total);
}

int main(int argc, char **argv)
{
	trunk(atol(argv[1]));
	rare();
	return 0;
}

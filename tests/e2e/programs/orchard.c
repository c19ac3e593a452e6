/// A small fixed call tree, for the tests of options. Exits with its argument, or 0.
#include "test.h"

static volatile int fruit;

OPAQUE void pick(void)
{
	fruit++;
}

OPAQUE void pick_apple(void)
{
	pick();
}

OPAQUE static void pick_pear(void)
{
	pick();
}

OPAQUE void climb(void)
{
	pick_apple();
	pick_pear();
}

OPAQUE void harvest(void)
{
	climb();
	pick();
}

OPAQUE void sell(void)
{
	SAY("%d sold\n", fruit);
}

int main(int argc, char **argv)
{
	harvest();
	pick_pear();
	sell();
	return argc > 1 ? atoi(argv[1]) : 0;
}

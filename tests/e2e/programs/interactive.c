/// Counts lines from the terminal, and survives Ctrl-C.
#include <signal.h>

#include "test.h"

OPAQUE void on_interrupt(int number)
{
	SAY("caught the interrupt\n");
}

OPAQUE void acknowledge(int number)
{
	SAY("line %d\n", number);
}

int main(void)
{
	int lines = 0;

	signal(SIGINT, on_interrupt);
	CHECK(tcgetpgrp(0) == getpgrp());
	SAY("ready\n");
	while (next_line())
		acknowledge(++lines);
	return 40 + lines;
}

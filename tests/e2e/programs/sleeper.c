/// One slow call among quick ones, and a signal.
#include <signal.h>

#include "test.h"

OPAQUE void quick(void)
{
	BARRIER();
}

OPAQUE void on_signal(int number)
{
	quick();
}

OPAQUE void slow(void)
{
	quick();
	usleep(600 * 1000);
}

OPAQUE void interrupt(void)
{
	raise(SIGUSR1);
}

int main(void)
{
	signal(SIGUSR1, on_signal);
	quick();
	slow();
	interrupt();
	return 0;
}

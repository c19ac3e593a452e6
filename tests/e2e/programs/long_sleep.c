/// Sleeps for an hour in one system call. After SIGUSR1, says how many seconds were left.
#include <signal.h>
#include <time.h>

#include "test.h"

static void on_signal(int number)
{
}

int main(void)
{
	struct timespec left;
	signal(SIGUSR1, on_signal);
	SAY("ready\n");
	CHECK(nanosleep(&(struct timespec){ .tv_sec = 3600 }, &left));
	SAY("%ld.%09ld\n", (long)left.tv_sec, left.tv_nsec);
	return 0;
}

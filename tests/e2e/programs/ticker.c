/// Calls work() under 1,000 timer signals a second, and writes how often to the file "calls".
/// Each signal must find the program in its own code.
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>

#include "context.h"
#include "test.h"

enum { TICKS = 200 };

static volatile int ticks;
static volatile long calls;

OPAQUE void count_tick(void)
{
	ticks++;
}

OPAQUE void work(void)
{
	calls++;
}

/// Leaves the signals that come after the last one wanted out of the count.
static void on_timer(int number, siginfo_t *info, void *context)
{
	Dl_info place;

	CHECK(dladdr((void *)PC_OF((ucontext_t *)context), &place));
	if (ticks < TICKS)
		count_tick();
}

int main(void)
{
	const struct timeval period = { .tv_usec = 1000 };

	sigaction(SIGALRM, &(struct sigaction){ .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO },
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
	while (ticks < TICKS)
		work();
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	dprintf(creat("calls", 0600), "%ld\n", calls);
	return 0;
}

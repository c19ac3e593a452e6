/// Waits in the system call that its argument names, until SIGUSR1 or a line of input ends the
/// wait. Says whether anything else did.
#include <signal.h>
#include <sys/epoll.h>
#include <time.h>

#include "test.h"

static const struct timespec hour = { .tv_sec = 3600 };
static volatile sig_atomic_t signalled;

static void on_signal(int number)
{
	signalled = 1;
}

/// True if the wait ended as it should.
OPAQUE int wait_in(const char *call)
{
	if (!strcmp(call, "read"))
		return next_line();
	if (!strcmp(call, "nanosleep"))
		return nanosleep(&hour, NULL) && signalled;
	if (!strcmp(call, "epoll_wait")) {
		struct epoll_event event = { .events = EPOLLIN };
		int poller = epoll_create1(0);
		CHECK(!epoll_ctl(poller, EPOLL_CTL_ADD, 0, &event));
		return epoll_wait(poller, &event, 1, 3600 * 1000) == 1 && next_line();
	}

	sigset_t wanted;
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	return sigtimedwait(&wanted, NULL, &hour) == SIGUSR1;
}

OPAQUE void report(int as_expected)
{
	SAY("%s\n", as_expected ? "woken" : strerror(errno));
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, on_signal);
	SAY("ready\n");
	for (;;) {
		signalled = 0;
		report(wait_in(argv[1]));
	}
}

/// Waits in the system call that its argument names, until SIGUSR1 or a line of input ends the
/// wait. Says whether anything else did.
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>

#include "test.h"

static const struct timespec hour = { .tv_sec = 3600 };
static volatile sig_atomic_t signalled;

static void on_signal(int number)
{
	signalled = 1;
}

/// The kernel ends a stopped receive with EINTR if the socket has a time limit.
INLINE int receive(void)
{
	int ends[2];
	char byte;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 3600 },
			  sizeof(struct timeval)));
	return recv(ends[0], &byte, 1, 0) < 0 && signalled;
}

/// These calls swap the signal mask while they wait, and must find the old one afterwards.
INLINE int wait_with_mask(const char *call)
{
	sigset_t none, all, after;

	sigemptyset(&none);
	sigfillset(&all);
	sigdelset(&all, SIGTRAP);
	sigprocmask(SIG_SETMASK, &all, NULL);
	int result = !strcmp(call, "ppoll") ? ppoll(NULL, 0, &hour, &none) : sigsuspend(&none);
	sigprocmask(SIG_BLOCK, NULL, &after);
	return result < 0 && signalled && sigismember(&after, SIGUSR1);
}

/// True if the wait ended as it should.
OPAQUE int wait_in(const char *call)
{
	if (!strcmp(call, "read"))
		return next_line();
	if (!strcmp(call, "nanosleep"))
		return nanosleep(&hour, NULL) && signalled;
	if (!strcmp(call, "recv"))
		return receive();
	if (!strcmp(call, "ppoll") || !strcmp(call, "sigsuspend"))
		return wait_with_mask(call);
	if (!strcmp(call, "sem_timedwait")) {
		sem_t never;
		sem_init(&never, 0, 0);
		return sem_timedwait(&never, &(struct timespec){ time(NULL) + 3600, 0 }) &&
		       signalled;
	}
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

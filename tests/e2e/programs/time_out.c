/// After a line of input, waits in the call that its argument names until the time limit, and
/// checks that it was not woken early.
#include <signal.h>
#include <sys/epoll.h>
#include <time.h>

#include "test.h"

enum { LIMIT_MS = 200 };

INLINE long long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

int main(int argc, char **argv)
{
	struct epoll_event event;
	sigset_t none;

	sigemptyset(&none);
	SAY("ready\n");
	next_line();
	// The second wait is made from the same place, and must get its own whole time.
	for (int i = 0; i < 2; i++) {
		long long start = now_us();
		if (!strcmp(argv[1], "epoll_wait"))
			CHECK(epoll_wait(epoll_create1(0), &event, 1, LIMIT_MS) == 0);
		else
			CHECK(sigtimedwait(&none, NULL,
					   &(struct timespec){ 0, LIMIT_MS * 1000000 }) &&
			      errno == EAGAIN);
		CHECK(now_us() - start >= LIMIT_MS * 1000);
	}
	return 0;
}

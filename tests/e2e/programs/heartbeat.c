/// A server whose 16 threads each wake every two milliseconds, some calls deep. A line of input is
/// answered with the longest time in microseconds that any was late since the line before.
#include <poll.h>
#include <pthread.h>
#include <time.h>

#include "test.h"

enum { THREADS = 16, DEPTH = 12, PERIOD_MS = 2 };

static long longest;

INLINE long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

OPAQUE void serve(int depth)
{
	if (depth)
		serve(depth - 1);
	for (long before = now_us(), now; !poll(NULL, 0, PERIOD_MS); before = now) {
		now = now_us();
		long late = now - before - PERIOD_MS * 1000, seen = 0;
		while (late > seen &&
		       !__atomic_compare_exchange_n(&longest, &seen, late, 0, __ATOMIC_RELAXED,
						    __ATOMIC_RELAXED))
			continue;
	}
}

OPAQUE void *worker(void *unused)
{
	serve(DEPTH);
	abort();
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&thread, NULL, worker, NULL));
	while (next_line())
		SAY("%ld\n", __atomic_exchange_n(&longest, 0, __ATOMIC_RELAXED));
	return 0;
}

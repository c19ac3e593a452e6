/// For each line of input, makes COUNT calls or runs COUNT short threads, then says "done".
/// Usage: batches calls|threads|confined COUNT
#include <pthread.h>

#include "confine.h"

static long total;

OPAQUE void *work(void *unused)
{
	__atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);
	return NULL;
}

INLINE void run_thread(void)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, work, NULL));
	CHECK(!pthread_join(thread, NULL));
}

OPAQUE void run_batch(int threaded, long count)
{
	for (long i = 0; i < count; i++) {
		if (threaded)
			run_thread();
		else
			work(NULL);
	}
}

int main(int argc, char **argv)
{
	int threaded = !strcmp(argv[1], "threads");
	long count = atol(argv[2]);

	SAY("%d\n", getpid());
	if (!strcmp(argv[1], "confined"))
		allow_only_read_write_and_exit();
	while (next_line()) {
		run_batch(threaded, count);
		CHECK(write(1, "done\n", 5) == 5);
	}
	_exit(total % count != 0);
}

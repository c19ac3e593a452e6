// No call is lost while 500 threads are alive and passing the same probes.
//
// compile: gcc -O2 -pthread
//
// record: --no-libcall
// count: main=1 worker=500 step=5000 add=5000
//
// record: -F worker -D 2
// count: main=0 worker=500 pthread_barrier_wait=1000 step=5000 add=0
//
// record: -P add
// arguments: more-than-there-are-rings
// count: add=12000
#include <pthread.h>

#include "test.h"

enum { MOST_THREADS = 1200 };

static pthread_barrier_t together;
static long total;

OPAQUE void add(int amount)
{
	__atomic_add_fetch(&total, amount, __ATOMIC_RELAXED);
}

OPAQUE void step(int number)
{
	add(number);
	BARRIER();
}

OPAQUE void *worker(void *unused)
{
	pthread_barrier_wait(&together);
	for (int i = 0; i < 10; i++)
		step(i);
	pthread_barrier_wait(&together);
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MOST_THREADS];
	int count = argc > 1 ? MOST_THREADS : 500;

	// Stacks of the usual size would not fit in 32 bits.
	pthread_attr_t small;
	CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 256 * 1024));
	pthread_barrier_init(&together, NULL, (unsigned)count);
	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], &small, worker, NULL));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	SAY("%ld\n", total);
	return 0;
}

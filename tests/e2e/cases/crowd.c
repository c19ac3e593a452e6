// No call is lost while 500 threads are alive and passing the same probes.
//
// compile: gcc -O2 -pthread
//
// record: --no-libcall
// count: main=1 worker=500 step=5000 add=5000
//
// record: -F worker -D 2
// count: main=0 worker=500 pthread_barrier_wait=1000 step=5000 add=0
#include <pthread.h>

#include "test.h"

enum { THREADS = 500 };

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

int main(void)
{
	static pthread_t threads[THREADS];

	// Stacks of the usual size would not fit in 32 bits.
	pthread_attr_t small;
	CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 256 * 1024));
	pthread_barrier_init(&together, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], &small, worker, NULL));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	SAY("%ld\n", total);
	return 0;
}

// Threads keep crossing probes that others lift and put back as they enter and leave the filter.
//
// compile: gcc -O2 -pthread
//
// record: --no-libcall
// count: worker=4 shown=2000 hidden=2000 leaf=8000
//
// record: -F shown
// count: worker=0 shown=2000 hidden=0 leaf=4000
//
// record: -N hidden --no-libcall
// count: worker=4 shown=2000 hidden=0 leaf=4000
#include <pthread.h>

#include "test.h"

static long total;

OPAQUE void leaf(void)
{
	__atomic_add_fetch(&total, 1, __ATOMIC_RELAXED);
}

OPAQUE void shown(void)
{
	leaf();
	leaf();
}

OPAQUE void hidden(void)
{
	leaf();
	leaf();
}

OPAQUE void *worker(void *unused)
{
	for (int i = 0; i < 500; i++) {
		shown();
		hidden();
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		CHECK(!pthread_create(&threads[i], NULL, worker, NULL));
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	return total != 8000;
}

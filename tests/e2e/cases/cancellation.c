// A cancelled thread runs its clean-up handler, which glibc reaches by longjmp or by unwinding.
//
// compile: gcc -O1 -pthread
// compile: gcc -O1 -pthread -fexceptions
//
// record: -P '^(worker|hold|wait_forever|clean_up)$'
// tree: worker[unwound] { hold[unwound] { wait_forever[unwound] clean_up } }
//
// record:
// count: worker=1 clean_up=1 pthread_cancel=1 pthread_join=1
#include <pthread.h>
#include <semaphore.h>

#include "test.h"

static sem_t waiting;

OPAQUE void clean_up(void *unused)
{
	SAY("cleaned up\n");
}

OPAQUE void wait_forever(void)
{
	sem_post(&waiting);
	pause();
}

OPAQUE void hold(void)
{
	pthread_cleanup_push(clean_up, NULL);
	wait_forever();
	pthread_cleanup_pop(0);
}

OPAQUE void *worker(void *unused)
{
	hold();
	return NULL;
}

int main(void)
{
	pthread_t thread;
	void *result;

	sem_init(&waiting, 0, 0);
	CHECK(!pthread_create(&thread, NULL, worker, NULL));
	sem_wait(&waiting);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	return result != PTHREAD_CANCELED;
}

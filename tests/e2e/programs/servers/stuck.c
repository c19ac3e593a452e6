// Gets stuck in the way that its argument names, and says "ready" before it does. The tests know
// the numbers of the lines in take() and doze().
#include <pthread.h>
#include <string.h>

#include "../test.h"

pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both;
volatile int sink;

OPAQUE void take(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(second);
	pthread_mutex_unlock(first);
	sink = first == second;
}

INLINE void doze(int tries)
{
	pause();
	sink = tries;
}

OPAQUE void *serve(void *name)
{
	doze(3);
	return name;
}

OPAQUE void *take_backwards(void *unused)
{
	take(&journal, &cache);
	return NULL;
}

OPAQUE void *use_table(void *writes)
{
	CHECK(!(writes ? pthread_rwlock_wrlock(&table) : pthread_rwlock_rdlock(&table)));
	return NULL;
}

OPAQUE void *leave_locked(void *unused)
{
	pthread_mutex_lock(&cache);
	return NULL;
}

static pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, function, argument));
	return thread;
}

int main(int count, char **words)
{
	pthread_barrier_init(&both, NULL, 2);
	SAY("ready\n");
	if (!strcmp(words[1], "deadlock")) {
		start(take_backwards, NULL);
		take(&cache, &journal);
	} else if (!strcmp(words[1], "table")) {
		pthread_rwlock_wrlock(&table);
		start(use_table, NULL);
		pthread_join(start(use_table, &table), NULL);
	} else if (!strcmp(words[1], "abandoned")) {
		pthread_join(start(leave_locked, NULL), NULL);
		pthread_mutex_lock(&cache);
	} else {
		for (int i = 0; i < 3; i++)
			start(serve, i || count < 3 ? NULL : &cache);
		pause();
	}
	return 0;
}

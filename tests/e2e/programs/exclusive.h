/// The body of exclusive.c. A stop between the load and the store would make these loop for ever.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "test.h"

enum { ROUNDS = 100 };

void starts_with_load(long *counter), loads_after_call(long *counter),
	has_name_inside(long *counter), branches_inside(long *counter);

static long *guarded;

OPAQUE void *count_up(void *counter)
{
	for (int i = 0; i < ROUNDS; i++) {
		starts_with_load(counter);
		loads_after_call(counter);
		has_name_inside(counter);
		branches_inside(counter);
	}
	return NULL;
}

static void unprotect(int signal)
{
	CHECK(!mprotect(guarded, sizeof(long), PROT_READ | PROT_WRITE));
}

int main(void)
{
	long counter = 0;
	pthread_t other;
	CHECK(!pthread_create(&other, NULL, count_up, &counter));
	count_up(&counter);
	CHECK(!pthread_join(other, NULL) && counter == 2 * 4 * ROUNDS);

	// The load succeeds, and the store faults.
	guarded = mmap(NULL, sizeof(long), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, unprotect);
	count_up(guarded);
	CHECK(*guarded == 4 * ROUNDS);
	return 0;
}

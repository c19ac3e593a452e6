// A coroutine made with makecontext is suspended, resumed, and then finished by another thread.
//
// compile: gcc -O1 -pthread
//
// record: --no-libcall
// count: generator=1 yield=3 resume=4 step=3
// part: generator[suspended] { step yield[suspended] }
// part: generator[resumed,suspended] { yield[resumed] step yield[suspended] }
// part: generator[resumed] { yield[resumed] }
//
// record:
// count: generator=1 yield=3 resume=4 step=3 swapcontext=7
#include <pthread.h>
#include <ucontext.h>

#include "test.h"

static ucontext_t caller, coroutine;

OPAQUE void step(int number)
{
	SAY("step %d\n", number);
}

OPAQUE void yield(void)
{
	CHECK(!swapcontext(&coroutine, &caller));
}

OPAQUE void generator(void)
{
	for (int i = 0; i < 3; i++) {
		step(i);
		yield();
	}
}

OPAQUE void resume(void)
{
	CHECK(!swapcontext(&caller, &coroutine));
}

OPAQUE void *take_over(void *unused)
{
	resume();
	resume();
	return NULL;
}

int main(void)
{
	enum { STACK_SIZE = 256 * 1024 };
	pthread_t thread;

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, generator, 0);
	resume();
	resume();
	CHECK(!pthread_create(&thread, NULL, take_over, NULL));
	return pthread_join(thread, NULL);
}

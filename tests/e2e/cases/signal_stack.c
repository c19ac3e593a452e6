// A handler runs on an alternate stack that lies above the thread's, and leaves it by returning
// and by siglongjmp.
//
// compile: gcc -O1 -pthread
//
// record: -F worker --no-libcall
// tree: worker { provoke { on_signal { decide } }
// tree: provoke[unwound] { on_signal[unwound] { decide[unwound] } }
// tree: provoke[unwound] { on_signal[unwound] { decide[unwound] } } carry_on }
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "test.h"

enum { STACK_SIZE = 256 * 1024 };

static char stacks[2][STACK_SIZE] __attribute__((aligned(4096)));
static sigjmp_buf escape;
static volatile int signals;

OPAQUE void decide(void)
{
	CHECK((char *)__builtin_frame_address(0) > stacks[1]);
	if (signals++)
		siglongjmp(escape, 1);
}

OPAQUE void on_signal(int number)
{
	decide();
}

OPAQUE void provoke(void)
{
	raise(SIGUSR1);
}

OPAQUE void carry_on(void)
{
	SAY("%d signals\n", signals);
}

OPAQUE void *worker(void *unused)
{
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = stacks[1], .ss_size = STACK_SIZE }, NULL));
	sigsetjmp(escape, 1);
	while (signals < 3)
		provoke();
	carry_on();
	return NULL;
}

int main(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stacks[0], STACK_SIZE);
	CHECK(!pthread_create(&thread, &attributes, worker, NULL));
	return pthread_join(thread, NULL);
}

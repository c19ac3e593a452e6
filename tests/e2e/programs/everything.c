/// Makes most kinds of event and value, for the trace that is kept in tests/e2e/traces.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "test.h"

enum color { RED, GREEN };
struct point {
	int x, y;
};

static jmp_buf landing;
static ucontext_t caller, coroutine;
static volatile bool has_run;

OPAQUE double paint(enum color color, struct point at, const char *text, char letter, bool fill,
		    const volatile void *where)
{
	DTRACE_PROBE2(canvas, painted, at.x, at.y);
	return 1.5;
}

OPAQUE void on_signal(int number)
{
	longjmp(landing, 1);
}

OPAQUE void pause_once(void)
{
	swapcontext(&coroutine, &caller);
}

OPAQUE void *work(void *name)
{
	pthread_setname_np(pthread_self(), name);
	has_run = true;
	usleep(1000);
	return NULL;
}

OPAQUE void compete(void)
{
	cpu_set_t one;
	pthread_t thread;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one));
	CHECK(!pthread_create(&thread, NULL, work, "worker"));
	while (!has_run)
		continue;
	CHECK(!pthread_join(thread, NULL));
}

int main(void)
{
	static char stack[1 << 16];
	paint(GREEN, (struct point){ 1, -2 }, "say \"hi\"\n", 'a', true, &has_run);
	CHECK(open("/missing", O_WRONLY | O_CLOEXEC) < 0);
	signal(SIGUSR1, on_signal);
	if (!setjmp(landing))
		raise(SIGUSR1);
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, pause_once, 0);
	swapcontext(&caller, &coroutine);
	swapcontext(&caller, &coroutine);
	compete();
	if (fork())
		wait(NULL);
	_exit(SAY("%s %d\n", "done", 1) < 0);
}

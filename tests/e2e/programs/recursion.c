/// Recurses as deep as its first argument says, on a stack of as many KiB as its second. If that
/// overflows, writes the depth reached to the file "depth" and dies of the fault.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>

#include "context.h"
#include "test.h"

static volatile long depth, limit;
static char signal_stack[256 * 1024];

OPAQUE void recurse(void)
{
	if (++depth < limit)
		recurse();
	BARRIER();
}

static void on_overflow(int number, siginfo_t *info, void *context)
{
	Dl_info faulting, own;

	CHECK(dladdr((void *)PC_OF((ucontext_t *)context), &faulting) && dladdr(recurse, &own));
	CHECK(faulting.dli_fbase == own.dli_fbase);
	dprintf(creat("depth", 0600), "%ld\n", depth);
}

OPAQUE void *start(void *unused)
{
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	recurse();
	SAY("%ld\n", depth);
	return NULL;
}

int main(int argc, char **argv)
{
	struct sigaction once = { .sa_sigaction = on_overflow,
				  .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND };
	pthread_attr_t attributes;
	pthread_t thread;

	sigaction(SIGSEGV, &once, NULL);
	limit = atol(argv[1]);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, atol(argv[2]) * 1024);
	CHECK(!pthread_create(&thread, &attributes, start, NULL));
	return pthread_join(thread, NULL);
}

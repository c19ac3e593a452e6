// The program's use of SIGTRAP is its own. A probe that fires while the signal is blocked or
// ignored makes the kernel reset its action, which must be put back.
//
// compile: gcc -O1
// compile: gcc -O1 -static
//
// record: -P '^(work|on_trap)$'
// arguments: handled
// tree: work on_trap { work } work on_trap { work } work
//
// record: -P '^(work|on_trap)$'
// arguments: blocked
// tree: work on_trap { work } work on_trap { work } work
//
// record: -P '^(work|on_trap)$'
// arguments: ignored
// tree: work work work
//
// record: -P '^(work|on_trap)$'
// arguments: fatal
// status: 133
// tree: work
#include <signal.h>

#include "test.h"

OPAQUE void work(void)
{
	SAY("work\n");
}

OPAQUE void on_trap(int number, siginfo_t *info, void *context)
{
	CHECK(info->si_code == SI_TKILL);
	work();
}

int main(int argc, char **argv)
{
	struct sigaction wanted = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO }, found;
	sigset_t during_work, before;

	if (!strcmp(argv[1], "ignored"))
		wanted = (struct sigaction){ .sa_handler = SIG_IGN };
	if (!strcmp(argv[1], "fatal"))
		wanted = (struct sigaction){ .sa_handler = SIG_DFL };
	sigemptyset(&during_work);
	if (!strcmp(argv[1], "blocked"))
		sigfillset(&during_work);

	sigaction(SIGTRAP, &wanted, NULL);
	for (int i = 0; i < 3; i++) {
		if (i)
			raise(SIGTRAP);
		sigprocmask(SIG_BLOCK, &during_work, &before);
		work();
		sigprocmask(SIG_SETMASK, &before, NULL);
		sigaction(SIGTRAP, NULL, &found);
		CHECK(found.sa_handler == wanted.sa_handler);
	}
	return 0;
}

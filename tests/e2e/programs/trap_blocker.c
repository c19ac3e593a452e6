/// Has a SIGTRAP handler, and blocks every signal. Each line of input makes it call a function
/// and say what has become of the two. At the end of input it raises SIGTRAP.
#include <signal.h>

#include "test.h"

static void on_trap(int number)
{
	SAY("trapped\n");
}

OPAQUE void describe(void)
{
	struct sigaction action;
	sigset_t blocked;

	sigaction(SIGTRAP, NULL, &action);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	SAY("%s, %s\n", action.sa_handler == on_trap ? "handled" : "reset",
	    sigismember(&blocked, SIGTRAP) ? "blocked" : "unblocked");
}

int main(void)
{
	sigset_t all;

	signal(SIGTRAP, on_trap);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	SAY("ready\n");
	while (next_line())
		describe();
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	return raise(SIGTRAP);
}

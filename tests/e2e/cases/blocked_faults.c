// Capturing a wild string can fault in the thread. If the program has blocked or ignored that
// signal, the kernel then resets its action, which must be put back.
//
// compile: gcc -O1
//
// record: -P show -P on_fault -A show@arg1/s
// count: show=12 on_fault=1
#include <signal.h>
#include <sys/mman.h>

#include "test.h"

static volatile int faults;

/// Long enough for a jump, so that the helper reads the string.
OPAQUE void show(const char *text)
{
	static const char *volatile shown;
	shown = text;
}

OPAQUE void on_fault(int number)
{
	faults++;
}

int main(void)
{
	const char *guarded = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *past_the_end = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
	struct sigaction action;
	sigset_t set;

	signal(SIGSEGV, on_fault);
	signal(SIGBUS, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGSEGV);
	sigprocmask(SIG_BLOCK, &set, NULL);
	for (int i = 0; i < 6; i++) {
		show(guarded);
		show(past_the_end);
	}
	CHECK(!sigaction(SIGBUS, NULL, &action) && action.sa_handler == SIG_IGN);
	CHECK(!raise(SIGBUS) && !raise(SIGSEGV) && !faults);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	CHECK(faults == 1);
	return 0;
}

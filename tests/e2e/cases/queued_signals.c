// Real-time signals that arrive among probes keep their order, values and sender.
//
// compile: gcc -O1
//
// record: --no-libcall
// count: on_signal=500 check_order=500
#include <signal.h>
#include <sys/wait.h>

#include "test.h"

enum { SIGNALS = 500, MOST_WORK = 100000 };

static volatile int received;
static volatile pid_t sender;

OPAQUE void check_order(const siginfo_t *info)
{
	CHECK(info->si_code == SI_QUEUE && info->si_pid == sender);
	CHECK(info->si_value.sival_int == received);
	received++;
}

OPAQUE void on_signal(int number, siginfo_t *info, void *context)
{
	check_order(info);
}

OPAQUE void work(void)
{
	BARRIER();
}

int main(void)
{
	int start[2], status;
	char byte = 0;

	sigaction(SIGRTMIN,
		  &(struct sigaction){ .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO }, NULL);
	CHECK(!pipe(start));
	sender = fork();
	if (!sender) {
		CHECK(read(start[0], &byte, 1) == 1);
		for (int i = 0; i < SIGNALS; i++)
			CHECK(!sigqueue(getppid(), SIGRTMIN, (union sigval){ .sival_int = i }));
		_exit(0);
	}
	CHECK(write(start[1], &byte, 1) == 1);
	for (long i = 0; received < SIGNALS; i++) {
		if (i < MOST_WORK)
			work();
	}
	CHECK(wait(&status) == sender);
	return status;
}

// A parent with two workers and a worker's worker, all older than any attach. With an argument, a
// fourth process makes 60 more, one after another.
#include <signal.h>
#include <sys/wait.h>

#include "../test.h"

OPAQUE void serve(int id)
{
	usleep(5000);
}

OPAQUE _Noreturn void work(int id)
{
	for (;;)
		serve(id);
}

static _Noreturn void breed(void)
{
	for (int i = 0; i < 60; i++) {
		if (!fork())
			work(100 + i);
		usleep(3000);
	}
	work(4);
}

int main(int count, char **words)
{
	if (!fork())
		work(1);
	if (!fork())
		work(fork() ? 2 : 3);
	if (count > 1 && !fork())
		breed();
	SAY("ready\n");
	wait(NULL);
}

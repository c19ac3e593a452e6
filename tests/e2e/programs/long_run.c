/// long_run CALLS crash|slow|wait: makes that many calls while a second thread waits. Then it
/// crashes, or makes one slow request and as many calls again, or waits for its input to end.
#include <pthread.h>
#include <sys/resource.h>

#include "test.h"

static volatile long total;
static int *volatile nowhere;

OPAQUE void leaf(void)
{
	total++;
}

OPAQUE void stall(void)
{
	usleep(400 * 1000);
}

OPAQUE void request(long number)
{
	for (int i = 0; i < 9; i++)
		leaf();
	if (number < 0)
		stall();
}

OPAQUE void fault(void)
{
	*nowhere = 1;
}

OPAQUE void serve(long calls, const char *ending)
{
	for (long i = 0; i < calls / 10; i++)
		request(i);
	if (*ending == 'c')
		fault();
	if (*ending == 's') {
		request(-1);
		serve(calls, "");
	}
}

OPAQUE void *idle(void *unused)
{
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }));
	CHECK(!pthread_create(&thread, NULL, idle, NULL));
	if (*argv[2] != 'w')
		serve(atol(argv[1]), argv[2]);
	while (*argv[2] == 'w' && SAY("%ld\n", total) && next_line())
		serve(atol(argv[1]), "");
	return 0;
}

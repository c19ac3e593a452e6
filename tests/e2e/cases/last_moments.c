// A process ends or is replaced while other threads are at probes.
//
// compile: gcc -O1 -pthread
//
// record: --no-libcall
// arguments: exec
// count: main=2 finale=1 last_words=2 busy=3
//
// record: --no-libcall
// arguments: leader
// count: main=1 finale=1 last_words=2 busy=3
//
// record: --no-libcall
// arguments: exit
// status: 3
// count: main=1 busy=3
// part: finale[unfinished] { last_words }
//
// record: --no-libcall
// arguments: fault
// status: 139
// count: main=1 busy=3
// part: finale[unfinished] { last_words }
//
// record: --no-libcall
// arguments: kill
// status: 137
// count: main=1 busy=3
// part: finale[unfinished] { last_words }
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "test.h"

enum { BUSY_THREADS = 3 };

static sem_t started;
static pthread_t leader;
static int *volatile nowhere;

OPAQUE void last_words(void)
{
	SAY("goodbye\n");
}

OPAQUE void spin(void)
{
	for (int i = 0; i < 2000; i++)
		BARRIER();
}

OPAQUE void *busy(void *unused)
{
	sem_post(&started);
	for (;;)
		spin();
}

OPAQUE void *finale(void *how)
{
	for (int i = 0; i < BUSY_THREADS; i++)
		sem_wait(&started);
	last_words();
	if (!strcmp(how, "exec"))
		execl("/proc/self/exe", "last_moments", "again", NULL);
	if (!strcmp(how, "fault"))
		*nowhere = 1;
	if (!strcmp(how, "kill"))
		kill(getpid(), SIGKILL);
	if (!strcmp(how, "exit"))
		exit(3);
	pthread_join(leader, NULL);
	last_words();
	exit(0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (!strcmp(argv[1], "again")) {
		last_words();
		return 0;
	}
	leader = pthread_self();
	sem_init(&started, 0, 0);
	for (int i = 0; i < BUSY_THREADS; i++)
		CHECK(!pthread_create(&thread, NULL, busy, NULL));
	CHECK(!pthread_create(&thread, NULL, finale, argv[1]));
	if (!strcmp(argv[1], "leader"))
		pthread_exit(NULL);
	for (;;)
		pause();
}

/// A few calls with values, for comparing with uftrace. An argument asks for more: `fork`,
/// `thread`, `sleep`, `at-exit` or `address`.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

int leaf(int n)
{
	return n + (getpid() > 0);
}

int twig(int n)
{
	return leaf(n);
}

int trunk(int n)
{
	DTRACE_PROBE(ladder, climbed);
	return twig(n);
}

void nap(void)
{
	usleep(20000);
}

void farewell(void)
{
}

void *climber(void *unused)
{
	twig(2);
	return NULL;
}

void climb_apart(void)
{
	pthread_t thread;
	twig(1);
	pthread_create(&thread, NULL, climber, NULL);
	pthread_join(thread, NULL);
}

int more(const char *what)
{
	if (!strcmp(what, "fork") && !fork())
		return 1;
	if (!strcmp(what, "fork"))
		wait(NULL);
	if (!strcmp(what, "thread"))
		climb_apart();
	if (!strcmp(what, "sleep"))
		nap();
	if (!strcmp(what, "at-exit"))
		atexit(farewell);
	if (!strcmp(what, "address"))
		printf("%p %p\n", (void *)more, (void *)&what);
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 1 && more(argv[1]))
		return twig(1) < 0;
	return trunk(3) < 0;
}

/// For each line of input, a child, a thread or the process itself makes as many calls as the line
/// says.
#include <pthread.h>
#include <sys/wait.h>

#include "test.h"

static volatile long total;

OPAQUE void hot(void)
{
	total++;
}

OPAQUE void burst(long calls)
{
	while (calls--)
		hot();
}

OPAQUE void single(void)
{
	hot();
	BARRIER();
}

static char state_of(pid_t pid)
{
	char path[32], state = 0;
	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	FILE *file = fopen(path, "r");
	CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1);
	fclose(file);
	return state;
}

static void burst_once_asleep(pid_t waiter, long calls)
{
	while (state_of(waiter) != 'S')
		usleep(1000);
	burst(calls);
}

/// The parent is asleep, in a wait or in reading a pipe, before the child starts.
OPAQUE void delegate(long calls, int reads)
{
	int ends[2];
	char letter;
	CHECK(!pipe(ends));
	if (!fork()) {
		burst_once_asleep(getppid(), calls);
		_exit(write(ends[1], "x", 1) != 1);
	}
	CHECK(!reads || read(ends[0], &letter, 1) == 1);
	wait(NULL);
}

static void *work(void *calls)
{
	burst_once_asleep(getpid(), (long)calls);
	return NULL;
}

OPAQUE void share(long calls)
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, work, (void *)calls));
	pthread_join(thread, NULL);
}

/// As a shell, which reaps a job in the background while it waits for a later one that is idle.
OPAQUE void overtake(long calls)
{
	int ends[2];
	char letter;
	CHECK(!pipe(ends));
	if (!fork()) {
		burst_once_asleep(getppid(), calls);
		_exit(0);
	}
	close(ends[1]);
	if (!fork())
		_exit((int)read(ends[0], &letter, 1));
	while (wait(NULL) > 0)
		continue;
}

OPAQUE void drain(void)
{
	char letter;
	CHECK(read(STDIN_FILENO, &letter, 1) == 1);
}

/// As a shell runs `burst | drain`.
OPAQUE void pipeline(long calls)
{
	int data[2], ids[2];
	pid_t reader;
	CHECK(!pipe(data) && !pipe(ids));
	if (!fork()) {
		CHECK(dup2(data[1], STDOUT_FILENO) >= 0 &&
		      read(ids[0], &reader, sizeof(reader)) > 0);
		burst_once_asleep(reader, calls);
		_exit(write(STDOUT_FILENO, "x", 1) != 1);
	}
	if (!fork()) {
		reader = getpid();
		CHECK(dup2(data[0], STDIN_FILENO) >= 0 &&
		      write(ids[1], &reader, sizeof(reader)) > 0);
		drain();
		_exit(0);
	}
	while (wait(NULL) > 0)
		continue;
}

int main(void)
{
	char who[16];
	for (long calls; scanf("%15s %ld", who, &calls) == 2; SAY("done\n")) {
		if (!strcmp(who, "pthread_join"))
			share(calls);
		else if (!strcmp(who, "overtake"))
			overtake(calls);
		else if (!strcmp(who, "drain"))
			pipeline(calls);
		else if (strcmp(who, "self") != 0)
			delegate(calls, !strcmp(who, "read"));
		else if (calls == 1)
			single();
		else
			burst(calls);
	}
	return 0;
}

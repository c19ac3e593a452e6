// Every way to make a process. Its calls are followed, or it is let go with no probe left in it.
//
// compile: gcc -O1 -pthread
// compile: gcc -O1 -pthread -static
//
// record: -P '^(main|spawn|in_child|in_parent)$'
// arguments: fork
// tree: main { in_child spawn in_parent }
// tree: | main[running,unfinished] { spawn[running,unfinished] { in_child } }
//
// record:
// arguments: all
// count: spawn=8 in_child=9 in_parent=8
//
// record: --no-follow
// arguments: separate
// count: main=1 spawn=6 in_child=1 in_parent=6
//
// record: --no-follow
// arguments: all
// count: main=1 spawn=8 in_parent=8
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "test.h"

enum way { FORK, FORK_IN_THREAD, VFORK, POSIX_SPAWN, SYSTEM, CLONE, FAILED_EXEC, CLONE_MEMORY };

static char *again[] = { "./offspring", "child", NULL };
static char child_stack[256 * 1024] __attribute__((aligned(16)));

OPAQUE int in_child(void *unused)
{
	return 7;
}

OPAQUE void in_parent(int status)
{
	CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

OPAQUE void *fork_in_thread(void *unused)
{
	if (!fork())
		_exit(in_child(NULL));
	return NULL;
}

/// Returns the child's wait status.
OPAQUE int spawn(enum way way)
{
	pthread_t thread;
	pid_t child;
	int status;

	switch (way) {
	case FORK:
		if (!fork())
			_exit(in_child(NULL));
		break;
	case FORK_IN_THREAD:
		CHECK(!pthread_create(&thread, NULL, fork_in_thread, NULL));
		pthread_join(thread, NULL);
		break;
	case VFORK:
	case FAILED_EXEC:
		if (!vfork()) {
			execv(way == VFORK ? again[0] : "./missing", again);
			_exit(in_child(NULL));
		}
		break;
	case POSIX_SPAWN:
		CHECK(!posix_spawn(&child, again[0], NULL, NULL, again, environ));
		break;
	case SYSTEM:
		return system("exec ./offspring child");
	case CLONE:
	case CLONE_MEMORY:
		clone(in_child, child_stack + sizeof(child_stack),
		      SIGCHLD | (way == CLONE ? 0 : CLONE_VM), NULL);
		break;
	}
	CHECK(wait(&status) > 0);
	return status;
}

int main(int argc, char **argv)
{
	int status = in_child(NULL);
	if (!strcmp(argv[1], "child"))
		return status;

	enum way last = !strcmp(argv[1], "all") ? CLONE_MEMORY : CLONE;
	if (!strcmp(argv[1], "fork"))
		last = FORK;
	for (enum way way = FORK; way <= last; way++)
		in_parent(spawn(way));
	return 0;
}

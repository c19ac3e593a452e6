/// Prints what a program inherits from its parent, apart from the environment.
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "test.h"

int main(int argc, char **argv)
{
	sigset_t blocked;
	cpu_set_t cpus;

	for (int i = 0; i < argc; i++)
		SAY("argument %s\n", argv[i]);
	for (int fd = 0; fd < 1024; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			SAY("descriptor %d: %#x\n", fd, fcntl(fd, F_GETFL));
	}
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			SAY("ignored %d\n", number);
		if (sigismember(&blocked, number))
			SAY("blocked %d\n", number);
	}
	for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
		struct rlimit limit;
		getrlimit(resource, &limit);
		SAY("limit %d: %ju\n", resource, (uintmax_t)limit.rlim_cur);
	}
	sched_getaffinity(0, sizeof(cpus), &cpus);
	SAY("cpus %d, priority %d\n", CPU_COUNT(&cpus), getpriority(PRIO_PROCESS, 0));
	SAY("group %d, session %d, umask %o\n", getpgrp(), getsid(0), umask(0));
	SAY("personality %#x\n", personality(0xffffffff));
	SAY("no new privileges %d\n", prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
	SAY("children %d\n", waitpid(-1, NULL, WNOHANG | __WALL));
	return 0;
}

/// A library that leaves a stopped copy of its caller at each instruction, on x86-64.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { TRAP_FLAG = 0x100, MOST_COPIES = 4096 };

static pid_t copies[MOST_COPIES];
static int count;
static unsigned long start, size;
static volatile int is_copy, is_over;

static void at_step(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	if (!is_over && registers[REG_RIP] - start < size) {
		assert(count < MOST_COPIES);
		is_copy = !(copies[count] = _Fork());
		if (is_copy) {
			prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
			// This stop waits for the handler's return. An orphaned group would ignore
			// it.
			setpgid(0, 0);
			raise(SIGTSTP);
		} else {
			waitpid(copies[count++], NULL, WUNTRACED);
		}
	}
	registers[REG_EFL] &= ~TRAP_FLAG;
	registers[REG_EFL] |= is_copy || is_over ? 0 : TRAP_FLAG;
}

/// Only the instructions of this function get a copy.
void start_stepping(void *function)
{
	struct sigaction action = { .sa_sigaction = at_step, .sa_flags = SA_SIGINFO };
	Dl_info found;
	ElfW(Sym) * symbol;
	dladdr1(function, &found, (void **)&symbol, RTLD_DL_SYMENT);
	start = (unsigned long)function;
	size = symbol->st_size;
	sigaddset(&action.sa_mask, SIGTSTP);
	signal(SIGTSTP, SIG_DFL);
	sigaction(SIGTRAP, &action, NULL);
	raise(SIGTRAP);
}

/// Prints the copies' ids, and after a line of input lets each come here too.
void stop_stepping(void)
{
	is_over = 1;
	if (is_copy)
		return;
	for (int i = 0; i < count; i++)
		printf("%d%c", copies[i], i + 1 < count ? ',' : '\n');
	fflush(stdout);
	getchar();
	for (int i = 0, status; i < count; i++) {
		kill(copies[i], SIGCONT);
		if (waitpid(copies[i], &status, 0) < 0 || status)
			_exit(1);
	}
}

#include "source/kin.h"

#include "source/drain.h"
#include "source/syscall_names.h"
#include "target/procfs.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *syscall_named(const struct thread *thread, long number)
{
	const struct named_syscall *call =
		thread->tracee.arch == arch_host() ? native_syscalls : compat_syscalls;
	while (call->name && call->number != number)
		call++;
	return call->name ? call->name : "";
}

/// 0 if the descriptor is no pipe.
static uint64_t pipe_at(int tid, int fd)
{
	SCOPED(heap) char *entry = text_format("fd/%d", fd);
	SCOPED(fd) int path = procfs_open(tid, entry, O_PATH);
	struct stat file;
	return !fstat(path, &file) && S_ISFIFO(file.st_mode) ? file.st_ino : 0;
}

static bool has_pipe(int tid, uint64_t pipe)
{
	enum { DESCRIPTORS_TRIED = 10 };
	for (int fd = STDOUT_FILENO; pipe && fd < DESCRIPTORS_TRIED; fd++) {
		if (pipe_at(tid, fd) == pipe)
			return true;
	}
	return false;
}

/// Any other sleep, such as on a timer, is no longer for the tracing.
static bool is_tied(const struct thread *waiter, const struct kin_loss *loss)
{
	struct syscall call;
	if (!procfs_call(waiter->tracee.tid, &call) || call.number < 0)
		return false;
	const char *name = syscall_named(waiter, call.number);
	int first = (int)call.arguments[0];
	// The C library waits for as long as a word holds the thread's id.
	if (loss->tie == KIN_JOIN)
		return !strncmp(name, "futex", strlen("futex")) &&
		       (int)call.arguments[2] == loss->tid;
	// A child inherits the standard input, and does not write to it.
	if (loss->tie == KIN_PIPE)
		return !strcmp(name, "read") && first &&
		       has_pipe(loss->tid, pipe_at(waiter->tracee.tid, first));
	if (loss->tie == KIN_PIPELINE) {
		uint64_t pipe =
			!strcmp(name, "read") && !first ? pipe_at(waiter->tracee.tid, first) : 0;
		return pipe && pipe == pipe_at(loss->tid, STDOUT_FILENO);
	}
	if (!strcmp(name, "wait4") || !strcmp(name, "waitpid"))
		return first <= 0 || first == loss->pid;
	// As make waits: with no time limit, until SIGCHLD interrupts it.
	struct thread_status status;
	if (!strncmp(name, "pselect6", strlen("pselect6")))
		return !call.arguments[4] && procfs_status(waiter->tracee.tid, &status) &&
		       status.caught >> (SIGCHLD - 1) & 1;
	return !strcmp(name, "waitid") || !strcmp(name, "rt_sigsuspend");
}

static bool loss_since(const struct thread *thread, uint64_t from, uint64_t before,
		       enum kin_tie tie, struct kin_loss *out)
{
	enum { LEAST_LOSS = 200 * NS_PER_US };
	uint64_t lost = writer_time_lost(thread->history.out, thread->history.now) +
			thread->kernel.sleep_lost;
	if (lost < before + LEAST_LOSS)
		return false;
	uint64_t now = now_ns();
	// Samples can put it a little above the time that has passed.
	*out = (struct kin_loss){ tie,
				  thread->tracee.tid,
				  thread->tracee.pid,
				  from,
				  now,
				  MIN(lost - before, now - from) };
	return true;
}

bool kin_take_recent_loss(struct thread *thread, uint64_t began, struct kin_loss *out)
{
	__auto_type passed = &thread->kernel.passed_on;
	if (!loss_since(thread, MAX(passed->at, began), passed->lost, KIN_PIPE, out))
		return false;
	passed->at = out->until;
	passed->lost += out->lost;
	return true;
}

bool kin_whole_loss(const struct thread *thread, uint64_t began, enum kin_tie tie,
		    struct kin_loss *out)
{
	return loss_since(thread, began, 0, tie, out);
}

void kin_pass_loss(struct thread *waiter, const struct kin_loss *loss)
{
	struct kernel_state *state = &waiter->kernel;
	if (!waiter->history.out || !state->running || !is_tied(waiter, loss))
		return;
	drain_until(waiter, UINT64_MAX);
	uint64_t asleep = kernel_asleep_since(waiter, loss->until);
	uint64_t from = MAX(MAX(asleep, loss->from), state->shortened_to);
	if (from >= loss->until)
		return;
	// When in that time the losses came is not known.
	double share = (double)loss->lost / (double)(loss->until - loss->from);
	kernel_shorten_sleep(waiter, (uint64_t)(share * (double)(loss->until - from)));
	// Children that run side by side cannot each take the same time off.
	if (share > 0.5)
		state->shortened_to = loss->until;
}

#include "target/tracee.h"

#include "target/procfs.h"

#include <elf.h>
#include <errno.h>
#include <setjmp.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

#include <linux/audit.h>
#include <linux/ptrace.h>

static long request(int kind, int tid, uintptr_t address, uintptr_t data)
{
	return syscall(SYS_ptrace, kind, tid, address, data);
}

static uintptr_t options(bool launched)
{
	return PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
	       PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD | (launched ? PTRACE_O_EXITKILL : 0);
}

static sigjmp_buf seize_timeout;

static void give_up_seizing(int signal)
{
	siglongjmp(seize_timeout, 1);
}

int tracee_seize(int tid, bool launched)
{
	// Seizing waits for an exec to finish, and an exec waits for us to reap the threads that we
	// have seized already. The kernel restarts the request after any handler that returns.
	volatile int code = EAGAIN;
	sigset_t alarm, before;
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm, &before);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = give_up_seizing }, NULL);
	if (!sigsetjmp(seize_timeout, 1)) {
		sigprocmask(SIG_UNBLOCK, &alarm, NULL);
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
		code = request(PTRACE_SEIZE, tid, 0, options(launched)) ? errno : 0;
	}
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	// It may be ours already, as the child of a thread that is.
	return code && request(PTRACE_INTERRUPT, tid, 0, 0) ? code : 0;
}

void tracee_interrupt(int tid)
{
	request(PTRACE_INTERRUPT, tid, 0, 0);
}

bool tracee_load_regs(struct tracee *tracee)
{
	tracee->regs_changed = false;
	return tracee_read_set(tracee, NT_PRSTATUS, &tracee->regs, sizeof(tracee->regs));
}

bool tracee_store_regs(struct tracee *tracee)
{
	tracee->regs_changed = false;
	return tracee_write_set(tracee, NT_PRSTATUS, &tracee->regs, tracee->arch->regs_size);
}

size_t tracee_read_set(const struct tracee *tracee, unsigned type, void *out, size_t size)
{
	struct iovec where = { out, size };
	return request(PTRACE_GETREGSET, tracee->tid, type, (uintptr_t)&where) ? 0 : where.iov_len;
}

bool tracee_write_set(const struct tracee *tracee, unsigned type, void *set, size_t size)
{
	struct iovec where = { set, size };
	return !request(PTRACE_SETREGSET, tracee->tid, type, (uintptr_t)&where);
}

bool tracee_first_argument(const struct tracee *tracee, long number, uint64_t *out)
{
	if (tracee->arch->first_argument)
		return tracee->arch->first_argument(&tracee->regs, out);
	// The kernel still has it, but shows it only for a thread that it takes to be in a call.
	unsigned type = tracee->arch->syscall_number_set;
	if (type)
		tracee_write_set(tracee, type, &(int){ (int)number }, sizeof(int));
	bool found = procfs_first_argument(tracee->tid, out);
	if (type)
		tracee_write_set(tracee, type, &(int){ -1 }, sizeof(int));
	return found;
}

static bool read_set(int tid, unsigned type, void *out, size_t size)
{
	return tracee_read_set(&(struct tracee){ .tid = tid }, type, out, size);
}

static bool other_request(int tid, int kind, uintptr_t address, void *data)
{
	return !request(kind, tid, address, (uintptr_t)data);
}

struct thread_port tracee_port(const struct tracee *tracee)
{
	return (struct thread_port){ tracee->tid, read_set, other_request };
}

static void leave_stop(struct tracee *tracee, int kind, int signal)
{
	if (tracee->overtaken)
		return;
	if (tracee->regs_changed)
		tracee_store_regs(tracee);
	stops_expect(tracee->queue, tracee->tid);
	request(kind, tracee->tid, 0, (uintptr_t)signal);
}

static int resume_request(enum resume_mode mode)
{
	return mode == RESUME_RUN    ? PTRACE_CONT
	       : mode == RESUME_STEP ? PTRACE_SINGLESTEP
				     : PTRACE_SYSCALL;
}

void tracee_resume(struct tracee *tracee, enum resume_mode mode, int signal)
{
	leave_stop(tracee, tracee->group_stopped ? PTRACE_LISTEN : resume_request(mode), signal);
}

void tracee_detach(struct tracee *tracee, int signal)
{
	leave_stop(tracee, PTRACE_DETACH, signal);
	stops_forget(tracee->queue, tracee->tid);
}

bool tracee_advance(struct tracee *tracee, enum resume_mode mode, int signal, struct stop *out)
{
	if (tracee->overtaken)
		return false;
	// It may have been killed, and its last stop reaped, while we waited for another thread.
	tracee->overtaken = stops_has(tracee->queue, tracee->tid);
	if (tracee->overtaken)
		return false;

	leave_stop(tracee, resume_request(mode), signal);
	*out = stops_wait_for(tracee->queue, tracee->tid);
	tracee->group_stopped = out->kind == STOP_GROUP;
	tracee->overtaken =
		out->kind == STOP_GONE || out->kind == STOP_EXIT || out->kind == STOP_EXEC;
	if (tracee->overtaken)
		stops_put(tracee->queue, *out);
	return !tracee->overtaken;
}

bool tracee_settle(struct tracee *tracee, int signal)
{
	struct stop stop;
	do {
		tracee_interrupt(tracee->tid);
		if (!tracee_advance(tracee, RESUME_RUN, signal, &stop))
			return false;
		signal = stop.kind == STOP_SIGNAL ? stop.signal : 0;
	} while (stop.kind != STOP_INTERRUPT && stop.kind != STOP_GROUP);
	return tracee_load_regs(tracee);
}

enum stop_kind tracee_inspect(int tid, siginfo_t *info)
{
	if (request(PTRACE_GETSIGINFO, tid, 0, (uintptr_t)info))
		return STOP_GONE;
	// In a stop of ptrace's own making, si_code is the upper part of the wait status.
	int code = info->si_code;
	bool made_by_ptrace = code > 0x80 && (code & 0x7f) == info->si_signo;
	return made_by_ptrace ? stop_from_status(tid, code << 8 | 0x7f).kind : STOP_SIGNAL;
}

bool tracee_set_siginfo(int tid, const siginfo_t *info)
{
	return !request(PTRACE_SETSIGINFO, tid, 0, (uintptr_t)info);
}

bool tracee_syscall_stop(int tid, struct syscall_stop *out)
{
	struct ptrace_syscall_info info = { 0 };
	if (request(PTRACE_GET_SYSCALL_INFO, tid, sizeof(info), (uintptr_t)&info) < 0)
		return false;
	*out = (struct syscall_stop){ .is_entry = info.op == PTRACE_SYSCALL_INFO_ENTRY,
				      .is_compat = sizeof(long) == 8 &&
						   !(info.arch & __AUDIT_ARCH_64BIT),
				      .number = info.entry.nr,
				      .result = info.exit.rval };
	memcpy(out->arguments, info.entry.args, sizeof(out->arguments));
	return true;
}

int tracee_event_tid(int tid)
{
	unsigned long message = 0;
	request(PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)&message);
	return (int)message;
}

bool tracee_get_mask(int tid, uint64_t *mask)
{
	return !request(PTRACE_GETSIGMASK, tid, sizeof(*mask), (uintptr_t)mask);
}

bool tracee_set_mask(int tid, uint64_t mask)
{
	return !request(PTRACE_SETSIGMASK, tid, sizeof(mask), (uintptr_t)&mask);
}

bool signal_is_fault(const siginfo_t *info)
{
	int signal = info->si_signo;
	return info->si_code > 0 && (signal == SIGTRAP || signal == SIGILL || signal == SIGSEGV ||
				     signal == SIGBUS || signal == SIGFPE || signal == SIGSYS);
}

bool tracee_has_queued_fault(int tid)
{
	siginfo_t queued[16];
	struct ptrace_peeksiginfo_args which = { .nr = COUNT(queued) };
	uint64_t blocked = 0;
	tracee_get_mask(tid, &blocked);
	long count;
	while ((count = request(PTRACE_PEEKSIGINFO, tid, (uintptr_t)&which, (uintptr_t)queued)) >
	       0) {
		for (long i = 0; i < count; i++) {
			// A trap merges with a SIGTRAP that something else has sent.
			int signal = queued[i].si_signo;
			if ((signal_is_fault(&queued[i]) || signal == SIGTRAP) &&
			    !(blocked & signal_bit(signal)))
				return true;
		}
		which.off += (uint64_t)count;
	}
	return false;
}

uint64_t tracee_rseq_area(int tid)
{
	enum { GET_RSEQ_CONFIGURATION = 0x420f }; // Since Linux 5.13. The address comes first.
	uint64_t address = 0;
	request(GET_RSEQ_CONFIGURATION, tid, sizeof(address), (uintptr_t)&address);
	return address;
}

enum { SET_DISPATCH_CONFIGURATION = 0x4210, GET_DISPATCH_CONFIGURATION }; // Since Linux 6.4.

void tracee_suspend_dispatch(int tid, struct call_dispatch *out)
{
	*out = (struct call_dispatch){ 0 };
	request(GET_DISPATCH_CONFIGURATION, tid, sizeof(*out), (uintptr_t)out);
	if (out->mode)
		request(SET_DISPATCH_CONFIGURATION, tid, sizeof(*out),
			(uintptr_t)(&(struct call_dispatch){ 0 }));
}

void tracee_resume_dispatch(int tid, const struct call_dispatch *dispatch)
{
	if (dispatch->mode)
		request(SET_DISPATCH_CONFIGURATION, tid, sizeof(*dispatch), (uintptr_t)dispatch);
}

long tracee_seccomp_filter(int tid, unsigned index, struct sock_filter *out)
{
	long count = request(PTRACE_SECCOMP_GET_FILTER, tid, index, (uintptr_t)out);
	return count < 0 && errno == ENOENT ? 0 : count;
}

bool tracee_suspend_seccomp(const struct tracee *tracee, bool suspend)
{
	return !request(PTRACE_SETOPTIONS, tracee->tid, 0,
			options(tracee->launched) | (suspend ? PTRACE_O_SUSPEND_SECCOMP : 0));
}

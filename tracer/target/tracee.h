/// One traced thread, and the ptrace requests on it. Unless a function says otherwise, the thread
/// must be stopped. It can be killed at any moment, so any request may fail; its death then
/// arrives as a stop.
#pragma once

#include "arch/arch.h"
#include "target/stops.h"

#include <signal.h>

struct tracee {
	int tid, pid;
	const struct arch *arch;
	struct stop_queue *queue;
	bool launched; ///< We started its first ancestor, and it dies if we do.
	bool is_new;   ///< It is that ancestor, and its program has yet to run an instruction.

	struct regs regs;   ///< Valid after tracee_load_regs(), until it resumes.
	bool regs_changed;  ///< `regs` is written back when it resumes.
	bool group_stopped; ///< It is to stay stopped for job control.
	bool has_bare_call; ///< It is about to make a call of ours, whose result we must see.
	bool overtaken;	    ///< It has left this stop by dying, and a later stop is queued.
};

enum resume_mode { RESUME_RUN, RESUME_TO_SYSCALL, RESUME_STEP };

/// Returns 0 or an errno value; EAGAIN means that stops must be handled before trying again. The
/// thread need not stop for it. Uses SIGALRM.
int tracee_seize(int tid, bool launched);

/// Asks for a STOP_INTERRUPT, running or not. Any other stop cancels the request.
void tracee_interrupt(int tid);

bool tracee_load_regs(struct tracee *tracee);
bool tracee_store_regs(struct tracee *tracee);

/// Returns the size read, or 0.
size_t tracee_read_set(const struct tracee *tracee, unsigned type, void *out, size_t size);
bool tracee_write_set(const struct tracee *tracee, unsigned type, void *set, size_t size);

/// That of the system call `number`, which has just put its result in the same register.
bool tracee_first_argument(const struct tracee *tracee, long number, uint64_t *out);

/// For the back end's functions that need more than `regs`.
struct thread_port tracee_port(const struct tracee *tracee);

static inline uint64_t tracee_pc(const struct tracee *tracee)
{
	return tracee->arch->pc(&tracee->regs);
}

static inline void tracee_set_pc(struct tracee *tracee, uint64_t pc)
{
	tracee->arch->set_pc(&tracee->regs, pc);
	tracee->regs_changed = true;
}

/// A thread that job control has stopped stays so, but reports SIGCONT.
void tracee_resume(struct tracee *tracee, enum resume_mode mode, int signal);
void tracee_detach(struct tracee *tracee, int signal);

/// Resumes the thread, even from a job-control stop, and waits for it to stop again. Returns
/// false, with `overtaken` set, if it dies instead.
bool tracee_advance(struct tracee *tracee, enum resume_mode mode, int signal, struct stop *out);

/// Takes the thread to a STOP_INTERRUPT or STOP_GROUP without running any of its instructions,
/// finishing the system call or delivering the `signal` that it is stopped for. Loads its
/// registers.
bool tracee_settle(struct tracee *tracee, int signal);

/// The kind of stop that the thread is really in, or STOP_GONE if it is in none.
enum stop_kind tracee_inspect(int tid, siginfo_t *info);
bool tracee_set_siginfo(int tid, const siginfo_t *info);

struct syscall_stop {
	bool is_entry;
	bool is_compat;	 ///< It is a 32-bit call on a 64-bit tracer.
	uint64_t number; ///< At entry.
	uint64_t arguments[6];
	int64_t result; ///< At exit.
};

/// Describes a STOP_SYSCALL. Needs Linux 5.3.
bool tracee_syscall_stop(int tid, struct syscall_stop *out);

/// The new thread's id at STOP_CLONE, or the thread's former id at STOP_EXEC. 0 on failure.
int tracee_event_tid(int tid);

static inline uint64_t signal_bit(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

bool tracee_get_mask(int tid, uint64_t *mask);
bool tracee_set_mask(int tid, uint64_t mask);

/// Whether the processor raised this signal, for the instruction that the thread was running.
bool signal_is_fault(const siginfo_t *info);

/// Whether it is such a signal, and the instruction would raise it again.
static inline bool signal_recurs(const struct arch *arch, const siginfo_t *info)
{
	return signal_is_fault(info) && info->si_signo != SIGSYS &&
	       (info->si_signo != SIGTRAP ||
		(!arch->trap_advance && info->si_code == arch->trap_code));
}

/// Whether it is what the inside of a jump patch raises: an undefined or a privileged instruction.
static inline bool signal_may_be_from_patch(const siginfo_t *info)
{
	return info->si_signo == SIGILL ? info->si_code > 0
					: info->si_signo == SIGSEGV && info->si_code == SI_KERNEL;
}

/// Whether a trap or fault is waiting behind the stop that the thread is in.
bool tracee_has_queued_fault(int tid);

/// The address of the thread's struct rseq, or 0.
uint64_t tracee_rseq_area(int tid);

/// The kernel's struct ptrace_sud_config: which system calls the thread has turned into SIGSYS.
struct call_dispatch {
	uint64_t mode, selector, offset, size;
};

void tracee_suspend_dispatch(int tid, struct call_dispatch *out);
void tracee_resume_dispatch(int tid, const struct call_dispatch *dispatch);

/// Copies the thread's seccomp filter number `index`, and returns how many instructions it has: 0
/// past the last filter, and -1 without CAP_SYS_ADMIN. `out` has room for BPF_MAXINSNS.
struct sock_filter;
long tracee_seccomp_filter(int tid, unsigned index, struct sock_filter *out);

/// Turns the thread's seccomp filters off or on again. Needs CAP_SYS_ADMIN.
bool tracee_suspend_seccomp(const struct tracee *tracee, bool suspend);

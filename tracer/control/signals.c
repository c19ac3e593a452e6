/// The program's own signals.
#include "control/session.h"

#include "patch/explore.h"
#include "source/evacuate.h"
#include "source/trap.h"
#include "target/procfs.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/// The right to trace another user's process is no right to signal it, but it may signal itself.
static void send_signal(struct task *task, int signal)
{
	struct remote *remote = &task->thread.space->probes.remote;
	const struct tracee *tracee = &task->thread.tracee;
	if (!syscall(SYS_tgkill, tracee->pid, tracee->tid, signal) || errno != EPERM)
		return;
	siginfo_t info = { .si_signo = signal, .si_code = SI_QUEUE };
	const uint64_t arguments[6] = { (uint64_t)REMOTE_CALL(remote, SYSCALL_GETPID, 0),
					(uint64_t)REMOTE_CALL(remote, SYSCALL_GETTID, 0),
					(uint64_t)signal };
	remote_call_with(remote, SYSCALL_TGSIGQUEUEINFO, arguments, 1 << 3, &info, sizeof(info));
}

/// Stops the task for `info`'s signal again, after our own system calls have cost it that stop.
static bool stop_for_signal(struct task *task, const siginfo_t *info)
{
	struct tracee *tracee = &task->thread.tracee;
	uint64_t mask;
	if (!tracee_get_mask(tracee->tid, &mask))
		return false;
	send_signal(task, info->si_signo);
	tracee_set_mask(tracee->tid, ~signal_bit(info->si_signo));
	struct stop stop = { .kind = STOP_INTERRUPT };
	while (stop.kind != STOP_SIGNAL || stop.signal != info->si_signo) {
		if (!tracee_advance(tracee, RESUME_RUN, stop.kind == STOP_SIGNAL ? stop.signal : 0,
				    &stop))
			return false;
	}
	return tracee_set_mask(tracee->tid, mask) && tracee_set_siginfo(tracee->tid, info);
}

/// Stops the process's other threads, leaving their stops in the queue.
static void hold_siblings(struct session *session, struct task *task)
{
	const struct space *space = task->thread.space;
	uint64_t deadline = now_ns() + STOP_PATIENCE;
	for (bool waiting = true, first = true; waiting && now_ns() < deadline; first = false) {
		waiting = false;
		VEC_EACH(slot, &space->threads) {
			struct task *other = task_of(*slot);
			if (other == task || other->process != task->process || other->parked ||
			    stops_has(&session->queue, other->thread.tracee.tid))
				continue;
			other->is_owed_stop = true;
			if (first)
				tracee_interrupt(other->thread.tracee.tid);
			waiting = true;
		}
		if (waiting)
			stops_collect_all(&session->queue);
	}
}

/// Delivers the signal, and looks at the task once more, at the start of its handler.
static void deliver_and_follow(struct task *task, int signal)
{
	struct thread *thread = &task->thread;
	uint64_t outside, sp = thread->tracee.arch->sp(&thread->tracee.regs);
	if (!tracee_get_mask(thread->tracee.tid, &outside) ||
	    !tracee_settle(&thread->tracee, signal))
		return;
	if (thread->tracee.arch->sp(&thread->tracee.regs) != sp)
		guard_enter_handler(task, signal, outside);
	if (thread->space->phase == SPACE_TRACED)
		explore_call(&thread->space->probes, tracee_pc(&thread->tracee));
	task_resume(task, 0);
}

static bool sibling_has_signal(const struct task *task, int signal)
{
	VEC_EACH(slot, &task->thread.space->threads) {
		int tid = (*slot)->tracee.tid;
		siginfo_t info;
		if (*slot != &task->thread &&
		    ((tracee_inspect(tid, &info) == STOP_SIGNAL && info.si_signo == signal) ||
		     tracee_has_queued_fault(tid)))
			return true;
	}
	return false;
}

/// A fault of the program's own resets a blocked signal's action too, and is then meant to kill.
/// Only SIGTRAP's is not put back at once after a probe.
static bool probe_may_have_reset(const struct task *task, const siginfo_t *info)
{
	return info->si_signo == SIGTRAP || !signal_is_fault(info) ||
	       sibling_has_signal(task, info->si_signo);
}

/// For a signal whose action in the kernel may not be the program's.
static void deliver_guarded(struct session *session, struct task *task, const siginfo_t *info)
{
	// A probe's trap in any thread can reset the action, until the handler has been entered.
	bool is_at_risk = task->process->guard.trapped & signal_bit(info->si_signo);
	if (is_at_risk)
		hold_siblings(session, task);
	if (!is_at_risk || !probe_may_have_reset(task, info) ||
	    !guard_repair(task, info->si_signo) || stop_for_signal(task, info))
		deliver_and_follow(task, info->si_signo);
}

static void deliver_fatal(struct task *task, const siginfo_t *info)
{
	if (!guard_give_up(task, info->si_signo) || stop_for_signal(task, info))
		task_resume(task, info->si_signo);
}

/// Puts the signal that the task is stopped for back in its queue. The wait that it may have ended
/// is taken up again at the stop that follows.
static void keep_pending(struct task *task, int signal)
{
	masks_keep_pending(task, signal);
	tracee_interrupt(task->thread.tracee.tid);
	task_resume(task, signal);
}

/// A blocked SIGTRAP that was pending has been let out by a probe's trap. Handles the trap, which
/// may be at a call that unblocks it. Returns false if the task is left stopped for the signal.
static bool requeue_blocked_trap(struct session *session, struct task *task, const siginfo_t *info)
{
	struct tracee *tracee = &task->thread.tracee;
	task->process->guard.trapped |= signal_bit(SIGTRAP);
	// If its action has been reset, it was blocked by a system call that we have not seen.
	if (guard_repair(task, SIGTRAP))
		masks_absorb(task, masks_hidden(task) | signal_bit(SIGTRAP), false);
	else if (!masks_hold_back(task, SIGTRAP))
		return false;
	tracee_set_pc(tracee, tracee_pc(tracee) + tracee->arch->trap_advance);
	siginfo_t trap = { .si_signo = SIGTRAP, .si_code = tracee->arch->trap_code };
	struct trap_result result = trap_handle(&task->thread, &trap);
	if (task_after_probe(session, task, &result, SIGTRAP))
		return !stop_for_signal(task, info);
	send_signal(task, SIGTRAP);
	return true;
}

static bool may_have_unknown_handlers(const struct probes *probes)
{
	VEC_EACH(module, &probes->modules) {
		if (module->objfile->traced && module->objfile->sparse)
			return true;
	}
	return false;
}

enum disposition { HANDLED, IGNORED, FATAL_OR_STOPPING };

static enum disposition disposition_of(struct task *task, int signal)
{
	const struct signal_action *action = guard_program_action(task, signal);
	if (action)
		return action->handler == (uintptr_t)SIG_IGN ? IGNORED
		       : action->handler		     ? HANDLED
							     : FATAL_OR_STOPPING;
	uint64_t by_default = signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) |
			      signal_bit(SIGWINCH);
	struct thread_status status;
	if (!procfs_status(task->thread.tracee.tid, &status) ||
	    (status.caught & signal_bit(signal)))
		return HANDLED;
	return (by_default | status.ignored) & signal_bit(signal) ? IGNORED : FATAL_OR_STOPPING;
}

/// Applies --signal. Returns whether the signal was meant for that alone.
static bool take_trigger(struct session *session, struct task *task, const siginfo_t *info)
{
	const struct signal_triggers *triggers = &session->config->signals;
	uint64_t bit = signal_bit(info->si_signo);
	if (!(bit & (triggers->trace_on | triggers->trace_off | triggers->finish)))
		return false;
	if (bit & (triggers->trace_on | triggers->trace_off))
		threads_switch_tracing(&session->engine, bit & triggers->trace_on);
	if (bit & triggers->finish)
		writer_stop_at(session->engine.writer, task->thread.history.now.time);
	return !signal_is_fault(info) && disposition_of(task, info->si_signo) != HANDLED;
}

static void deliver(struct session *session, struct task *task, const siginfo_t *info)
{
	int signal = info->si_signo;
	bool is_guarded = guard_program_action(task, signal), is_fault = signal_is_fault(info);
	enum disposition disposition = is_guarded ? disposition_of(task, signal) : HANDLED;
	// A fault kills a program that blocks or ignores its signal.
	if (disposition == FATAL_OR_STOPPING ||
	    (is_fault && (disposition == IGNORED || masks_hold_back(task, signal))))
		deliver_fatal(task, info);
	else if (disposition == IGNORED)
		task_resume(task, 0);
	else if (is_guarded)
		deliver_guarded(session, task, info);
	else if (guard_changes_mask(task, signal) || masks_hide_any(&task->masks) ||
		 may_have_unknown_handlers(&task->thread.space->probes))
		deliver_and_follow(task, signal);
	else
		task_resume(task, signal);
	guard_after_delivery(task, signal);
}

void signal_deliver(struct session *session, struct task *task, const siginfo_t *original)
{
	struct thread *thread = &task->thread;
	struct tracee *tracee = &thread->tracee;
	siginfo_t info = *original;
	int signal = info.si_signo;
	bool is_fault = signal_is_fault(&info);
	if (signal == SIGTRAP && !is_fault && trap_undo_merged(thread) &&
	    requeue_blocked_trap(session, task, &info))
		return;
	if (!is_fault && masks_hold_back(task, signal)) {
		keep_pending(task, signal);
		return;
	}

	uint64_t pc = tracee_pc(tracee);
	thread_evacuate(thread);
	if (is_fault && (uintptr_t)info.si_addr == arch_bytes_at(tracee->arch, pc) &&
	    pc != tracee_pc(tracee)) {
		info.si_addr = (void *)(uintptr_t)arch_bytes_at(tracee->arch, tracee_pc(tracee));
		tracee_set_siginfo(tracee->tid, &info);
	}
	DEBUG(CONTROL, 1, "thread %d gets signal %d", tracee->tid, signal);
	thread_signalled(thread, &info);
	bool is_trigger = take_trigger(session, task, &info);
	if (!is_trigger && tracee->pid == session->root &&
	    signal < (int)COUNT(session->root_signalled_at))
		session->root_signalled_at[signal] = now_ns();
	// Untraced, a signal that is ignored would not even have woken the thread.
	if (is_trigger ||
	    (!is_fault && wait_may_be_cut(task) && disposition_of(task, signal) == IGNORED)) {
		wait_hide_interruption(session, task);
		task_resume(task, 0);
		return;
	}
	wait_allow_interruption(task);
	deliver(session, task, &info);
}

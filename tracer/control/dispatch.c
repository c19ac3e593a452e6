/// What to do at each kind of stop.
#include "control/session.h"

#include "control/fetching.h"
#include "source/trap.h"

#include <errno.h>

/// Only a breakpoint leaves the pc inside an instruction. A SIGTRAP that was sent may have merged
/// with it, which is worth a look if the program has any use for one.
static bool is_plainly_breakpoint(struct task *task)
{
	const struct tracee *tracee = &task->thread.tracee;
	const struct probes *probes = &task->thread.space->probes;
	uint8_t advance = tracee->arch->trap_advance;
	const struct site *site = site_at(probes, tracee_pc(tracee) - advance);
	return advance && !probes->fast && site && site->armed && site->size > advance &&
	       !guard_uses_sigtrap(task);
}

static void at_signal(struct session *session, struct task *task, int signal)
{
	const struct tracee *tracee = &task->thread.tracee;
	siginfo_t info = { .si_signo = SIGTRAP, .si_code = tracee->arch->trap_code };
	// A thread that has been killed since is in another stop, of which we have yet to hear.
	if (!(signal == SIGTRAP && is_plainly_breakpoint(task)) &&
	    tracee_inspect(tracee->tid, &info) != STOP_SIGNAL)
		return;
	// These come again if they are lost, and would mislead the orphan handler once the pc has
	// moved.
	if (signal_recurs(tracee->arch, &info))
		stops_reap(&session->queue, tracee->tid);
	struct trap_result trap = trap_handle(&task->thread, &info);
	if (!trap.ours)
		signal_deliver(session, task, &info);
	else if (task_after_probe(session, task, &trap, info.si_signo))
		task_resume(task, 0);
}

static void show_syscall(struct session *session, struct task *task)
{
	struct syscall_stop stop;
	if (tracee_syscall_stop(task->thread.tracee.tid, &stop)) {
		task->in_syscall = stop.is_entry;
		kernel_at_syscall(&task->thread, &stop);
	} else if (errno == EIO && kernel_forget_syscalls(&session->engine)) {
		session_say(session, REPORT_WARNING, "--syscalls needs Linux 5.3 or later");
	}
}

static void at_end(struct session *session, struct task *task, const struct stop *stop)
{
	if (stop->kind == STOP_GONE && stop->tid == session->root && !session->root_ended) {
		session->root_ended = true;
		session->root_status = stop->status;
	}
	if (task) {
		task->thread.tracee.overtaken = stop->kind == STOP_GONE;
		if (stop->kind == STOP_EXIT && !stop->resumed)
			family_parent_dying(session, task);
		task_remove(session, task);
	}
	map_remove(&session->early_stops, (uint64_t)stop->tid);
	map_remove(&session->strays, (uint64_t)stop->tid);
	if (stop->kind == STOP_EXIT && !stop->resumed)
		tracee_resume(&(struct tracee){ .tid = stop->tid }, RESUME_RUN, 0);
}

static void handle(struct session *session, const struct stop *stop)
{
	if (stop->kind != STOP_SIGNAL && fetching_defers(session, stop))
		return;
	struct task *task = session_task(session, stop->tid);
	DEBUG(CONTROL, 2, "thread %d has stopped, with status %#x", stop->tid, stop->status);
	if (stop->kind == STOP_GONE || stop->kind == STOP_EXIT) {
		at_end(session, task, stop);
		return;
	}
	if (stop->kind == STOP_EXEC || stop->kind == STOP_CLONE)
		descriptors_check(session);
	if (stop->kind == STOP_EXEC) {
		family_executed(session, stop->tid);
		return;
	}
	if (!task && map_get(&session->strays, (uint64_t)stop->tid)) {
		map_remove(&session->strays, (uint64_t)stop->tid);
		tracee_detach(&(struct tracee){ .tid = stop->tid },
			      stop->kind == STOP_SIGNAL ? stop->signal : 0);
		return;
	}
	if (!task) {
		map_put(&session->early_stops, (uint64_t)stop->tid, (uint64_t)stop->status);
		return;
	}

	if (lock_waits_defers(session, task, stop))
		return;
	struct tracee *tracee = &task->thread.tracee;
	tracee->group_stopped = stop->kind == STOP_GROUP;
	if (!task->thread.space) {
		// This is the launched program before its exec.
		task_resume(task, stop->kind == STOP_SIGNAL ? stop->signal : 0);
		return;
	}
	if (!tracee_load_regs(tracee) ||
	    (stop->kind == STOP_SIGNAL && fetching_defers(session, stop)))
		return;
	thread_stopped(&task->thread, stop->time);
	switch (stop->kind) {
	case STOP_SIGNAL:
		at_signal(session, task, stop->signal);
		break;
	case STOP_CLONE:
		family_cloned(session, task, tracee_event_tid(stop->tid));
		task_resume(task, 0);
		break;
	case STOP_SYSCALL:
		task->in_syscall = !task->in_syscall;
		if (session->config->syscalls)
			show_syscall(session, task);
		masks_at_syscall(task);
		wait_at_syscall(session, task);
		task_resume(task, 0);
		break;
	default:
		task_at_rest(session, task);
	}
}

bool session_dispatch(struct session *session)
{
	// With one thread, a second look could find nothing and would cost a system call.
	bool any = stops_collect(&session->queue, session->tasks.count == 1 ? 1 : SIZE_MAX);
	struct stop stop;
	while (stops_take(&session->queue, &stop))
		handle(session, &stop);
	if (session->leaving_spaces) {
		session_continue_leaving(session);
		aside_end_holds(session);
	}
	return any;
}

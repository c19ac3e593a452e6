/// Taking the probes out of an address space and letting its threads go.
#include "control/session.h"

#include "patch/mappings.h"
#include "patch/sites.h"
#include "source/evacuate.h"
#include "source/fast.h"
#include "source/vanished.h"

void space_leave(struct session *session, struct space *space)
{
	if (space->phase >= SPACE_LEAVING)
		return;
	vanished_last_look(space);
	space->phase = SPACE_LEAVING;
	space->deadline = now_ns() + STOP_PATIENCE;
	session->leaving_spaces = true;
	VEC_EACH(thread, &space->threads) {
		if (!task_of(*thread)->parked)
			tracee_interrupt((*thread)->tracee.tid);
		else if (wait_is_watched(&task_of(*thread)->wait))
			task_resume(task_of(*thread), 0); // Its call needs another plan.
	}
}

void session_leave(struct session *session)
{
	session->ending = true;
	descriptors_keep_back(false);
	VEC_EACH(space, &session->engine.spaces)
		space_leave(session, *space);
}

bool space_has_settled(const struct space *space)
{
	// A thread that has not stopped by the deadline is asleep in the kernel, as the parent of a
	// vfork is, and will stop before it runs another instruction.
	VEC_EACH(thread, &space->threads) {
		const struct task *task = task_of(*thread);
		if (!task->parked && !(task->wait.delays_detach && task->in_syscall))
			return now_ns() >= space->deadline;
	}
	return true;
}

/// Undoes what tracing has done to a parked thread.
static void tidy(struct task *task)
{
	struct thread *thread = &task->thread;
	struct tracee *tracee = &thread->tracee;
	probes_use_thread(&thread->space->probes, tracee);
	thread_rewind(thread);
	// Otherwise it may be a killed controller's, whose jumps still need it.
	if (thread->space->probes.fast)
		fast_clear_register(&thread->space->probes.memory, tracee);
	if (tracee->regs_changed)
		tracee_store_regs(tracee);
	finisher_keep_if_used(thread);
	masks_reveal(task);
}

/// Detaches the parked threads. The last one out removes our mappings, while the rest run.
static void release_parked(struct session *session, struct space *space)
{
	SCOPED(vec) VEC(struct task *) parked = { 0 };
	for (int last = 0; last <= 1; last++) {
		VEC_EACH(thread, &space->threads) {
			if (task_of(*thread)->parked && task_of(*thread)->leaves_last == last)
				VEC_PUSH(&parked, task_of(*thread));
		}
	}
	VEC_EACH(task, &parked)
		tidy(*task);
	// Should we be killed, a later attach knows by the handler that something is left.
	VEC_EACH(task, &parked) {
		probes_use_thread(&space->probes, &(*task)->thread.tracee);
		guard_remove(*task);
	}
	VEC_EACH(slot, &parked) {
		struct task *task = *slot;
		if (space->threads.count == 1) {
			probes_use_thread(&space->probes, &task->thread.tracee);
			if (!task->process->guard.handler)
				probes_unmap_all(&space->probes);
			resident_drop_finisher(&space->probes.finisher, &space->probes.remote);
		}
		session_note_left(session, task->process->pid);
		// One that has been killed meanwhile cannot be detached, and its exit is still to
		// come.
		tracee_detach(&task->thread.tracee, 0);
		task_remove(session, task);
	}
}

static void explain_delay(struct session *session, struct space *space)
{
	enum { DELAY_WORTH_A_WORD = NS_PER_S };
	if (!space->deadline || now_ns() < space->deadline + DELAY_WORTH_A_WORD)
		return;
	space->deadline = 0;
	VEC_EACH(thread, &space->threads) {
		if (task_of(*thread)->parked || task_of(*thread)->wait.delays_detach)
			continue;
		session_say(session, REPORT_NOTICE,
			    "the code is restored; waiting for thread %d to wake in the kernel",
			    (*thread)->tracee.tid);
		return;
	}
}

/// A patch lies in one page, so the code is sound after each. We could be killed before the
/// threads are let go, so none may be left half-way through a jump.
static void restore_code(struct space *space)
{
	VEC_EACH(thread, &space->threads) {
		if (task_of(*thread)->parked && thread_rewind(*thread) != IN_PROGRAM)
			tracee_store_regs(&(*thread)->tracee);
	}
	sites_undo(&space->probes);
	space->phase = SPACE_RESTORED;
}

void session_continue_leaving(struct session *session)
{
	session->leaving_spaces = false;
	// Freeing a space moves the last one into its place.
	for (size_t i = session->engine.spaces.count; i--;) {
		struct space *space = session->engine.spaces.items[i];
		session->leaving_spaces |= space->phase >= SPACE_LEAVING;
		if (space->phase == SPACE_LEAVING && space_has_settled(space) &&
		    memory_is_writable(&space->probes.memory)) {
			restore_code(space);
		}
		if (space->phase == SPACE_RESTORED) {
			explain_delay(session, space);
			release_parked(session, space);
		}
	}
}

/// Putting probes into an address space: after exec, or in a process that is running.
#include "control/session.h"

#include "source/context.h"
#include "source/fast.h"
#include "unwind/stacks.h"

/// Makes a stopped task ready to run in a traced space.
static void task_start(struct session *session, struct task *task)
{
	struct thread *thread = &task->thread;
	if (task->started)
		return;
	task->started = true;
	guard_install(task);
	if (!task->masks.is_absorbed)
		masks_absorb(task, masks_hidden(task), true);
	task->process->record->has_helper = thread->space->probes.fast;
	if (!thread->history.start_sp)
		thread->history.start_sp = thread->tracee.arch->sp(&thread->tracee.regs);
	fast_adopt_thread(thread);
}

void task_at_rest(struct session *session, struct task *task)
{
	struct tracee *tracee = &task->thread.tracee;
	struct space *space = task->thread.space;
	userfault_at_rest(&task->thread);
	task->is_owed_stop = false;
	if (tracee->group_stopped)
		wait_allow_interruption(task);
	else
		wait_hide_interruption(session, task);
	if (space->phase == SPACE_TRACED)
		task_start(session, task);
	if (space->phase == SPACE_TRACED || task->wait.delays_detach) {
		task_resume(task, 0);
	} else if (tracee_has_queued_fault(tracee->tid)) {
		// The trap must be taken while we are still here. No instruction runs before it.
		tracee->group_stopped = false;
		thread_resuming(&task->thread);
		tracee_resume(tracee, RESUME_RUN, 0);
	} else {
		task->parked = true;
	}
}

/// Makes a trap harmless to the threads, before there is any.
static void prepare_for_traps(struct session *session, struct thread *const *threads, size_t count)
{
	struct probes *probes = &threads[0]->space->probes;
	// A launched program dies with us.
	const char *obstacle = threads[0]->tracee.launched ? NULL : orphans_map(probes);
	if (obstacle && !threads[0]->tracee.overtaken)
		session_say(session, REPORT_WARNING,
			    "process %d would not survive a SIGKILL of ptrt-control: %s",
			    threads[0]->tracee.pid, obstacle);
	for (size_t i = 0; i < count; i++) {
		struct task *task = task_of(threads[i]);
		guard_install(task);
		task->process->record->is_exposed = obstacle;
		masks_absorb(task, masks_hidden(task), true);
	}
	probes_use_thread(probes, &threads[0]->tracee);
}

void space_unwind(struct space *space, struct thread *const *threads, size_t count,
		  struct unwound_stack *stacks)
{
	SCOPED(heap) struct regs *regs = mem_zeroed(count, sizeof(*regs));
	SCOPED(heap) int *tids = mem_zeroed(count, sizeof(*tids));
	for (size_t i = 0; i < count; i++) {
		regs[i] = finisher_program_regs(threads[i]);
		tids[i] = threads[i]->tracee.tid;
	}
	stacks_unwind(&space->probes, tids, regs, count, stacks);
}

void space_start(struct session *session, struct space *space, bool running)
{
	SCOPED(vec) thread_list parked = space_parked_threads(space);
	if (!parked.count)
		return;
	probes_use_thread(&space->probes, &parked.items[0]->tracee);
	space_update_modules(space, false);
	if (aside_at_start(session, task_of(parked.items[0])))
		return;
	SCOPED(heap) struct unwound_stack *stacks = mem_zeroed(parked.count, sizeof(*stacks));
	if (running)
		space_unwind(space, parked.items, parked.count, stacks);
	space->probes.before_start = !running;
	prepare_for_traps(session, parked.items, parked.count);
	fast_setup(space);
	VEC_EACH(thread, &parked)
		fast_prepare_thread(*thread);
	if (running && !session->root_started && !session->attached)
		budget_before_probes(&session->budget, &session->engine);
	space_arm(space);
	space->probes.before_start = false;
	space->phase = SPACE_TRACED;

	uint64_t now = now_ns();
	for (size_t i = 0; i < parked.count; i++) {
		struct thread *thread = parked.items[i];
		history_advance(thread->space, &thread->history, now);
		thread->history.now.stopped += thread->history.now.time - thread->stopped_at;
		thread->stopped_at = thread->history.now.time;
		context_open(thread, &stacks[i]);
		VEC_FREE(&stacks[i].frames);
		task_start(session, task_of(thread));
		if (running)
			lock_waits_at_attach(session, task_of(thread));
	}
	if (running && space->runtimes.has_fibers)
		context_open_fibers(space);
	VEC_EACH(thread, &parked)
		task_resume(task_of(*thread), 0);
}

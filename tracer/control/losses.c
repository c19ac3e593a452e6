/// Who may be waiting for a thread that tracing has slowed. source/kin.h takes the time off.
#include "control/session.h"

#include "source/kin.h"

/// A few threads are enough: it is rare for any but the first to wait for a child or a thread.
static void pass_loss(struct session *session, int pid, const struct kin_loss *loss)
{
	enum { MOST_THREADS = 4 };
	const struct task *leader = session_task(session, pid);
	const struct space *space = leader && !session->ending ? leader->thread.space : NULL;
	for (size_t i = 0; space && i < MIN(space->threads.count, (size_t)MOST_THREADS); i++) {
		if (space->threads.items[i]->tracee.pid == pid)
			kin_pass_loss(space->threads.items[i], loss);
	}
}

/// A shell starts the commands of a pipeline one after the other.
static void tell_readers(struct session *session, struct task *child)
{
	struct kin_loss loss;
	if (!child->process->parent || !child->thread.history.out ||
	    !kin_take_recent_loss(&child->thread, child->began, &loss))
		return;
	pass_loss(session, child->process->parent, &loss);
	loss.tie = KIN_PIPELINE;
	pass_loss(session, child->process->next_sibling, &loss);
}

void losses_tell_readers(struct session *session)
{
	MAP_EACH(slot, &session->tasks) {
		struct task *task = map_slot_pointer(slot);
		if (task->thread.tracee.tid == task->process->pid)
			tell_readers(session, task);
	}
}

/// The child of process `pid` that `task` is, or descends from. NULL if there is none.
static const struct task *child_above(const struct session *session, const struct task *task,
				      int pid)
{
	enum { MOST_GENERATIONS = 16 };
	for (int i = 0; task && i < MOST_GENERATIONS; i++) {
		if (task->process->parent == pid)
			return session_task(session, task->process->pid);
		task = session_task(session, task->process->parent);
	}
	return NULL;
}

/// A parent that has started other children since goes on waiting, for as long as they take. Then
/// it has lost only as large a share as they are losing.
static void limit_to_younger(const struct session *session, const struct task *ended,
			     struct kin_loss *loss)
{
	enum { MOST_TASKS = 256 };
	double most = -1;
	if (session->tasks.count > MOST_TASKS)
		return;
	MAP_EACH(slot, &session->tasks) {
		const struct task *task = map_slot_pointer(slot);
		const struct task *child = child_above(session, task, ended->process->parent);
		struct kin_loss theirs;
		if (!child || child->began <= ended->began || !task->thread.history.out)
			continue;
		bool has_lost = kin_whole_loss(&task->thread, task->began, KIN_WAIT, &theirs);
		most = MAX(most,
			   has_lost ? (double)theirs.lost / (double)(theirs.until - theirs.from)
				    : 0);
	}
	if (most >= 0)
		loss->lost = MIN(loss->lost, (uint64_t)(most * (double)(loss->until - loss->from)));
}

void losses_tell_of_end(struct session *session, struct task *task)
{
	const struct process *process = task->process;
	bool is_last = process->tasks == 1;
	struct kin_loss loss;
	if (is_last)
		tell_readers(session, task);
	if (!kin_whole_loss(&task->thread, task->began, is_last ? KIN_WAIT : KIN_JOIN, &loss))
		return;
	if (is_last)
		limit_to_younger(session, task, &loss);
	pass_loss(session, is_last ? process->parent : process->pid, &loss);
}

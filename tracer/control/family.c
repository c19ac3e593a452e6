/// New threads, new processes and new programs.
#include "control/session.h"

#include "target/procfs.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#define CLEARS_HANDLERS (UINT64_C(1) << 32) ///< CLONE_CLEAR_SIGHAND

/// What can be told of a clone without its flags.
static uint64_t apparent_flags(const struct tracee *parent, int child)
{
	enum { VFORK_EVENT = 2 << 8 | SIGTRAP };
	struct thread_status status;
	siginfo_t info;
	if (procfs_status(child, &status) && status.pid == parent->pid)
		return CLONE_VM | CLONE_THREAD;
	bool vforks =
		tracee_inspect(parent->tid, &info) == STOP_CLONE && info.si_code == VFORK_EVENT;
	return vforks ? CLONE_VM | CLONE_VFORK : 0;
}

static uint64_t flags_of(const struct probes *probes, const struct syscall *call)
{
	switch (probes->arch->syscall_name(call->number)) {
	case SYSCALL_VFORK:
		return CLONE_VM | CLONE_VFORK;
	case SYSCALL_CLONE:
		return call->arguments[0];
	case SYSCALL_CLONE3:
		return memory_read_word(&probes->memory, call->arguments[0], 8);
	default:
		return 0;
	}
}

static bool is_clone(enum syscall_name name)
{
	return name == SYSCALL_FORK || name == SYSCALL_VFORK || name == SYSCALL_CLONE ||
	       name == SYSCALL_CLONE3;
}

bool family_may_be_growing(const struct task *task)
{
	const struct probes *probes = &task->thread.space->probes;
	struct syscall call;
	if (!procfs_call(task->thread.tracee.tid, &call))
		return !procfs_awaits_vfork_child(task->thread.tracee.tid);
	// The parent of a vfork sleeps once its child is there to be found.
	return is_clone(probes->arch->syscall_name(call.number)) &&
	       !(flags_of(probes, &call) & CLONE_VFORK);
}

static uint64_t clone_flags(const struct task *parent, int child)
{
	const struct tracee *tracee = &parent->thread.tracee;
	struct syscall call = tracee->arch->read_syscall(&tracee->regs);
	// The first argument's register may already hold a result, or -ENOSYS in its place.
	if (tracee->arch->restarts_early && !procfs_first_argument(tracee->tid, &call.arguments[0]))
		return apparent_flags(tracee, child);
	return flags_of(&parent->thread.space->probes, &call);
}

/// Gets the stop that a new child starts in. False if it has died.
static bool first_stop(struct session *session, int tid, struct stop *out)
{
	struct thread_status status;
	bool early = session_take_early_stop(session, tid, out);
	if (!early && !stops_has(&session->queue, tid) &&
	    !(procfs_status(tid, &status) && status.tracer == getpid()))
		return false;
	if (!early)
		*out = stops_wait_for(&session->queue, tid);
	if (out->kind == STOP_INTERRUPT || out->kind == STOP_GROUP)
		return true;
	stops_put(&session->queue, *out);
	return false;
}

static struct space *fork_space(struct session *session, const struct task *parent,
				struct tracee *child)
{
	const struct probes *from = &parent->thread.space->probes;
	struct memory memory = { -1, -1, child->tid };
	struct remote remote = from->remote;
	remote.tracee = child;
	remote.memory = &memory;
	int code = remote_open_memory(&remote, &memory);
	struct space *space = code ? NULL : space_fork(&parent->thread, child, memory);
	if (space || child->overtaken)
		return space;

	session_say(session, REPORT_WARNING, "cannot follow process %d: %s", child->tid,
		    code ? strerror(code) : "the undo journal is full");
	if (!memory_open(&memory, child->tid))
		journal_undo(session->engine.journal, from->journal.id, &memory);
	memory_close(&memory);
	return NULL;
}

static void inherit(struct task *child, const struct task *parent, uint64_t flags)
{
	const struct tracee *theirs = &parent->thread.tracee, *own = &child->thread.tracee;
	masks_inherit(child, parent);
	child->thread.history.start_sp = own->arch->sp(&own->regs) - 1;
	if (own->arch->sp(&own->regs) == theirs->arch->sp(&theirs->regs))
		thread_inherit_frames(&child->thread, &parent->thread);
	if (flags & CLONE_THREAD)
		return;
	child->process->record->actions = parent->process->record->actions;
	child->process->record->handler = parent->process->record->handler;
	child->process->record->is_exposed = parent->process->record->is_exposed;
	child->process->guard = parent->process->guard;
	child->process->parent = parent->process->pid;
	const struct task *elder = session_task(parent->session, parent->process->youngest_child);
	if (elder)
		elder->process->next_sibling = child->process->pid;
	parent->process->youngest_child = child->process->pid;
	if (child->thread.history.out)
		space_announce_modules(child->thread.space, own->pid);
}

void family_cloned(struct session *session, struct task *parent, int tid)
{
	struct stop stop;
	parent->last_child = tid;
	if (!tid || session_task(session, tid) || !first_stop(session, tid, &stop))
		return;
	uint64_t flags = clone_flags(parent, tid);
	struct process *process = flags & CLONE_THREAD ? parent->process : NULL;
	struct space *from = parent->thread.space;
	struct task *child = task_add(session, tid, process ? process->pid : tid, process, NULL);
	if (session->process_count > MAX_PROCESSES && !session->ending) {
		session_say(session, REPORT_WARNING, "more than %d processes at once: detaching",
			    MAX_PROCESSES);
		session_leave(session);
	}
	struct tracee *tracee = &child->thread.tracee;
	tracee->group_stopped = stop.kind == STOP_GROUP;
	tracee_load_regs(tracee);
	// Until it has a journal of its own, a rescue finds its probes in its parent's.
	child->process->record->view = from->probes.journal.id;
	struct space *space = flags & CLONE_VM ? from : fork_space(session, parent, tracee);
	if (!space) {
		tracee_detach(tracee, 0);
		task_remove(session, child);
		return;
	}

	task_move(child, space);
	if (!process)
		child->process->unfollowed = session->config->no_follow;
	task_begin_trace(session, child, parent->thread.tracee.tid);
	inherit(child, parent, flags);
	thread_stopped(&child->thread, now_ns());
	if ((flags & CLEARS_HANDLERS) && space->phase == SPACE_TRACED) {
		guard_after_exec(child->process);
		guard_install(child);
	}
	if (space != from && (child->process->unfollowed || from->phase >= SPACE_LEAVING)) {
		space_leave(session, space);
	} else if (space != from && space->phase == SPACE_ARRIVING) {
		child->parked = true;
		if (!session->config->on_stacks)
			leftovers_remove(space, true);
		if (config_only_visits(session->config))
			space_leave(session, space);
		else
			space_start(session, space, true);
		return;
	}
	task_at_rest(session, child);
}

void family_parent_dying(struct session *session, struct task *parent)
{
	struct tracee *tracee = &parent->thread.tracee;
	if (!parent->thread.space || !tracee_load_regs(tracee))
		return;
	struct syscall call = tracee->arch->read_syscall(&tracee->regs);
	bool cloned = is_clone(tracee->arch->syscall_name(call.number));
	struct thread_status status;
	if (cloned && call.result > 0 && call.result != parent->last_child &&
	    !(clone_flags(parent, (int)call.result) & CLONE_THREAD) &&
	    procfs_status((int)call.result, &status) && status.parent == tracee->pid)
		family_cloned(session, parent, (int)call.result);
}

/// The thread that ran exec has taken its leader's id, and every other is dead.
static struct task *survivor_of_exec(struct session *session, int pid)
{
	int former = tracee_event_tid(pid);
	struct task *leader = session_task(session, pid), *caller = session_task(session, former);
	if (!caller || caller == leader)
		return leader;
	if (leader) {
		leader->thread.tracee.overtaken = true;
		task_remove(session, leader);
	}
	struct task *task = task_add(session, pid, pid, caller->process, NULL);
	memcpy(task->masks.known, caller->masks.known, sizeof(task->masks.known));
	task_move(task, caller->thread.space);
	task_remove(session, caller);
	task_begin_trace(session, task, former);
	return task;
}

static void let_go_at_exec(struct session *session, struct task *task, const char *reason)
{
	char name[16];
	procfs_name(task->process->pid, name);
	if (!task->thread.tracee.overtaken)
		session_say(session, REPORT_WARNING, "process %d (%s) is not traced: %s",
			    task->process->pid, name, reason);
	session_note_left(session, task->process->pid);
	masks_reveal(task);
	tracee_detach(&task->thread.tracee, 0);
	task_remove(session, task);
}

/// A child gets its privileges, untraced. The program that the user named stays traced.
static bool let_go_for_privileges(struct session *session, struct task *task, bool first)
{
	if (!privilege_withheld(task))
		return false;
	if (!first && privilege_repeat_exec(task)) {
		let_go_at_exec(session, task, "it would lose its privileges");
		return true;
	}
	char name[16];
	procfs_name(task->process->pid, name);
	session_say(session, REPORT_WARNING,
		    "process %d (%s) runs without its privileges when traced; run with sudo",
		    task->process->pid, name);
	return false;
}

void family_executed(struct session *session, int tid)
{
	struct task *task = survivor_of_exec(session, tid);
	if (!task) {
		tracee_detach(&(struct tracee){ .tid = tid }, 0);
		return;
	}
	struct thread *thread = &task->thread;
	bool first = !thread->space && !session->root_started;
	// A visit goes on in the new program, unless it is over for this process.
	bool is_visited = config_only_visits(session->config);
	bool leaving = session->ending || task->process->unfollowed ||
		       (thread->space && thread->space->phase >= SPACE_LEAVING &&
			(is_visited || !session->root_started)) ||
		       (is_visited && tid != session->arriving.process.pid);
	thread->tracee.overtaken = false;
	thread->tracee.is_new = first && session->config->program;
	task->parked = false;
	wait_reset(&task->wait);
	task->process->record->view = 0;
	if (thread->space)
		headroom_restore(&thread->space->probes.headroom, tid);
	task_move(task, NULL);
	guard_after_exec(task->process);
	session->root_started |= first;

	struct memory memory;
	const char *obstacle = "its memory cannot be read";
	const struct arch *arch = procfs_arch(tid, &obstacle);
	if (!arch || memory_open(&memory, tid)) {
		let_go_at_exec(session, task, obstacle);
		return;
	}
	struct space *space = space_new(&session->engine, arch, memory);
	task_move(task, space);
	if (first)
		task_begin_trace(session, task, 0);
	if (thread->history.out) {
		char name[16];
		procfs_name(tid, name);
		writer_thread_rename(thread->history.out, name, 0);
		task_note_command_line(task);
	}
	// Our system calls must wait until the exec has returned.
	if (!tracee_settle(&thread->tracee, 0))
		return;
	thread_stopped(thread, now_ns());
	if (let_go_for_privileges(session, task, first))
		return;
	thread->history.start_sp = thread->tracee.arch->sp(&thread->tracee.regs);
	// The old program's global pointer is still there, and must not be taken for the new one's.
	if (arch->far) {
		arch->far->set_global_pointer(&thread->tracee.regs, 0);
		thread->tracee.regs_changed = true;
	}
	task->parked = true;
	if (leaving)
		space_leave(session, space);
	else if (!is_visited)
		space_start(session, space, false);
}

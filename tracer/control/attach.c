/// Taking every thread of each running process in turn, without ever waiting for one.
#include "control/session.h"

#include "policy/survey.h"
#include "target/procfs.h"

#include <errno.h>
#include <unistd.h>

/// How long an attach goes on without finding a new thread to take.
#define ATTACH_PATIENCE (3 * NS_PER_S)

struct seizure {
	struct session *session;
	int pid;
	int code; ///< The first errno value that was not a thread's ending.
	bool again;
	VEC(int) taken;
};

static int arriving(const struct session *session)
{
	return session->arriving.process.pid;
}

static struct space *arriving_space(const struct session *session)
{
	VEC_EACH(space, &session->engine.spaces) {
		if ((*space)->phase == SPACE_ARRIVING)
			return *space;
	}
	return NULL;
}

static struct process *find_process(const struct space *space, int pid)
{
	VEC_EACH(thread, &space->threads) {
		if ((*thread)->tracee.pid == pid)
			return task_of(*thread)->process;
	}
	return NULL;
}

/// Returns 0 or an errno value.
static int open_space(struct session *session, int tid, struct space **out)
{
	struct memory memory;
	const struct arch *arch = procfs_arch(tid, NULL);
	int code = arch ? memory_open(&memory, tid) : ENOEXEC;
	if (!code)
		*out = space_new(&session->engine, arch, memory);
	return code;
}

static void seize_thread(void *context, int tid)
{
	struct seizure *seizure = context;
	struct session *session = seizure->session;
	struct thread_status status;
	if (seizure->code || session_task(session, tid) ||
	    map_get(&session->looking.sleepers, (uint64_t)tid) || !procfs_is_alive(tid, &status))
		return;
	// One that is ours already is being born or is dying, and its own stops will say which.
	seizure->again = true;
	if (status.tracer == getpid())
		return;
	int code = tracee_seize(tid, false);
	if (!code)
		VEC_PUSH(&seizure->taken, tid);
	struct space *space = arriving_space(session);
	if (!code && !space && (code = open_space(session, tid, &space)))
		map_put(&session->strays, (uint64_t)tid, 1);
	// A dying thread loses its memory before it counts as ended.
	if (code && code != EAGAIN && code != ESRCH && code != ENOENT &&
	    procfs_is_alive(tid, &status))
		seizure->code = code;
	if (code)
		return;

	session->attach_deadline = now_ns() + ATTACH_PATIENCE;
	struct task *task =
		task_add(session, tid, seizure->pid, find_process(space, seizure->pid), space);
	task->process->unfollowed = session->config->no_follow && seizure->pid != arriving(session);
	task_begin_trace(session, task, 0);
	struct stop early;
	if (session_take_early_stop(session, tid, &early))
		stops_put(&session->queue, early);
}

static void seize_process(void *context, int pid)
{
	struct seizure *seizure = context;
	seizure->pid = pid;
	procfs_each_thread(pid, seize_thread, seizure);
}

/// A process that shares the memory would die at the first probe if it were not traced too.
static void seize_memory_sharers(struct seizure *seizure, const struct space *space)
{
	for (size_t i = 0; i < space->threads.count; i++)
		procfs_each_memory_sharer(space->threads.items[i]->tracee.tid, seize_process,
					  seizure);
}

/// Whether an exec has already put the process in a new space, with its probes.
static bool has_started(const struct session *session)
{
	const struct task *leader = session_task(session, arriving(session));
	return session->arriving_left || (leader && leader->thread.space->phase == SPACE_TRACED);
}

static struct error *check_program(struct session *session)
{
	struct thread_status status;
	if (!procfs_status(arriving(session), &status))
		return procfs_explain_refusal(arriving(session), ESRCH);
	int tid = procfs_live_thread(arriving(session));
	if (arriving(session) == getpid() || arriving(session) == getppid())
		return error_new("cannot attach to %d: that is ptr-trace itself",
				 arriving(session));
	if (!tid || status.kernel_thread || (status.tracer && status.state != 'Z'))
		return procfs_explain_refusal(arriving(session), EPERM);
	const char *obstacle;
	if (!procfs_arch(tid, &obstacle))
		return error_new("cannot attach to %d (%s): %s", arriving(session), status.name,
				 obstacle);
	return NULL;
}

/// A thread that may be making a child, or 0. One that began before it was seized makes a child
/// that is not traced, which would die at its first probe unless a later look finds it.
static int unfinished_parent(const struct space *space)
{
	VEC_EACH(thread, &space->threads) {
		if (!task_of(*thread)->parked && family_may_be_growing(task_of(*thread)))
			return (*thread)->tracee.tid;
	}
	return 0;
}

/// Takes the threads that are not yet ours. Those can start others, so the probes go in only once
/// a look has found none.
static struct error *look_for_threads(struct session *session, bool *done)
{
	struct seizure seizure = { .session = session };
	seize_process(&seizure, arriving(session));
	struct space *space = arriving_space(session);
	if (space && !seizure.again)
		seize_memory_sharers(&seizure, space);
	// An interrupt cuts a call short until we have seen its stop, so nothing slow comes
	// between.
	VEC_EACH(tid, &seizure.taken)
		tracee_interrupt(*tid);
	VEC_FREE(&seizure.taken);
	if (seizure.code || (!space && !procfs_live_thread(arriving(session)) &&
			     (session->attached || !session->tasks.count)))
		return procfs_explain_refusal(seizure.pid, seizure.code ? seizure.code : ESRCH);
	if (space && !seizure.again && space->deadline) {
		// Not all threads are stopped for their stacks.
		if (!session->config->on_stacks &&
		    !leftovers_remove(space,
				      now_ns() > session->attach_deadline - ATTACH_PATIENCE / 2))
			return NULL;
		if (session->config->on_stacks && !looking_copy_stacks(session, space))
			return NULL;
		if (config_only_visits(session->config))
			space_leave(session, space);
		else
			space_start(session, space, true);
		*done = space->phase != SPACE_ARRIVING;
	} else if (space && !space->deadline) {
		space->deadline = now_ns() + STOP_PATIENCE;
	}
	*done |= !space && !seizure.again &&
		 (session->looking.sleepers.count || (!session->attached && session->root_ended));
	return NULL;
}

/// The parent of a vfork cannot stop, and so cannot be made safe from traps, until its child is
/// done. The child is given a moment for that. Returns whether the attach should wait.
static bool let_vfork_end(struct session *session, struct space *space)
{
	struct vfork_wait *wait = &session->vfork_wait;
	int sleeper = 0, others = 0;
	VEC_EACH(thread, &space->threads) {
		if (!task_of(*thread)->parked &&
		    (!sleeper || (*thread)->tracee.pid == wait->parent))
			sleeper = (*thread)->tracee.pid;
	}
	VEC_EACH(thread, &space->threads)
		others += (*thread)->tracee.pid != sleeper;
	if (!sleeper)
		*wait = (struct vfork_wait){ 0 };
	if (!sleeper || !others || wait->is_over || (!wait->parent && !space_has_settled(space)))
		return false;
	if (!wait->parent)
		*wait = (struct vfork_wait){ sleeper, now_ns() + STOP_PATIENCE, false };
	wait->is_over = sleeper != wait->parent || now_ns() >= wait->end;
	VEC_EACH(thread, &space->threads) {
		struct task *task = task_of(*thread);
		if (wait->is_over && !task->parked)
			tracee_interrupt((*thread)->tracee.tid);
		else if (!wait->is_over && task->parked && task->process->pid != sleeper)
			task_let_run(task);
	}
	space->deadline = wait->is_over ? now_ns() + STOP_PATIENCE : wait->end;
	return true;
}

static struct error *advance_attach(struct session *session, bool *done)
{
	if (session->ending)
		return error_new("cannot attach to %d: interrupted", arriving(session));
	struct space *space = arriving_space(session);
	if (space &&
	    ((space->deadline && let_vfork_end(session, space)) || !space_has_settled(space)))
		return NULL;
	int parent = space ? unfinished_parent(space) : 0;
	*done = !parent && has_started(session);
	if (!parent && !*done)
		TRY(look_for_threads(session, done));
	if (*done || now_ns() < session->attach_deadline)
		return NULL;
	if (parent)
		return error_new(
			"cannot attach to %d: its thread %d has not stopped, and may be starting another; try again",
			arriving(session), parent);
	return error_new("cannot attach to %d: its threads do not stop; try again",
			 arriving(session));
}

/// Takes over `error`, for a process that cannot be traced. Returns it if that ends the attach.
static struct error *pass_over(struct session *session, struct error *error)
{
	if (session->ending || session->roster.entries.count == 1)
		return error;
	struct space *space = arriving_space(session);
	if (space)
		space_leave(session, space);
	if (session->arriving.is_named || procfs_live_thread(arriving(session)))
		session_say(session, REPORT_WARNING, "%s", error->message);
	error_free(error);
	return NULL;
}

/// Moves on to the next process that can be tried, or ends the attach.
static struct error *begin_next(struct session *session)
{
	session->attach_deadline = 0;
	for (const struct roster_entry *entry; (entry = roster_next(&session->roster));) {
		session->arriving = *entry;
		session->arriving_left = false;
		session->vfork_wait = (struct vfork_wait){ 0 };
		if (!session->attached) {
			session->root = arriving(session);
			session->root_ended = session->root_left = false;
		}
		struct error *error = check_program(session);
		if (!error) {
			if (session->config->on_stacks)
				looking_copy_sleepers(session, arriving(session));
			session->attach_deadline = now_ns() + ATTACH_PATIENCE;
			return NULL;
		}
		TRY(pass_over(session, error));
	}
	session->root_started = session->attached;
	session->root_left |= config_only_visits(session->config);
	return session->attached ? NULL : error_new("no process could be attached to");
}

struct error *session_attach(struct session *session)
{
	session->queue.peeks = true;
	// Symbols are read while the processes still run, so that they are stopped only briefly.
	VEC_EACH(entry, &session->roster.entries)
		error_free(survey_process(&session->engine.inventory, entry->process.pid));
	return begin_next(session);
}

struct error *session_continue_attach(struct session *session)
{
	bool done = false;
	struct error *error = advance_attach(session, &done);
	if (!done && !error)
		return NULL;
	session->attach_deadline = 0;
	session->attached += !error;
	if (error)
		TRY(pass_over(session, error));
	return begin_next(session);
}

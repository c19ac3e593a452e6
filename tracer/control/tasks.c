/// The table of traced threads and processes.
#include "control/session.h"

#include "target/procfs.h"

#include <string.h>
#include <unistd.h>

struct task *task_add(struct session *session, int tid, int pid, struct process *process,
		      struct space *space)
{
	if (!process) {
		struct journal_process *record = journal_add_process(session->engine.journal, pid);
		ASSERT(record);
		session->process_count++;
		process = NEW(struct process);
		*process = (struct process){ .pid = pid,
					     .record = record,
					     .raised = masks_raised_under(session->config->fast) };
	}
	process->tasks++;
	struct task *task = NEW(struct task);
	task->session = session;
	task->process = process;
	task->began = now_ns();
	task->thread.tracee = (struct tracee){
		.tid = tid,
		.pid = pid,
		.arch = arch_host(),
		.queue = &session->queue,
		.launched = session->config->program,
	};
	map_put_pointer(&session->tasks, (uint64_t)tid, task);
	map_remove(&session->strays, (uint64_t)tid);
	stops_expect(&session->queue, tid);
	DEBUG(CONTROL, 1, "thread %d of process %d is traced", tid, pid);
	task_move(task, space);
	return task;
}

void task_begin_trace(struct session *session, struct task *task, int parent_tid)
{
	struct thread *thread = &task->thread;
	if (task->process->unfollowed)
		return;
	char name[16];
	procfs_name(thread->tracee.tid, name);
	thread->history.now.time = thread->stopped_at = now_ns();
	struct thread_record record = { task->process->pid, thread->tracee.tid, parent_tid, name,
					false };
	thread->history.out =
		writer_thread_begin(session->engine.writer, &record, thread->history.now.time);
	if (!task->process->command_line)
		task_note_command_line(task);
	kernel_watch(&session->engine, thread);
}

void task_note_command_line(struct task *task)
{
	SCOPED(heap) char *text = procfs_command_line(task->thread.tracee.tid);
	uint64_t hash = hash_bytes(text, strlen(text));
	if (*text && hash != task->process->command_line)
		writer_thread_command(task->thread.history.out, text);
	task->process->command_line = hash;
}

void task_move(struct task *task, struct space *space)
{
	struct space *old = task->thread.space;
	if (space || task->process->tasks == 1) {
		task->process->record->view = space ? space->probes.journal.id : 0;
		task->process->record->has_helper = space && space->probes.fast;
	}
	if (old) {
		masks_leave_space(task);
		thread_leave(&task->thread);
	}
	if (old && !old->threads.count)
		space_free(old);
	if (space)
		thread_join(&task->thread, space);
	task->started = false;
}

void task_remove(struct session *session, struct task *task)
{
	struct thread *thread = &task->thread;
	DEBUG(CONTROL, 1, "thread %d is no longer traced", thread->tracee.tid);
	task_move(task, NULL);
	wait_reset(&task->wait);
	kernel_unwatch(&session->engine, thread);
	if (thread->history.out) {
		losses_tell_of_end(session, task);
		char name[16] = "";
		if (!thread->tracee.overtaken)
			procfs_name(thread->tracee.tid, name);
		if (*name)
			writer_thread_rename(thread->history.out, name, 0);
		// Servers write their state there.
		if (*name && thread->tracee.tid == task->process->pid)
			task_note_command_line(task);
		writer_thread_end(thread->history.out, thread->history.now);
	}
	map_remove(&session->tasks, (uint64_t)thread->tracee.tid);
	if (!--task->process->tasks) {
		task->process->record->pid = 0;
		session->process_count--;
		free(task->process);
	}
	free(task);
}

void session_note_left(struct session *session, int pid)
{
	session->root_left |= pid == session->root;
	session->arriving_left |= pid == session->arriving.process.pid;
}

void task_resume(struct task *task, int signal)
{
	struct thread *thread = &task->thread;
	task->parked = false;
	thread->tracee.is_new &= !thread->space;
	if (thread->space) {
		if (thread->space->phase != SPACE_TRACED && !task->wait.delays_detach)
			tracee_interrupt(thread->tracee.tid);
		thread_resuming(thread);
		policy_resuming(&task->session->budget, thread);
		task->process->record->syscall_address =
			thread->space->probes.remote.syscall_address;
	}
	bool watching = wait_is_watched(&task->wait) || task->masks.handler.stops_left ||
			kernel_wants_syscalls(thread);
	task->in_syscall &= watching;
	tracee_resume(&thread->tracee, watching ? RESUME_TO_SYSCALL : RESUME_RUN, signal);
}

void task_let_run(struct task *task)
{
	task->parked = false;
	thread_resuming(&task->thread);
	tracee_resume(&task->thread.tracee, RESUME_RUN, 0);
}

void space_let_run_briefly(struct space *space, const thread_list *threads)
{
	enum { NAP_US = 1000, MOST_NAPS = 50 };
	SCOPED(heap) uint64_t *turns = mem_zeroed(threads->count, sizeof(*turns));
	for (size_t i = 0; i < threads->count; i++) {
		turns[i] = procfs_times(threads->items[i]->tracee.tid).turns;
		task_let_run(task_of(threads->items[i]));
	}
	// On a busy machine they must first wait for a processor.
	for (size_t naps = 0, ran = 0; ran < threads->count && naps < MOST_NAPS; naps++) {
		usleep(NAP_US);
		while (ran < threads->count &&
		       (!turns[ran] ||
			procfs_times(threads->items[ran]->tracee.tid).turns != turns[ran]))
			ran++;
	}
	VEC_EACH(thread, threads)
		tracee_interrupt((*thread)->tracee.tid);
	space->deadline = now_ns() + STOP_PATIENCE;
}

bool session_take_early_stop(struct session *session, int tid, struct stop *out)
{
	int status = (int)map_get(&session->early_stops, (uint64_t)tid);
	map_remove(&session->early_stops, (uint64_t)tid);
	*out = stop_from_status(tid, status);
	return status;
}

thread_list space_parked_threads(const struct space *space)
{
	thread_list parked = { 0 };
	VEC_EACH(thread, &space->threads) {
		if (task_of(*thread)->parked)
			VEC_PUSH(&parked, *thread);
	}
	return parked;
}

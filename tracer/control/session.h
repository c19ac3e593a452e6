/// The controller's state, shared by the files of its event loop.
#pragma once

#include "control/channel.h"
#include "control/config.h"
#include "control/guard.h"
#include "control/lock_waits.h"
#include "control/looking.h"
#include "control/masks.h"
#include "control/roster.h"
#include "control/waits.h"
#include "policy/policy.h"
#include "source/space.h"
#include "source/thread.h"

/// How long to wait for threads to stop before going on without those that have not.
#define STOP_PATIENCE (100 * NS_PER_MS)

/// Past this the recording ends. The journal keeps room for those that are born meanwhile.
#define MAX_PROCESSES 30000
_Static_assert(MAX_PROCESSES < JOURNAL_MAX_PROCESSES, "no room to leave in");

struct process {
	int pid;
	size_t tasks;
	struct journal_process *record;
	uint64_t raised; ///< The signals that probes may raise in it.
	struct guard guard;
	uint64_t command_line;		  ///< A hash of the one that the trace has, or 0.
	int parent;			  ///< The process that made it, or 0.
	int youngest_child, next_sibling; ///< Or 0. Either may have ended.
	bool unfollowed; ///< A child under --no-follow, held only while it shares traced memory.
};

/// How many stops at system calls a thread is watched for, while we wait for a handler to return.
#define STOPS_IN_A_HANDLER 64

struct task {
	struct thread thread;
	struct session *session;
	struct process *process;
	uint64_t began;
	bool parked;	  ///< Kept stopped until its space has been changed.
	bool started;	  ///< It has been made ready to run among probes.
	bool leaves_last; ///< It needs the other threads of its space to be untraced.
	bool in_syscall;
	int64_t last_child; ///< The latest that it has reported.
	bool is_owed_stop; ///< We have interrupted it, and a stop at a call's exit may use that up.
	struct masks masks;
	struct wait_state wait;
	struct lock_wait lock_wait;
};

/// A thread that is kept stopped until another, which it is about to trace, has been let go.
struct hold {
	int caller, awaited;
};

struct session {
	const struct record_config *config;
	struct engine engine;
	struct budget budget;
	struct stop_queue queue;
	struct lock_waits lock_waits;
	struct looking looking;
	struct fetching *fetching; ///< May be NULL.
	struct map tasks;	   ///< By thread id.
	struct map
		early_stops; ///< Wait statuses of children whose parents have yet to report them.
	struct map strays;   ///< Threads that were seized in vain. Each is let go when it stops.
	bool leaving_spaces; ///< Some space may be on its way out.
	VEC(struct hold) holds;
	size_t process_count;
	int channel;
	uint64_t unsaid;	 ///< Messages for which the channel had no room.
	uint64_t first_time_out; ///< The earliest end of a restarted wait, or 0.

	struct roster roster;
	struct roster_entry arriving; ///< The process that is being attached to.
	bool arriving_left;	      ///< It has been let go meanwhile.
	size_t attached;	      ///< How many processes were taken before it.
	uint64_t attach_deadline; ///< When the attach under way is given up. 0 if there is none.
	struct vfork_wait {
		int parent; ///< The process whose children that attach lets run, or 0.
		uint64_t end;
		bool is_over;
	} vfork_wait;

	int root;	   ///< The process that was launched, or the first that was attached to.
	bool root_started; ///< It has run its program, or the attach is complete.
	bool root_ended, root_left;
	int root_status;
	bool ending; ///< Every process is being let go.
	uint64_t root_signalled_at[32];
};

typedef VEC(struct thread *) thread_list;

/// The caller frees the vector.
thread_list space_parked_threads(const struct space *space);

static inline struct task *task_of(struct thread *thread)
{
	return (struct task *)(void *)((char *)thread - offsetof(struct task, thread));
}

static inline struct task *session_task(const struct session *session, int tid)
{
	return map_get_pointer(&session->tasks, (uint64_t)tid);
}

/// Passes a message to the front. Never waits: if the front is not reading, it is dropped
/// and counted.
void session_say(struct session *session, enum report_kind kind, const char *format, ...)
	PRINTF(3, 4);

// tasks.c

/// Adds a thread of `process`, or the first of a new process `pid` if that is NULL. `space` may be
/// NULL until the thread has run exec.
struct task *task_add(struct session *session, int tid, int pid, struct process *process,
		      struct space *space);

/// Starts showing the task in the trace.
void task_begin_trace(struct session *session, struct task *task, int parent_tid);

/// Gives the trace its process's command line, if that is new.
void task_note_command_line(struct task *task);

/// Moves it to `space`, which may be NULL, and frees the one it was in if that is left empty.
void task_move(struct task *task, struct space *space);

/// Forgets a task that has died or been detached.
void task_remove(struct session *session, struct task *task);

/// For a process that is being detached, and runs on.
void session_note_left(struct session *session, int pid);

/// Lets a stopped task go on, with `signal` delivered. If its space is changing, it stops again
/// before it runs another instruction.
void task_resume(struct task *task, int signal);

/// Lets a parked task of an arriving space run, until it is interrupted.
void task_let_run(struct task *task);

/// Does that for a moment, and asks the threads to stop again. Their space has then to settle anew.
void space_let_run_briefly(struct space *space, const thread_list *threads);

/// The stop that a thread reported before it had a task, if any.
bool session_take_early_stop(struct session *session, int tid, struct stop *out);

// dispatch.c

/// Handles the stops that are ready. Returns whether there were any.
bool session_dispatch(struct session *session);

// after_probe.c

/// Does what is left once a probe's `signal` has been handled. Returns whether the task may resume.
struct trap_result;
bool task_after_probe(struct session *session, struct task *task, const struct trap_result *trap,
		      int signal);

// family.c

void family_cloned(struct session *session, struct task *parent, int tid);
void family_executed(struct session *session, int tid);

/// Whether a task that has yet to stop could be half-way through making a thread or a process.
bool family_may_be_growing(const struct task *task);

/// Takes in a child whose parent was killed before it could report it.
void family_parent_dying(struct session *session, struct task *parent);

// privilege.c. The task must be at its program's first instruction.

/// Whether being traced has cost it a set-uid, set-gid or file capability.
bool privilege_withheld(struct task *task);

/// After privilege_withheld(), sets it to run the same exec again once it has been detached.
bool privilege_repeat_exec(struct task *task);

// arrive.c

/// Plants the probes of a space whose threads are parked, and lets them go on.
void space_start(struct session *session, struct space *space, bool running);

/// stacks_unwind(), which sees through the finisher.
struct unwound_stack;
void space_unwind(struct space *space, struct thread *const *threads, size_t count,
		  struct unwound_stack *stacks);

/// Handles the stop of a task that can be parked: an interrupt, or job control.
void task_at_rest(struct session *session, struct task *task);

// attach.c

/// Begins an attach, which the loop then moves on for as long as `attach_deadline` is set. Neither
/// waits for the target. They fail only if no process can be taken, and then the caller lets go of
/// the threads that were.
MUST_USE struct error *session_attach(struct session *session);
MUST_USE struct error *session_continue_attach(struct session *session);

// leave.c

/// Starts taking the probes out of a space, and letting its threads go.
void space_leave(struct session *session, struct space *space);
void session_leave(struct session *session);

/// Whether a changing space has waited long enough for its threads to stop.
bool space_has_settled(const struct space *space);

/// Moves on the spaces that are being left.
void session_continue_leaving(struct session *session);

// names.c

/// The task is about to call prctl or pthread_setname_np.
void names_at_hook(struct session *session, struct task *task, const struct trap_result *trap);

// aside.c

/// The task is at the hook of that name.
void aside_at_exit(struct session *session, struct task *task);
void aside_at_world_stop(struct session *session, struct task *task);

/// Returns whether the caller must be parked, for aside_end_holds() to resume.
bool aside_at_ptrace(struct session *session, struct task *caller, int request, int tid);
void aside_end_holds(struct session *session);

/// Lets a parked task's space go, if its program cannot run with probes. Returns whether it has.
bool aside_at_start(struct session *session, struct task *task);

// losses.c

/// Takes what tracing has lately cost each process off the waits for its output.
void losses_tell_readers(struct session *session);

/// Takes what it has cost a task that has ended off the waits for that end.
void losses_tell_of_end(struct session *session, struct task *task);

// signals.c

/// Handles a signal that is not a probe's, and resumes the task.
void signal_deliver(struct session *session, struct task *task, const siginfo_t *original);

// hooked_calls.c

/// Takes a task past the hook at `address` on rt_sigaction or rt_sigprocmask. Returns false if it
/// has another stop queued, and must not be resumed.
bool hooked_call_pass(struct task *task, enum hook_kind kind, uint64_t address);

// leftovers.c

/// Removes what a killed controller has left in a space whose threads are parked. Returns false if
/// some thread has yet to leave its code: that one has been let run a little, and will stop again.
/// `is_urgent` gives up on it instead, and leaves the mappings.
bool leftovers_remove(struct space *space, bool is_urgent);

// descriptors.c

void descriptors_keep_back(bool keeps);

/// Ends the recording if too few are left to handle a stop.
void descriptors_check(struct session *session);

// metadata.c

/// Writes what `info` shows of the start and the end of the recording.
void metadata_begin(struct session *session);
void metadata_end(struct session *session, struct tracing_summary *summary);

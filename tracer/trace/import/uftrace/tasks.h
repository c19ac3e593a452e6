/// The threads of a recording, and what happened to them apart from their calls: from task.txt,
/// and from the kernel's perf records in `perf-cpuN.dat`.
#pragma once

#include "trace/import/uftrace/header.h"
#include "trace/import/uftrace/sessions.h"

#define TASKS_NAME "task.txt"

enum { TASK_NAME_SIZE = 16 };

enum mark_kind { MARK_SLEEPS, MARK_PREEMPTED, MARK_RUNS, MARK_NAME, MARK_FORK, MARK_EXEC };

struct mark {
	uint64_t time;
	enum mark_kind kind;
	union {
		char name[TASK_NAME_SIZE];
		struct recorded_task *child;
		struct uftrace_session *session;
	};
};

struct recorded_function;

/// An open call.
struct recorded_frame {
	uint64_t word; ///< Of its record, as for an entry with no values.
	const struct recorded_function *function;
};

typedef VEC(struct recorded_frame) recorded_stack;

struct recorded_task {
	int tid, pid, parent_tid;
	int parent_pid;		///< For a forked process's first thread, else 0.
	uint64_t start, end;	///< 0 where unknown.
	bool is_listed;		///< task.txt has a TASK line for it.
	bool has_exact_origin;	///< The kernel has told of its making.
	VEC(struct mark) marks; ///< In order of time.

	// Set as its records are read:
	uint64_t last_record;
	bool is_left_open; ///< They end inside a call, with no sign of damage.
	bool is_leaving;   ///< One of the open calls is to exit, exec or the like.

	// For a process's first thread:
	VEC(struct recorded_task *) threads; ///< Itself too.
	VEC(struct uftrace_session *) sessions;
	recorded_stack inherited; ///< Set as its parent's records are read.
	uint64_t inherited_at;	  ///< When the parent called fork, if that is recorded.
};

/// A zeroed one is empty.
struct recorded_tasks {
	VEC(struct recorded_task *) all; ///< In order of their start.
	VEC(struct uftrace_session *) sessions;
	struct map by_tid, sessions_by_id;
	uint64_t start; ///< Of the first session, or 0 if that is not known.
	uint64_t lost_switches;
};

void recorded_tasks_read(struct recorded_tasks *tasks, const struct header *header,
			 struct saved_modules *modules);
void recorded_tasks_deinit(struct recorded_tasks *tasks);

/// The session that the task starts in, or NULL if the files do not say.
struct uftrace_session *recorded_task_session(const struct recorded_tasks *tasks,
					      const struct recorded_task *task);

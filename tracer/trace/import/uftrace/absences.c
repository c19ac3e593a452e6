#include "trace/import/uftrace/absences.h"

#include <inttypes.h>

#define MOST_PROCESSORS 8192

/// uftrace makes no file for a thread that has nothing to show, so only some are surely lost.
static void name_missing_threads(const struct folder *folder, const struct header *header,
				 const struct recorded_tasks *tasks)
{
	size_t doubtful = 0;
	int first = 0;
	VEC_EACH(task, &tasks->all) {
		SCOPED(heap) char *name = text_format("%d.dat", (*task)->tid);
		if (folder_has(folder, name))
			continue;
		if (header->is_unfiltered && (*task)->is_listed)
			warner_say(&folder->damage, "%s is missing, with that thread's calls",
				   name);
		else if (!doubtful++)
			first = (*task)->tid;
	}
	if (doubtful == 1)
		warner_say(&folder->damage,
			   "%d.dat is missing: it is lost, or that thread had no calls to record",
			   first);
	else if (doubtful)
		warner_say(
			&folder->damage,
			"%d.dat is missing, as are %zu more: they are lost, or those threads had no calls to record",
			first, doubtful - 1);
}

/// Whether a thread that is left inside a call should have returned from it. Nothing tells that
/// of a forked child, or of a thread that lived as long as its process.
static bool has_ended_early(const struct header *header, const struct recorded_tasks *tasks,
			    const struct recorded_task *task)
{
	const struct recorded_task *leader = map_get_pointer(&tasks->by_tid, (uint64_t)task->pid);
	if (!task->is_left_open || task->is_leaving || !leader)
		return false;
	if (task != leader)
		return task->end && task->end < leader->last_record && leader->sessions.count <= 1;
	VEC_EACH(thread, &leader->threads) {
		if ((*thread)->is_leaving)
			return false;
	}
	return task == tasks->all.items[0] && header_says_exited(header);
}

static void name_cut_threads(const struct folder *folder, const struct header *header,
			     const struct recorded_tasks *tasks)
{
	VEC_EACH(each, &tasks->all) {
		const struct recorded_task *task = *each;
		if (header->is_unfiltered && has_ended_early(header, tasks, task))
			warner_say(&folder->damage,
				   "%d.dat ends inside a call: it is cut short, or the thread %s",
				   task->tid,
				   task->tid == task->pid
					   ? "left by an exit that uftrace does not see"
					   : "was cancelled");
	}
}

static bool name_missing_processors(const struct folder *folder, const struct header *header)
{
	SCOPED(heap) char *text = text_copy(header_value(header, "cpuinfo:nr_cpus"));
	char *rest = text;
	uint64_t count = 0;
	if (!header->has_switches || !line_take_number(&rest, 10, &count))
		return false;
	for (uint64_t i = 0; i < MIN(count, MOST_PROCESSORS); i++) {
		SCOPED(heap) char *name = text_format("perf-cpu%" PRIu64 ".dat", i);
		if (!folder_has(folder, name)) {
			warner_say(&folder->damage, "%s is missing, with any waits that it held",
				   name);
			return true;
		}
	}
	return false;
}

/// A thread leaves a processor and gets one in turn, and ends on one.
static bool lacks_switches(const struct recorded_task *task)
{
	enum { UNKNOWN, RUNS, WAITS } state = UNKNOWN;
	VEC_EACH(mark, &task->marks) {
		if (mark->kind > MARK_RUNS)
			continue;
		if (state == (mark->kind == MARK_RUNS ? RUNS : WAITS))
			return true;
		state = mark->kind == MARK_RUNS ? RUNS : WAITS;
	}
	return state == WAITS && task->end;
}

static void name_missing_switches(const struct folder *folder, const struct header *header,
				  const struct recorded_tasks *tasks)
{
	if (name_missing_processors(folder, header) || tasks->lost_switches)
		return;
	// uftrace waits for the end of the first thread, unless a trigger has told it to finish.
	bool has_all_ends = header->has_switches && header->is_unfiltered;
	VEC_EACH(task, &tasks->all) {
		if (lacks_switches(*task) ||
		    (has_all_ends && task == tasks->all.items && !(*task)->end)) {
			warner_say(
				&folder->damage,
				"a perf-cpuN.dat lacks records of thread %d, so some waits are left out",
				(*task)->tid);
			return;
		}
	}
}

void absences_name(const struct folder *folder, const struct header *header,
		   const struct recorded_tasks *tasks)
{
	name_missing_threads(folder, header, tasks);
	name_cut_threads(folder, header, tasks);
	name_missing_switches(folder, header, tasks);
}

#include "trace/import/uftrace/tasks.h"

#include "trace/import/uftrace/switches.h"

#include <string.h>

/// How many ancestors a process may inherit its session through.
#define LONGEST_ANCESTRY 1024

/// The fields of a line such as `FORK timestamp=1.000000002 pid=12 ppid=11`. Absent ones are zero.
struct task_line {
	uint64_t time, pid, ppid, tid, base;
	const char *sid, *path;
};

static struct recorded_task *task_of(struct recorded_tasks *tasks, uint64_t tid)
{
	struct recorded_task *task = map_get_pointer(&tasks->by_tid, tid);
	if (!task) {
		task = NEW(struct recorded_task);
		task->tid = task->pid = (int)tid;
		map_put_pointer(&tasks->by_tid, tid, task);
		VEC_PUSH(&tasks->all, task);
	}
	return task;
}

static struct uftrace_session *session_of(struct recorded_tasks *tasks, const char *id,
					  const char *program, uint64_t since)
{
	uint64_t key = hash_bytes(id, strlen(id));
	struct uftrace_session *session = map_get_pointer(&tasks->sessions_by_id, key);
	if (!session) {
		session = uftrace_session_new(id, program, since);
		map_put_pointer(&tasks->sessions_by_id, key, session);
		VEC_PUSH(&tasks->sessions, session);
	}
	return session;
}

static bool read_time(char *text, uint64_t *out)
{
	uint64_t seconds, rest;
	if (!line_take_number(&text, 10, &seconds) || *text++ != '.' ||
	    !line_take_number(&text, 10, &rest) || rest >= NS_PER_S || seconds > UINT32_MAX)
		return false;
	*out = seconds * NS_PER_S + rest;
	return !*text;
}

static bool read_id(char *text, uint64_t *out)
{
	return line_take_number(&text, 10, out) && !*text && *out <= INT32_MAX;
}

/// Fields that a later uftrace may add are passed over.
static bool read_fields(char *text, struct task_line *line)
{
	// The one quoted field comes last, and may hold anything.
	char *quote = strchr(text, '"');
	if (quote) {
		char *end = strrchr(text, '"');
		*quote = *end = 0;
		line->path = end > quote ? quote + 1 : NULL;
	}
	bool sound = true;
	for (char *value; (value = strsep(&text, " "));) {
		const char *key = strsep(&value, "=");
		if (!value)
			return false;
		if (!strcmp(key, "timestamp"))
			sound &= read_time(value, &line->time);
		else if (!strcmp(key, "pid"))
			sound &= read_id(value, &line->pid);
		else if (!strcmp(key, "ppid"))
			sound &= read_id(value, &line->ppid);
		else if (!strcmp(key, "tid"))
			sound &= read_id(value, &line->tid);
		else if (!strcmp(key, "base"))
			sound &= line_take_number(&value, 16, &line->base);
		else if (!strcmp(key, "sid"))
			line->sid = value;
	}
	return sound && line->time;
}

static struct recorded_task *started(struct recorded_tasks *tasks, uint64_t tid, uint64_t time)
{
	struct recorded_task *task = task_of(tasks, tid);
	task->start = task->start ? MIN(task->start, time) : time;
	tasks->start = tasks->start ? MIN(tasks->start, time) : time;
	return task;
}

static bool add_line(struct recorded_tasks *tasks, struct saved_modules *modules, char *text)
{
	struct task_line line = { 0 };
	const char *kind = strsep(&text, " ");
	if (!text || !read_fields(text, &line))
		return false;
	if (!strcmp(kind, "SESS") && line.pid && line.sid && line.path) {
		struct recorded_task *task = started(tasks, line.pid, line.time);
		VEC_PUSH(&task->sessions, session_of(tasks, line.sid, line.path, line.time));
	} else if (!strcmp(kind, "TASK") && line.pid && line.tid) {
		struct recorded_task *task = started(tasks, line.tid, line.time);
		task->pid = (int)line.pid;
		task->is_listed = true;
	} else if (!strcmp(kind, "FORK") && line.pid && line.ppid) {
		started(tasks, line.pid, line.time)->parent_pid = (int)line.ppid;
	} else if (!strcmp(kind, "DLOP") && line.tid && line.sid && line.path && line.base) {
		struct uftrace_session *session = session_of(tasks, line.sid, "", 0);
		const struct recorded_task *task = map_get_pointer(&tasks->by_tid, line.tid);
		VEC_PUSH(&session->loaded,
			 (struct placed_module){ saved_module_named(modules, line.path, ""),
						 { line.base, line.base },
						 line.time,
						 task ? task->pid : 0 });
	} else {
		return false;
	}
	return true;
}

static void read_list(struct recorded_tasks *tasks, struct saved_modules *modules)
{
	SCOPED(lines) struct lines lines = lines_open(modules->folder, TASKS_NAME);
	for (char *line; (line = lines_next(&lines));) {
		if (!add_line(tasks, modules, line))
			lines_reject(&lines);
	}
}

/// The files themselves stand in for lines that task.txt has lost.
static void find_unlisted(struct recorded_tasks *tasks, const struct header *header,
			  const struct folder *folder)
{
	size_t listed = tasks->all.count;
	VEC_EACH(name, &folder->names) {
		uint64_t tid;
		char *rest = *name;
		if (line_take_number(&rest, 10, &tid) && !strcmp(rest, ".dat") && tid &&
		    tid <= INT32_MAX) {
			task_of(tasks, tid);
		} else if (name_is_framed(*name, "sid-", ".map")) {
			const char *start = *name + strlen("sid-");
			SCOPED(heap) char *id = text_copy_n(start, strlen(start) - strlen(".map"));
			session_of(tasks, id, "", 0);
		}
	}
	if (tasks->all.count > listed && folder_has(folder, TASKS_NAME))
		warner_say(&folder->damage, TASKS_NAME " lacks thread %d%s",
			   tasks->all.items[listed]->tid,
			   tasks->all.count > listed + 1 ? " and others" : "");
	SCOPED(heap) char *tids = text_copy(header_value(header, "taskinfo:tids"));
	for (char *rest = tids, *word; (word = strsep(&rest, ","));) {
		uint64_t tid;
		if (read_id(word, &tid) && tid && !map_get(&tasks->by_tid, tid)) {
			warner_say(
				&folder->damage,
				"info lists thread %s, which has no file and no line in " TASKS_NAME,
				word);
			break;
		}
	}
}

/// Without the kernel's word, any thread of the parent may be the one that forked.
static void mark_fork(struct recorded_tasks *tasks, struct recorded_task *child)
{
	struct recorded_task *parent = map_get_pointer(&tasks->by_tid, (uint64_t)child->parent_pid);
	struct mark mark = { child->start, MARK_FORK, .child = child };
	if (!parent)
		return;
	VEC_EACH(thread, &parent->threads) {
		if (!child->has_exact_origin || (*thread)->tid == child->parent_tid)
			VEC_PUSH(&(*thread)->marks, mark);
	}
}

static void link_tasks(struct recorded_tasks *tasks)
{
	VEC_EACH(task, &tasks->all) {
		struct recorded_task *leader =
			map_get_pointer(&tasks->by_tid, (uint64_t)(*task)->pid);
		if (leader)
			VEC_PUSH(&leader->threads, *task);
		if (!(*task)->has_exact_origin)
			(*task)->parent_tid =
				(*task)->pid != (*task)->tid ? (*task)->pid : (*task)->parent_pid;
		VEC_EACH(session, &(*task)->sessions) {
			if ((*session)->since > (*task)->start)
				VEC_PUSH(&(*task)->marks,
					 (struct mark){ (*session)->since, MARK_EXEC,
							.session = *session });
		}
	}
	VEC_EACH(task, &tasks->all) {
		if ((*task)->parent_pid)
			mark_fork(tasks, *task);
	}
}

static int compare_marks(const void *a, const void *b)
{
	const struct mark *one = a, *other = b;
	return one->time != other->time ? COMPARE(one->time, other->time)
					: COMPARE(one->kind, other->kind);
}

static int compare_loads(const void *a, const void *b)
{
	return COMPARE(((const struct placed_module *)a)->since,
		       ((const struct placed_module *)b)->since);
}

static int compare_tasks(const void *a, const void *b)
{
	const struct recorded_task *one = *(struct recorded_task *const *)a,
				   *other = *(struct recorded_task *const *)b;
	return one->start != other->start ? COMPARE(one->start, other->start)
					  : COMPARE(one->tid, other->tid);
}

void recorded_tasks_read(struct recorded_tasks *tasks, const struct header *header,
			 struct saved_modules *modules)
{
	const struct folder *folder = modules->folder;
	read_list(tasks, modules);
	find_unlisted(tasks, header, folder);
	VEC_EACH(name, &folder->names) {
		if (name_is_framed(*name, "perf-cpu", ".dat"))
			recorded_switches_read(tasks, folder, *name);
	}
	link_tasks(tasks);
	VEC_EACH(task, &tasks->all)
		VEC_SORT(&(*task)->marks, compare_marks);
	VEC_EACH(session, &tasks->sessions)
		VEC_SORT(&(*session)->loaded, compare_loads);
	VEC_SORT(&tasks->all, compare_tasks);
}

void recorded_tasks_deinit(struct recorded_tasks *tasks)
{
	VEC_EACH(task, &tasks->all) {
		VEC_FREE(&(*task)->marks);
		VEC_FREE(&(*task)->threads);
		VEC_FREE(&(*task)->sessions);
		VEC_FREE(&(*task)->inherited);
		free(*task);
	}
	VEC_EACH(session, &tasks->sessions)
		uftrace_session_free(*session);
	VEC_FREE(&tasks->all);
	VEC_FREE(&tasks->sessions);
	map_deinit(&tasks->by_tid);
	map_deinit(&tasks->sessions_by_id);
}

struct uftrace_session *recorded_task_session(const struct recorded_tasks *tasks,
					      const struct recorded_task *task)
{
	uint64_t time = task->start;
	int pid = task->pid;
	for (size_t step = 0; step < LONGEST_ANCESTRY; step++) {
		const struct recorded_task *leader = map_get_pointer(&tasks->by_tid, (uint64_t)pid);
		if (!leader)
			break;
		for (size_t i = leader->sessions.count; i--;) {
			if (leader->sessions.items[i]->since <= time)
				return leader->sessions.items[i];
		}
		pid = leader->parent_pid;
		time = leader->start;
	}
	return NULL;
}

#include "trace/import/uftrace/timeline.h"

#include "trace/import/uftrace/record_file.h"

#include <stdio.h>

#define ROOT_WORD (THEIR_DEPTH_MASK << THEIR_DEPTH_SHIFT)

static struct moment now(const struct timeline *timeline)
{
	return (struct moment){ .time = timeline->where.time };
}

static bool is_in_call(const struct timeline *timeline)
{
	return timeline->stack.count > 1;
}

static uint64_t as_entry(uint64_t word)
{
	return word & ~(uint64_t)(THEIR_TYPE_MASK | THEIR_MORE);
}

static void copy_stack(recorded_stack *to, const recorded_stack *from)
{
	VEC_FREE(to);
	*to = *from;
	VEC_UNSHARE(to);
}

static void pop(struct timeline *timeline, enum closing closing, const struct values *values)
{
	// After a loss, it is the return that is missing.
	if (closing == CLOSE_UNWOUND && timeline->stack.count <= timeline->doubtful)
		closing = CLOSE_UNFINISHED;
	writer_leave(timeline->out, closing, now(timeline), values);
	timeline->stack.count--;
	timeline->doubtful = MIN(timeline->doubtful, timeline->stack.count);
}

/// The kernel names a thread after its program, in as many bytes as it has.
static void name_after_program(const struct uftrace_session *session, char name[TASK_NAME_SIZE])
{
	snprintf(name, TASK_NAME_SIZE, "%.15s", session ? path_name(session->program) : "");
}

static void start_program(struct timeline *timeline, struct uftrace_session *session)
{
	while (is_in_call(timeline))
		pop(timeline, CLOSE_UNFINISHED, NULL);
	timeline->where.session = session;
	timeline->next_load = 0;
	recorded_functions_map_program(&timeline->conversion->functions, timeline->where);
	char name[TASK_NAME_SIZE];
	name_after_program(session, name);
	writer_thread_rename(timeline->out, name, timeline->where.time);
}

/// Without the kernel's word, the time is one at which the child was running. By then this thread
/// may have left fork, or may never have been the one to call it.
static void bequeath(const struct timeline *timeline, struct recorded_task *child)
{
	if (!child->has_exact_origin && timeline->fork_time > child->inherited_at) {
		copy_stack(&child->inherited, &timeline->at_fork);
		child->inherited_at = timeline->fork_time;
		child->parent_tid = timeline->task->tid;
	} else if (!child->inherited_at && timeline->task->tid == child->parent_tid) {
		copy_stack(&child->inherited, &timeline->stack);
	}
}

static void end_wait(struct timeline *timeline, uint64_t time)
{
	struct conversion *conversion = timeline->conversion;
	const struct mark *start = TAKE(timeline->switched_out);
	if (!start || !is_in_call(timeline) ||
	    time - start->time < conversion->functions.header->shortest_wait)
		return;
	writer_enter_event(
		timeline->out,
		recorded_wait_function(&conversion->events, start->kind == MARK_PREEMPTED),
		(struct moment){ .time = start->time }, NULL);
	writer_leave(timeline->out, CLOSE_RETURN, (struct moment){ .time = time }, NULL);
}

static void take_mark(struct timeline *timeline, const struct mark *mark)
{
	timeline->where.time = MAX(timeline->where.time, mark->time);
	switch (mark->kind) {
	case MARK_SLEEPS:
	case MARK_PREEMPTED:
		timeline->switched_out = mark;
		break;
	case MARK_RUNS:
		end_wait(timeline, mark->time);
		break;
	case MARK_NAME:
		writer_thread_rename(timeline->out, mark->name, mark->time);
		break;
	case MARK_FORK:
		bequeath(timeline, mark->child);
		break;
	case MARK_EXEC:
		start_program(timeline, mark->session);
	}
}

void timeline_advance(struct timeline *timeline, uint64_t time)
{
	const struct recorded_task *task = timeline->task;
	if (time >= timeline->next_change) {
		size_t *next = &timeline->next_mark;
		while (*next < task->marks.count && task->marks.items[*next].time <= time)
			take_mark(timeline, &task->marks.items[(*next)++]);
		// A thread that has a record is running, so the end of this wait is lost.
		timeline->switched_out = NULL;
		if (time >= timeline->next_load) {
			const struct uftrace_session *session = timeline->where.session;
			map_deinit(&timeline->by_address);
			timeline->next_load =
				session ? uftrace_session_next_load(session, time) : UINT64_MAX;
		}
		timeline->next_change =
			MIN(timeline->next_load,
			    *next < task->marks.count ? task->marks.items[*next].time : UINT64_MAX);
	}
	timeline->where.time = MAX(timeline->where.time, time);
}

/// A child's first record shows which frames it cannot have been in.
static void inherit(struct timeline *timeline, uint64_t first)
{
	const recorded_stack *frames = &timeline->task->inherited;
	bool is_call = first && their_type(first) <= THEIR_EXIT;
	for (size_t i = 1; first && i < frames->count; i++) {
		struct recorded_frame frame = frames->items[i];
		if (is_call && their_depth(frame.word) >= their_depth(first) &&
		    (their_type(first) != THEIR_EXIT || frame.word != as_entry(first)))
			break;
		VEC_PUSH(&timeline->stack, frame);
		writer_enter(timeline->out, frame.function->id, OPEN_RUNNING, now(timeline), NULL);
	}
	VEC_FREE(&timeline->task->inherited);
}

void timeline_begin(struct timeline *timeline, struct conversion *conversion,
		    struct recorded_task *task, uint64_t time, uint64_t first)
{
	struct recorded_functions *functions = &conversion->functions;
	*timeline = (struct timeline){
		.conversion = conversion,
		.task = task,
		.where = { recorded_task_session(functions->tasks, task), task->pid, time },
	};
	VEC_PUSH(&timeline->stack, (struct recorded_frame){ ROOT_WORD, NULL });
	char name[TASK_NAME_SIZE];
	name_after_program(timeline->where.session, name);
	recorded_functions_map_program(functions, timeline->where);
	timeline->out = writer_thread_begin(
		functions->writer,
		&(struct thread_record){ task->pid, task->tid, task->parent_tid, name, false },
		time);
	inherit(timeline, first);
}

static void note_open_calls(const struct timeline *timeline, bool is_cut)
{
	struct recorded_task *task = timeline->task;
	task->last_record = timeline->where.time;
	task->is_left_open = is_in_call(timeline) && !is_cut && !timeline->doubtful;
	for (size_t i = 1; i < timeline->stack.count; i++)
		task->is_leaving |= timeline->stack.items[i].function->leaves;
}

uint64_t timeline_end(struct timeline *timeline, bool is_cut)
{
	const struct recorded_task *task = timeline->task;
	note_open_calls(timeline, is_cut);
	if (!is_cut && range_has(timeline->conversion->times, task->end))
		timeline_advance(timeline, task->end);
	uint64_t end = timeline->where.time;
	for (size_t i = timeline->next_mark; i < task->marks.count; i++) {
		const struct mark *mark = &task->marks.items[i];
		if (mark->kind == MARK_FORK && !is_cut)
			bequeath(timeline, mark->child);
	}
	writer_thread_end(timeline->out, now(timeline));
	map_deinit(&timeline->by_address);
	VEC_FREE(&timeline->stack);
	VEC_FREE(&timeline->at_fork);
	return end;
}

struct recorded_function *timeline_function(struct timeline *timeline, uint64_t address)
{
	struct recorded_function *function = map_get_pointer(&timeline->by_address, address);
	if (!function) {
		function = recorded_function_at(&timeline->conversion->functions, timeline->where,
						address);
		map_put_pointer(&timeline->by_address, address, function);
	}
	return function;
}

/// How a frame is closed that has no exit, where no setjmp is seen to return.
static enum closing lost_return(const struct timeline *timeline)
{
	return timeline->conversion->functions.header->may_pause ? CLOSE_UNFINISHED : CLOSE_UNWOUND;
}

/// Closes the frames at `depth` and deeper, which have been left with no records.
static void unwind_to(struct timeline *timeline, unsigned depth, enum closing closing)
{
	while (is_in_call(timeline) && their_depth(VEC_LAST(&timeline->stack).word) >= depth)
		pop(timeline, closing, NULL);
}

/// The depth that a call made now would have.
static unsigned next_depth(const struct timeline *timeline)
{
	return (their_depth(VEC_LAST(&timeline->stack).word) + 1) & THEIR_DEPTH_MASK;
}

bool timeline_lacks_frames(const struct timeline *timeline, uint64_t word)
{
	// In a deep recursion the depth wraps around.
	return timeline->stack.count <= THEIR_DEPTH_MASK &&
	       their_depth(word) + (their_type(word) == THEIR_EXIT) > next_depth(timeline);
}

void timeline_open_running(struct timeline *timeline, uint64_t word)
{
	if (!timeline_lacks_frames(timeline, word))
		return;
	const struct recorded_function *function = timeline_function(timeline, their_address(word));
	VEC_PUSH(&timeline->stack, (struct recorded_frame){ as_entry(word), function });
	writer_enter(timeline->out, function->id, OPEN_RUNNING, now(timeline), NULL);
	// Only a child starts inside calls, unless some were left out.
	timeline->strays += !timeline->task->parent_pid;
}

void timeline_enter(struct timeline *timeline, uint64_t word, struct values values)
{
	const struct recorded_function *function = timeline_function(timeline, their_address(word));
	// In a deep recursion the depth wraps around.
	if (their_depth(word) != next_depth(timeline))
		unwind_to(timeline, their_depth(word), lost_return(timeline));
	VEC_PUSH(&timeline->stack, (struct recorded_frame){ as_entry(word), function });
	writer_enter(timeline->out, function->id, OPEN_CALL, now(timeline), &values);
	if (function->forks) {
		copy_stack(&timeline->at_fork, &timeline->stack);
		timeline->fork_time = timeline->where.time;
	}
}

void timeline_leave(struct timeline *timeline, uint64_t word, struct values values)
{
	const struct recorded_function *function = timeline_function(timeline, their_address(word));
	bool may_land = function->returns_twice;
	enum closing closing = may_land ? CLOSE_UNWOUND : lost_return(timeline);
	unwind_to(timeline, their_depth(word) + 1, closing);
	struct recorded_frame top = VEC_LAST(&timeline->stack);
	bool has_frame = is_in_call(timeline) && their_depth(top.word) == their_depth(word);
	if (has_frame && top.function == function) {
		pop(timeline, CLOSE_RETURN, &values);
		return;
	}
	timeline->strays += !may_land && (has_frame || !timeline->task->parent_pid);
	unwind_to(timeline, their_depth(word), closing);
	// The second return of setjmp is no call. Of any other, the entry is not recorded and
	// nothing says for how long it had run, so only a result makes it worth a frame.
	if ((may_land && has_frame) || !values.size)
		return;
	writer_enter(timeline->out, function->id, OPEN_RUNNING, now(timeline), NULL);
	writer_leave(timeline->out, CLOSE_RETURN, now(timeline), &values);
}

void timeline_event(struct timeline *timeline, uint32_t function, struct values values)
{
	writer_enter_event(timeline->out, function, now(timeline), &values);
	writer_leave(timeline->out, CLOSE_RETURN, now(timeline), NULL);
}

void timeline_lose(struct timeline *timeline, uint64_t count)
{
	writer_lost(timeline->out, count, now(timeline));
	timeline->doubtful = timeline->stack.count;
}

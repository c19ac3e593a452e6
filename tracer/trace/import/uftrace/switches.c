#include "trace/import/uftrace/switches.h"

#include "base/cursor.h"

#include <linux/perf_event.h>
#include <string.h>

/// Each record ends with a pid, a tid and a time.
enum { HEADER_SIZE = 8, TRAILER_SIZE = 16, LONGEST_RECORD = 64, ALIGNMENT = 8 };

static void take_fork(struct recorded_tasks *tasks, struct cursor body, uint64_t time)
{
	cursor_bytes(&body, 8);
	struct recorded_task *child = map_get_pointer(&tasks->by_tid, cursor_unsigned(&body, 4));
	int parent_tid = (int)(cursor_unsigned(&body, 4) & INT32_MAX);
	if (!child || body.failed || child->has_exact_origin)
		return;
	child->has_exact_origin = true;
	child->parent_tid = parent_tid;
	child->start = time;
}

static void take_record(struct recorded_tasks *tasks, uint32_t type, unsigned misc,
			struct cursor body, struct cursor trailer)
{
	cursor_bytes(&trailer, 4);
	struct recorded_task *task = map_get_pointer(&tasks->by_tid, cursor_unsigned(&trailer, 4));
	struct mark mark = { .time = cursor_unsigned(&trailer, 8) };
	if (type == PERF_RECORD_FORK) {
		take_fork(tasks, body, mark.time);
	} else if (type == PERF_RECORD_LOST) {
		cursor_bytes(&body, 8);
		tasks->lost_switches += cursor_unsigned(&body, 8);
	} else if (type == PERF_RECORD_COMM) {
		// It may be another thread that is named.
		cursor_bytes(&body, 4);
		task = map_get_pointer(&tasks->by_tid, cursor_unsigned(&body, 4));
		mark.kind = MARK_NAME;
		memset(mark.name, 0, sizeof(mark.name));
		memcpy(mark.name, body.at, MIN(cursor_left(&body), sizeof(mark.name) - 1));
		if (task)
			VEC_PUSH(&task->marks, mark);
	} else if (type == PERF_RECORD_EXIT && task) {
		task->end = MAX(task->end, mark.time);
	} else if (type == PERF_RECORD_SWITCH && task) {
		mark.kind = !(misc & PERF_RECORD_MISC_SWITCH_OUT)	 ? MARK_RUNS
			    : misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? MARK_PREEMPTED
									 : MARK_SLEEPS;
		VEC_PUSH(&task->marks, mark);
	}
}

void recorded_switches_read(struct recorded_tasks *tasks, const struct folder *folder,
			    const char *name)
{
	SCOPED(buffer) struct buffer file = { 0 };
	folder_read(folder, name, &file);
	size_t skipped = 0, first_skipped = 0;
	for (size_t at = 0, size; at < file.size; at += size) {
		struct cursor in = cursor_from(file.bytes, file.size, at);
		uint32_t type = (uint32_t)cursor_unsigned(&in, 4);
		unsigned misc = (unsigned)cursor_unsigned(&in, 2);
		size = (size_t)cursor_unsigned(&in, 2);
		if (type && type <= UINT8_MAX && size >= HEADER_SIZE + TRAILER_SIZE &&
		    size <= MIN(LONGEST_RECORD, file.size - at) && size % ALIGNMENT == 0) {
			size_t body = size - HEADER_SIZE - TRAILER_SIZE;
			take_record(tasks, type, misc, cursor_over(in.at, body),
				    cursor_over(in.at + body, TRAILER_SIZE));
			continue;
		}
		size = MIN(ALIGNMENT, file.size - at);
		first_skipped = skipped ? first_skipped : at;
		skipped += size;
	}
	if (skipped)
		warner_say(
			&folder->damage,
			"%zu bytes of %s, from byte %zu on, are damaged, so some waits are left out",
			skipped, name, first_skipped);
}

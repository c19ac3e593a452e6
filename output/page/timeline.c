#include "output/page/timeline.h"

#define MOST_LONG_CALLS 20000
#define MOST_GAPS 10000
#define CAPTION_LIMIT 120

void timeline_init(struct timeline *timeline, const struct reader *reader,
		   const struct lengths *survey, uint64_t thread_time)
{
	uint64_t shortest = MAX(lengths_threshold(survey, MOST_LONG_CALLS), 1);
	*timeline = (struct timeline){ .reader = reader,
				       .shortest = shortest,
				       .gap = MAX(shortest, thread_time / MOST_GAPS) };
}

void timeline_deinit(struct timeline *timeline)
{
	VEC_EACH(row, &timeline->rows) {
		VEC_EACH(call, &row->calls)
			free(call->caption);
		VEC_FREE(&row->calls);
		VEC_FREE(&row->runs);
	}
	VEC_FREE(&timeline->rows);
	for (size_t depth = 0; depth < COUNT(timeline->open); depth++) {
		VEC_FREE(&timeline->open[depth].members);
		free(timeline->open[depth].places);
	}
}

static int compare_members(const void *first, const void *second)
{
	const struct timeline_member *a = first, *b = second;
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->name, b->name);
}

static void keep_run(struct timeline *timeline, struct open_run *open)
{
	VEC_SORT(&open->members, compare_members);
	struct timeline_run run = { open->block, .function_count = open->members.count };
	for (size_t i = 0; i < open->members.count; i++) {
		run.calls += open->members.items[i].calls;
		if (i < TIMELINE_RUN_NAMES)
			run.members[i] = open->members.items[i];
	}
	VEC_PUSH(&timeline->row->runs, run);
}

static inline void end_run(struct timeline *timeline, struct open_run *open)
{
	if (!open->members.count)
		return;
	if (open->block.end - open->block.start >= timeline->shortest)
		keep_run(timeline, open);
	VEC_EACH(member, &open->members)
		open->places[member->name] = 0;
	open->members.count = 0;
}

static void extend_run(const struct timeline *timeline, struct open_run *open,
		       struct timeline_block block, uint32_t name, uint64_t total)
{
	if (open->members.count) {
		open->block.end = block.end;
		open->block.left_out += block.left_out;
	} else {
		open->block = block;
	}
	if (!open->places)
		open->places = mem_zeroed(timeline->reader->names.count, sizeof(*open->places));
	if (!open->places[name]) {
		VEC_PUSH(&open->members, (struct timeline_member){ .name = name });
		open->places[name] = (uint32_t)open->members.count;
	}
	struct timeline_member *member = &open->members.items[open->places[name] - 1];
	member->calls++;
	member->total += total;
}

static void add_call(struct timeline *timeline, const struct step *step, struct captions *captions)
{
	if (step->depth >= TIMELINE_MAX_DEPTH) {
		timeline->is_cut = true;
		return;
	}
	uint64_t length = step->end_time - step->frame->time;
	const struct timeline_block block = { step->frame->time, step->end_time,
					      length - MIN(step->total, length), step->depth };
	uint32_t name = timeline->reader->functions.items[step->frame->function].name;
	struct open_run *open = &timeline->open[step->depth];
	bool is_long = length >= timeline->shortest;
	end_run(timeline, open + 1);
	if (is_long || block.start - open->block.end >= timeline->gap)
		end_run(timeline, open);
	if (is_long)
		VEC_PUSH(&timeline->row->calls,
			 (struct timeline_call){ block, name,
						 captions_make(captions, step, CAPTION_LIMIT) });
	else
		extend_run(timeline, open, block, name, step->total);
}

static struct timeline_row *row_of(const struct timeline *timeline,
				   const struct trace_thread *thread)
{
	VEC_EACH(row, &timeline->rows)
		if (row->thread == thread)
			return row;
	return NULL;
}

void timeline_add(struct timeline *timeline, const struct step *step, struct captions *captions)
{
	if (step->kind == STEP_THREAD_BEGIN)
		timeline->row = row_of(timeline, step->thread);
	else if (!timeline->row)
		return;
	else if (step->kind == STEP_THREAD_END)
		end_run(timeline, timeline->open);
	else if ((step->kind == STEP_LEAVE || step->kind == STEP_LEAF) &&
		 step->frame->opening != OPEN_SAMPLED)
		add_call(timeline, step, captions);
}

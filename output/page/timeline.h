/// A picture of each thread's calls over time, whose size does not grow with the trace: long calls
/// are kept, and runs of short ones become one block.
#pragma once

#include "output/captions.h"
#include "output/lengths.h"

#define TIMELINE_MAX_DEPTH 48
#define TIMELINE_MAX_THREADS 64

/// How many of its functions a run names.
#define TIMELINE_RUN_NAMES 3

/// A first walk gives this each step, to choose what counts as long.
static inline void timeline_survey(struct lengths *lengths, const struct step *step)
{
	if ((step->kind == STEP_LEAVE || step->kind == STEP_LEAF) &&
	    step->depth < TIMELINE_MAX_DEPTH)
		lengths_add(lengths, step);
}

struct timeline_block {
	uint64_t start, end; ///< On the wall clock.
	uint64_t left_out;   ///< The part of its calls' time that durations leave out.
	uint32_t depth;
};

struct timeline_call {
	struct timeline_block block;
	uint32_t name;
	char *caption; ///< May be NULL.
};

/// A function's calls in one run.
struct timeline_member {
	uint32_t name;
	uint64_t calls, total;
};

struct timeline_run {
	struct timeline_block block;
	uint64_t calls;
	size_t function_count;
	struct timeline_member members[TIMELINE_RUN_NAMES]; ///< Those with the most time.
};

struct timeline_row {
	const struct trace_thread *thread;
	VEC(struct timeline_call) calls;
	VEC(struct timeline_run) runs;
};

/// The run that is growing at one depth.
struct open_run {
	struct timeline_block block;
	VEC(struct timeline_member) members;
	uint32_t *places; ///< By name: its place in `members` plus one, or 0.
};

struct timeline {
	const struct reader *reader;
	uint64_t shortest; ///< No block is shorter.
	uint64_t gap;	   ///< Short calls that are closer than this share a block.
	bool is_cut;	   ///< Some call was too deep.
	VEC(struct timeline_row) rows;

	struct timeline_row *row; ///< Of the thread that is being walked, or NULL.
	struct open_run open[TIMELINE_MAX_DEPTH + 1];
};

/// `thread_time` is the sum of the threads' spans on the wall clock. Add the rows afterwards.
void timeline_init(struct timeline *timeline, const struct reader *reader,
		   const struct lengths *survey, uint64_t thread_time);
void timeline_deinit(struct timeline *timeline);
#define timeline_cleanup timeline_deinit

/// Fills the rows from a walk by thread.
void timeline_add(struct timeline *timeline, const struct step *step, struct captions *captions);

/// Times and counts for each function and each thread. Memory follows the number of functions.
#pragma once

#include "output/spread.h"
#include "trace/read/parts.h"

/// The mode that the walker must be made with, for this and the other totals.
#define TOTALS_WALK (WALK_BY_THREAD | WALK_JOIN_LEAVES | WALK_SAMPLED)

enum summary_detail {
	SUMMARY_SPREAD = 1,    ///< Fills in `spreads`, without their quantiles.
	SUMMARY_QUANTILES = 2, ///< The same, with them.
	SUMMARY_EDGES = 4,
};

struct function_totals {
	uint64_t total; ///< Of its outermost frames only.
	uint64_t self;
	uint64_t calls;		  ///< Frames that were running or resumed add time, but no call.
	uint64_t recursive_calls; ///< Those of `calls` made inside another.
	uint32_t open;		  ///< How many of its frames are on the stack being walked.
	bool seen;
};

/// How the durations of a function's calls vary.
struct function_spread {
	struct spread total, self;
	/// When the first calls started that have the least and the greatest of each.
	uint64_t total_min_at, total_max_at, self_min_at, self_max_at;
};

/// Those of a function's calls, or that part of its time, that have something in common.
struct call_group {
	uint32_t name;
	char *text; ///< What that is. It may hold any byte.
	struct function_totals totals;
	struct function_spread spread;
};

/// Later ones are gathered in one for each function.
#define SUMMARY_MOST_GROUPS 250000

struct thread_summary {
	const struct trace_thread *thread;
	uint64_t total;			///< Of its outermost frames.
	uint64_t waited;		///< The part of that in scheduler events.
	uint64_t elapsed;		///< From its first event to its last. Needs SUMMARY_EDGES.
	uint64_t calls;			///< Of functions, not events.
	uint64_t first_time, last_time; ///< On the wall clock.
	uint64_t first_clock;
};

/// The caller of outermost frames.
#define NO_CALLER UINT32_MAX

/// Calls from one name to another, kept apart by whether each end ran inside itself.
struct call_edge {
	uint32_t caller, callee;
	bool caller_recursive, callee_recursive;
	uint64_t total, calls;
};

struct summary {
	const struct reader *reader;
	unsigned detail;
	struct function_totals *functions; ///< By name.
	struct function_spread *spreads;   ///< By name.
	VEC(struct thread_summary) threads;
	VEC(struct call_edge) edges;
	VEC(struct call_group) groups;
	uint64_t lost;

	size_t name_count;
	struct map edge_places, group_places;
	VEC(uint32_t) events; ///< The names that are no functions.
	uint64_t waited, event_count;
};

/// `detail` is made of enum summary_detail. The reader must not be following its file.
void summary_init(struct summary *summary, const struct reader *reader, unsigned detail);
void summary_deinit(struct summary *summary);
#define summary_cleanup summary_deinit

/// Makes room for the names that the reader has gained.
void summary_follow_names(struct summary *summary);

/// Finds or adds a group. It is valid until the next is added.
struct call_group *summary_group(struct summary *summary, uint32_t name, const char *text);

/// Adds the durations of a call that has ended.
void function_spread_add(struct function_spread *spread, const struct step *step, unsigned detail);

void summary_add(struct summary *summary, const struct step *step);

/// Adds every step, on all processors if it can.
void summary_collect(struct summary *summary, struct walker *walker);

/// Adds the figures of the next part of the walk, which cannot be done for `spreads`.
void summary_merge(struct summary *summary, const struct summary *part);

extern const struct collector summary_collector;

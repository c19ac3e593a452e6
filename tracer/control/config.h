/// What to record, and how.
#pragma once

#include "analysis/selection.h"

/// --signal: sets of signals, with bit 0 for signal 1.
struct signal_triggers {
	uint64_t trace_on, trace_off, finish;
};

/// Which samples the trace keeps the places of, for --inline and --by line.
enum kept_places { PLACES_NONE, PLACES_SOME, PLACES_ALL };

struct stack_survey;

struct record_config {
	enum kept_places places;
	char *const *program; ///< The argument vector to launch, or NULL to attach.
	VEC(int) pids;	      ///< The processes to attach to.
	bool children;	      ///< And their descendants.
	/// If set, nothing is planted or recorded. It gets the stacks of all threads, in the
	/// controller, once the processes have been let go.
	void (*on_stacks)(void *context, const struct stack_survey *survey);
	void *stacks_context;
	struct selection selection;
	bool fast;
	bool only_cleans_up; ///< Removes what a killed controller has left in `pids`, and lets go.
	bool no_follow;
	bool no_randomize_addr;
	bool no_event;
	bool no_sched; ///< --no-sched, or --no-event.
	bool no_sample;
	bool summary; ///< Functions that are hot and short are only counted.
	bool syscalls;
	bool raw_time;
	uint64_t min_duration;	  ///< -t, in nanoseconds.
	uint64_t duration;	  ///< --duration, in nanoseconds, or 0.
	uint64_t last;		  ///< --last, in bytes, or 0.
	uint64_t limit_calls;	  ///< --limit-calls, or 0.
	double max_overhead;	  ///< --max-overhead as a share, such as 0.05, or 0 for none.
	bool overhead_by_default; ///< The user did not ask for `max_overhead`, so announce it.
	struct signal_triggers signals;
	const char *command_line; ///< ptr-trace's own, for `info`.
};

/// Whether each process is let go as soon as it has been taken, with no probes.
static inline bool config_only_visits(const struct record_config *config)
{
	return config->only_cleans_up || config->on_stacks;
}

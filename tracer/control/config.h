/// What to record, and how.
#pragma once

#include "probe/selection.h"

struct record_config {
	char *const *program; ///< The argument vector to launch, or NULL to attach.
	int pid;	      ///< The process to attach to.
	struct selection selection;
	bool fast;
	bool no_follow;
	bool no_event;
	bool raw_time;
	uint64_t min_duration;	  ///< -t, in nanoseconds.
	uint64_t duration;	  ///< --duration, in nanoseconds, or 0.
	const char *command_line; ///< ptr-trace's own, for `info`.
};

/// The process that is the ptracer. It outlives the front, so that it can always detach cleanly.
#pragma once

#include "control/config.h"
#include "patch/journal.h"

struct controller_setup {
	const struct record_config *config;
	struct journal *journal;
	int channel;
	int trace_fd;
	bool streaming;	  ///< Someone is reading the trace as it grows.
	bool never_waits; ///< Even a launched program's events are dropped if the file is slow.
	int child;	  ///< The process that is waiting to run the program, or 0 to attach.
	int child_socket;
	/// Called once the target is being traced, to give the trace its name. It runs on a
	/// thread of its own. May be NULL.
	void (*on_start)(void *context);
	void *context;
};

/// Runs the recording in a process that has just been forked, and reports how it ended.
void controller_run(const struct controller_setup *setup);

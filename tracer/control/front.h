/// The process that the user starts. It launches the program and the controller, passes on the
/// controller's messages and the user's signals, and repairs the target if the controller is
/// killed.
#pragma once

#include "control/channel.h"
#include "control/controller.h"

/// In nanoseconds, with what tracing has cost, and with the children that it has waited for.
struct program_times {
	uint64_t elapsed, system, user;
};

struct front_outcome {
	enum failure failure;
	struct error *error; ///< Explains `failure`. The caller frees it.
	bool started;	     ///< The target was traced, so there is a trace.
	bool summarised;
	struct tracing_summary summary;
	bool program_ended;
	int program_status;	    ///< As waitpid gave it.
	struct program_times times; ///< Once it has ended.
	int signal;		    ///< The one that ended the recording, or 0.
};

struct front_setup {
	struct controller_setup controller; ///< `journal`, `channel` and the child are filled in.
	struct warner warnings, notices;
};

struct front;

/// Blocks the signals that the front handles, until front_close(). Start threads only afterwards.
MUST_USE struct error *front_open(const struct front_setup *setup, struct front **out);
void front_close(struct front *front);
DEFINE_SCOPED(front, front_close)

/// Waits until the target is being traced, or that has failed. Returns which.
bool front_wait_for_start(struct front *front);

/// Waits until the recording is over, and the trace will grow no more.
void front_wait_for_trace(struct front *front);

/// Waits for a launched program that has outlived its recording, unless a signal ended that.
struct front_outcome front_finish(struct front *front);

/// Ends the recording. Any thread may call this.
void front_detach(struct front *front);

/// Has the probes follow the function with this id in the trace, or with 0 none. Any thread may
/// call this.
void front_open_function(struct front *front, uint32_t id);

/// The same as front_detach(), and front_finish() will not wait for a launched program.
void front_abandon(struct front *front);

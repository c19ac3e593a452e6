/// `stack`: an attach that plants nothing. While a process is stopped, only its registers and
/// stacks are copied. They are unwound and named once all processes have been let go.
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct session;
struct space;
struct glance;

/// A zeroed one has seen nothing.
struct looking {
	VEC(struct glance *) glances;
	struct map processes; ///< By pid.
	struct map sleepers;  ///< The threads of the arriving process that need no stop.
	unsigned retries;     ///< Of the arriving process.
};

/// Reads, with no stop, the threads that sleep in a call which a stop would start afresh or cut in
/// two. Only their stack pointers and pcs are known.
void looking_copy_sleepers(struct session *session, int pid);

/// For an arriving space whose threads are parked, or asleep in the kernel. False if it has let
/// some run on to a better place, and must be called again once they have stopped.
bool looking_copy_stacks(struct session *session, struct space *space);

/// Hands the survey to the configuration's `on_stacks`.
void looking_report(struct session *session);

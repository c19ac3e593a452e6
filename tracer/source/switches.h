/// One thread's perf ring: the times that it spends off the CPU, and samples of its pc.
#pragma once

#include "base/base.h"

enum wait_kind {
	WAIT_ASLEEP,
	WAIT_PREEMPTED,	       ///< It could have run on.
	WAIT_RESUMED,	       ///< The rest of a stop for the tracer.
	WAIT_SAMPLE,	       ///< No wait: it was running the instruction at `pc`.
	WAIT_SAMPLE_IN_KERNEL, ///< Nor this: it was in the kernel, on its way back to `pc`.
};

struct wait {
	uint64_t start, end; ///< CLOCK_MONOTONIC, as now_ns() gives it.
	enum wait_kind kind;
	uint64_t pc;
};

struct switch_options {
	int64_t clock_offset;	///< Perf ignores time namespaces, so this is added to its times.
	uint64_t sample_period; ///< In nanoseconds on a CPU, or 0 for no samples.
	bool samples_kernel;	///< It needs CAP_PERFMON, or perf_event_paranoid at 1 or less.
};

/// A zeroed one is closed.
struct switches {
	struct perf_event_mmap_page *page; ///< The records follow it.
	uint32_t size;			   ///< Of the records' ring.
	struct switch_options options;
	uint64_t tail, last_time;
	struct wait open; ///< `start` is 0 while the thread is on a CPU.
	uint64_t lost;	  ///< Waits for which there was no room. For the owner to count and reset.
};

/// Asks for a ring of `size` bytes, a power of two, and takes less if locked memory is short.
/// `tid` 0 is the caller. Keeps no descriptor. Returns 0 or an errno value.
int switches_open(struct switches *switches, int tid, uint32_t size, struct switch_options options);
void switches_close(struct switches *switches);

/// How long the kernel takes over one sample, or 0 if that cannot be told. Takes a millisecond.
uint64_t switches_sample_cost(void);

bool switches_may_sample_kernel(void);

/// Takes the oldest wait that has ended. False if there is none.
bool switches_next(struct switches *switches, struct wait *out);

/// For a stopped thread: forgets all waits so far, and starts a WAIT_RESUMED at `time`.
void switches_restart(struct switches *switches, uint64_t time);

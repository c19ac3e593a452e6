/// Puts what the kernel reports of a thread among its calls: time off the CPU, samples, and system
/// calls.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "calls/filtering.h"
#include "source/last_sleep.h"
#include "trace/gauge.h"

struct arch;
struct engine;
struct history;
struct recipe;
struct space;
struct thread;
struct syscall_stop;

/// A wait, a system call or a wait for a lock, as the filter and the trace know it.
struct kernel_event {
	char *name;
	uint32_t id; ///< 0 until it is first shown.
	struct call_rules rules;
	enum function_kind kind;
	struct recipe *recipe; ///< NULL if it has no values.
};

/// A recording's. A zeroed one records no waits.
struct kernel_events {
	struct switches own; ///< The controller's, open while the threads' are.
	int own_failure;     ///< Why it is not, as an errno.
	struct switch_options options;
	uint64_t sample_cost;
	struct warner notices;
	bool told_of_failure, shows_waits, shows_syscalls;
	size_t watched_threads;
	uint32_t module;
	struct kernel_event waits[2]; ///< By enum wait_kind.
	struct kernel_event lock_wait;
	struct kernel_event gauges[GAUGE_COUNT][GAUGE_MOMENTS];
	struct map syscalls;
};

/// A thread's.
struct kernel_state {
	struct switches switches;
	struct wait next;	 ///< Read, and not yet recorded. `end` is 0 if there is none.
	struct last_sleep sleep; ///< Until it resumes.
	uint64_t sleep_lost;	 ///< How much of its present sleep is the tracer's doing.
	uint64_t shortened_to;	 ///< The time up to which children have had their say in that.
	double probes_share;	 ///< Of its latest samples.
	uint32_t samples;	 ///< How many that is the mean of.
	struct {
		uint64_t at, lost;
	} passed_on;  ///< To its parent.
	bool running; ///< False while the tracer has it stopped, which is no wait.

	const struct kernel_event *syscall; ///< The one that it is in, while its history says so.
	struct filter_state in_syscall;
};

struct kernel_wishes {
	bool waits, samples, syscalls;
	bool switches;	     ///< They tell how long a stop was, even if no wait is shown.
	bool kernel_samples; ///< Where they are permitted.
	uint64_t least_sample_period;
};

/// Call it before any thread is stopped, since the kernel can take milliseconds to turn waits on.
void kernel_init(struct engine *engine, struct kernel_wishes wishes, struct warner notices);

/// For a thread that is shown, and is stopped or about to be. Warns once if waits are wanted and
/// cannot be had.
void kernel_watch(struct engine *engine, struct thread *thread);
void kernel_unwatch(struct engine *engine, struct thread *thread);

/// The thread was seen stopped at `time`, and its ring has been drained since. Returns when it
/// left the CPU, if that is known to be earlier. By then, `resumed_at` is when it last regained
/// one.
uint64_t kernel_stopped(struct thread *thread, uint64_t time);
void kernel_resuming(struct thread *thread);

/// For the drain of a ring, after ring_begin() and before a record dated `time`. Records the waits
/// that come first, and returns the time after which a record needs this again.
uint64_t kernel_record_waits(struct thread *thread, uint64_t time);

/// Once the thread's ring has been drained: records its last waits, moves its clock over its last
/// stop, and closes its system call.
void kernel_leaving(struct thread *thread);

/// Whether a running thread has waits to record.
bool kernel_has_waits(struct thread *thread);

/// Records them. The thread's ring must have been drained since `time`.
void kernel_record_waits_ended_by(struct thread *thread, uint64_t time);

/// Records a wait that is under way, up to the thread's clock. Frames that are closed during one
/// would else seem to have run for that long.
void kernel_record_wait_so_far(struct thread *thread);

/// When a thread that is asleep at `time` fell asleep, as nearly as is known. Its ring must have
/// been drained since.
uint64_t kernel_asleep_since(struct thread *thread, uint64_t time);

/// Counts so much of that sleep as time stopped.
void kernel_shorten_sleep(struct thread *thread, uint64_t lost);

/// Whether the thread should stop at its next system call.
bool kernel_wants_syscalls(const struct thread *thread);

/// Gives up on system calls. Returns whether they were still wanted.
bool kernel_forget_syscalls(struct engine *engine);

/// Takes over `name` and `recipe`.
struct kernel_event kernel_event_new(struct engine *engine, char *name, enum function_kind kind,
				     struct recipe *recipe);

/// Opens a stopped thread's frame for a system call or a lock's wait, if the filter shows it. A
/// thread has one at most.
void kernel_enter_event(struct thread *thread, struct kernel_event *event, struct values arguments);
void kernel_leave_event(struct thread *thread, enum closing closing, struct values result);
bool kernel_is_in_lock_wait(const struct thread *thread);

/// Writes an event that takes no time, if the filter shows it.
void kernel_put_instant(struct space *space, struct history *history, struct kernel_event *event,
			struct values arguments);

/// NULL if there is no such call.
const char *kernel_syscall_name(const struct arch *arch, long number);

/// One with a time limit goes on as restart_syscall after a stop, with the same arguments.
bool kernel_may_be_futex(const struct arch *arch, long number);

/// The thread is entering or leaving a system call.
void kernel_at_syscall(struct thread *thread, const struct syscall_stop *stop);

/// Keeps a stop that the program never asked for from ending its system calls early, or late. An
/// attach, a detach and a signal that the program ignores each wake a thread that would have slept
/// on. Its call then gives EINTR or a short count, or starts its time limit again.
#pragma once

#include "control/finisher.h"

struct session;
struct task;

/// A task's. A zeroed one is in no wait that we know of.
struct wait_state {
	/// A wait that has been started again, and that we end when its time is up.
	uint64_t end; ///< 0 if there is none.
	uint64_t sp;
	long number;

	/// A call that has ended for good. Its thread looks newly interrupted at any stop before
	/// its next instruction, such as the one after a handler, so it is watched until it calls
	/// again.
	uint64_t ended_sp;
	unsigned stops_left;

	struct finishing finishing;
	bool delays_detach; ///< The call must return before the thread is let go.
	bool delay_told;
};

/// Whether the stopped task's registers leave anything for the next two to decide.
bool wait_may_be_cut(const struct task *task);

/// The call that a parked task sleeps in. Its number is -1 if there is none.
struct syscall wait_current_call(const struct task *task);

/// For a task that is stopped for an interrupt, or for a signal that will do nothing.
void wait_hide_interruption(struct session *session, struct task *task);

/// For one that is stopped for a signal that would have ended its call anyway, or by job control.
void wait_allow_interruption(struct task *task);

/// Handles a stop at a system call. The task's `in_syscall` must be up to date.
void wait_at_syscall(struct session *session, struct task *task);

/// Whether the task must be resumed to stop at system calls.
static inline bool wait_is_watched(const struct wait_state *wait)
{
	return wait->end || wait->stops_left || wait->finishing.bare;
}

/// Interrupts the restarted waits whose time is up.
void waits_end(struct session *session, uint64_t now);

/// For a task that has run exec, or is forgotten.
void wait_reset(struct wait_state *wait);

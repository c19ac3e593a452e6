/// --locks: turns the futex calls of locks into events. A wait starts at the hook on its call, and
/// ends at one on the next instruction. Whoever wakes that futex meanwhile has held the lock.
#pragma once

#include "base/map.h"

struct session;
struct stop;
struct task;
struct trap_result;

/// A task's.
struct lock_wait {
	uint64_t word;	       ///< The futex that it sleeps on, or 0.
	uint64_t since;	       ///< When the lock last changed hands.
	uint64_t longest_hold; ///< During this wait.
	const char *holder;    ///< The function that ended that, or NULL.
	bool was_deferred;
};

/// A session's. A zeroed one is empty.
struct lock_waits {
	struct map names; ///< By file and return address.
	uint64_t count;
};

/// For a task at HOOK_FUTEX or HOOK_FUTEX_DONE, before it is set to go on.
void lock_waits_at_hook(struct session *session, struct task *task, const struct trap_result *trap);

/// A lock may be free before its waiter sleeps, and the waiter then stops again at once. Its stop
/// is put behind the holder's, which may be in the queue. Returns whether it has been.
bool lock_waits_defers(struct session *session, struct task *task, const struct stop *stop);

/// For a parked task at an attach, once the hooks are in. A call that is made again meets its hook,
/// unless a function or the vDSO makes it for the hooked instruction.
void lock_waits_at_attach(struct session *session, struct task *task);

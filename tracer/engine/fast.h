/// The fast engine's side of a space: the memory that the helper needs, and the draining of rings.
/// Where that memory is missing these do nothing, and every probe stays a breakpoint.
#pragma once

#include "engine/engine.h"

/// The most threads that one address space can have at once under --fast.
#define FAST_MAX_THREADS 32768

/// Maps what the helper needs, before any probe is planted. Warns if it cannot.
void fast_setup(struct space *space);

/// A forked child has its parent's mappings, and takes its rings from the same pool.
void fast_fork(struct space *space, const struct space *parent);
void fast_deinit(struct space *space);

/// The helper blocks of the space's threads.
struct range fast_blocks(const struct space *space);

/// Gives a stopped thread, with its registers loaded, a block and a ring. False if it can have no
/// block, in which case it must not run in this space.
bool fast_adopt_thread(struct thread *thread);

/// Writes the thread's block again, after the program has damaged it.
void fast_repair_thread(struct thread *thread);
void fast_release_thread(struct thread *thread);

/// Records the events in the thread's ring, or those up to `until`. These return the share of
/// the fullest ring that was in use.
double fast_drain_until(struct thread *thread, uint64_t until);

static inline double fast_drain(struct thread *thread)
{
	return thread->block ? fast_drain_until(thread, UINT64_MAX) : 0;
}

/// Whether a stopped thread is in the middle of the helper.
static inline bool fast_is_in_helper(const struct thread *thread)
{
	return thread->tracee.arch->sp(&thread->tracee.regs) - thread->block <= BLOCK_SIZE;
}

double fast_drain_space(struct space *space);
double fast_drain_all(struct engine *engine);

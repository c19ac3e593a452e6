/// Go programs. A goroutine's stack moves, and so does the goroutine, from thread to thread. So
/// each gets a struct thread of its own, which has no task behind it, and its frames are known by
/// their distance from the top of its stack.
#pragma once

#include "engine/engine.h"

/// If Go code is traced in a module that has just been armed, plants what that needs.
void goroutines_arm(struct space *space, const struct module *module);

/// Ends them all, as unfinished, at `time`.
void goroutines_deinit(struct space *space, uint64_t time);

static inline bool goroutines_run_in(const struct space *space)
{
	return space->go.text.end;
}

/// The id of the goroutine that a stopped thread is running in Go code, or 0 on one of the
/// runtime's own stacks. Makes `*sp` relative to the top of its stack.
uint64_t goroutine_of(const struct thread *thread, uint64_t *sp);

/// Goroutine `id`, begun now if it is new, with the clock and the hit of `carrier`, which runs it.
struct thread *goroutine_mount(struct thread *carrier, uint64_t id);

/// Whose event a hit of `site` is, with the id that came with it. Only a call begins a goroutine.
static inline struct thread *goroutine_for_hit(struct thread *carrier, const struct site *site,
					       uint64_t id)
{
	bool mounts = id && site->on_goroutine &&
		      ((site->roles & ROLE_ENTRY) || map_get(&carrier->space->go.running, id));
	return mounts ? goroutine_mount(carrier, id) : carrier;
}

void goroutine_begin_trace(struct thread *goroutine);

/// Call before anything is written for a thread that may be a goroutine.
static inline void goroutine_enter_trace(struct thread *thread)
{
	if (UNLIKELY(thread->awaits_first_call))
		goroutine_begin_trace(thread);
}

/// Ends a goroutine that has been mounted.
void goroutine_end(struct thread *goroutine);

/// Opens the frames of the goroutines that are there at attach. Every thread must be stopped.
void goroutines_open_running(struct space *space);

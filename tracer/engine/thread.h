/// A thread's life in the engine, and the path from its probes to the trace.
#pragma once

#include "engine/capturing.h"
#include "engine/goroutines.h"

/// Adds a thread, with an empty stack, to `space`.
void thread_join(struct thread *thread, struct space *space);

/// Records its last events, closes its frames as unfinished and takes it out of its space.
void thread_leave(struct thread *thread);

/// The parts of those two that a goroutine needs too.
void thread_start_matching(struct thread *thread, struct space *space);
void thread_close_all(struct thread *thread);

/// Opens the frames that a child has from `parent`.
void thread_inherit_frames(struct thread *thread, const struct thread *parent);

/// The thread has been stopped since `time`. Takes in its ring, and makes it the one through which
/// its space is changed.
void thread_stopped(struct thread *thread, uint64_t time);

/// Call before it resumes.
void thread_resuming(struct thread *thread);

/// A signal is about to be delivered to it.
void thread_signalled(struct thread *thread, int signal);

void thread_lose_events(struct thread *thread, uint64_t count);

/// Moves its clock on to `time`, if that is later.
static inline void thread_advance(struct thread *thread, uint64_t time)
{
	thread->now.time = MAX(thread->now.time, MAX(time, thread->space->engine->floor));
}

/// Whether the filter shows none of its calls now, but those of the functions that it names.
static inline bool thread_is_hidden(const struct thread *thread)
{
	return !filter_is_open(matcher_state(&thread->matcher));
}

/// The bounds of the stack that it started on, or an empty range.
struct range thread_own_stack(struct thread *thread);

/// Enters `function` in the trace's tables, if it is not there yet.
void thread_introduce(struct thread *thread, struct function *function);

/// explore_watch_return(), for a function that has been introduced, with its result captured.
enum return_kind thread_watch_return(struct thread *thread, struct function *function,
				     uint64_t entry, uint64_t address);

/// Whether this hit repeats one that has been recorded.
bool thread_is_retrying(struct thread *thread, const struct site *site, uint64_t sp);

/// Closes the top frame if it has returned to `site`, having popped some of its arguments.
bool thread_return_popping(struct thread *thread, const struct site *site, uint64_t sp);

/// These write the event in hand, with its values. The thread must have an `out`.
static inline void thread_write_call(struct thread *thread, const struct function *function)
{
	if (!function->recording) {
		writer_enter(thread->out, function->callee.id, OPEN_CALL, thread->now, NULL);
		return;
	}
	struct values values = capturing_arguments(thread, function);
	writer_enter(thread->out, function->callee.id, OPEN_CALL, thread->now, &values);
}

static inline void thread_write_return(struct thread *thread, const struct function *function)
{
	if (!function->recording) {
		writer_leave(thread->out, CLOSE_RETURN, thread->now, NULL);
		return;
	}
	struct values values = capturing_result(thread, function);
	writer_leave(thread->out, CLOSE_RETURN, thread->now, &values);
}

/// Applies a site's roles that end frames. Returns whether a frame returned there.
static inline bool thread_arrive(struct thread *thread, const struct site *site, uint64_t sp)
{
	if ((site->roles & ROLE_RETURN) && matcher_return(&thread->matcher, site->address, sp))
		return true;
	if (UNLIKELY(thread->tracee.arch->callee_pops) && thread_return_popping(thread, site, sp))
		return true;
	// Go's landing is a function, which the frame that has recovered calls.
	if (site->roles & ROLE_LANDING)
		matcher_land(&thread->matcher,
			     sp + (thread->goroutine ? thread->tracee.arch->call_push
						     : site->arguments_left));
	return false;
}

/// Gives the kind of a call's return address, when the call is to get a frame.
typedef enum return_kind (*return_judge)(struct thread *thread, struct site *site,
					 struct function *function, uint64_t return_address);

static inline void thread_call(struct thread *thread, struct site *site, struct function *function,
			       uint64_t sp, uint64_t return_address, return_judge judge)
{
	if (function->muted || !matcher_wants(&thread->matcher, &function->callee))
		return;
	struct entry entry = { &function->callee, sp, return_address,
			       judge(thread, site, function, return_address) };
	matcher_enter(&thread->matcher, &entry);
	// A library's exits have no probes.
	if (UNLIKELY(entry.return_kind >= RETURN_UNPROBED) && function->is_import)
		matcher_exit(&thread->matcher, sp);
}

/// Applies the roles that follow thread_arrive()'s. A goroutine may be freed by this.
static inline void thread_depart(struct thread *thread, struct site *site, unsigned roles,
				 uint64_t sp, uint64_t return_address, return_judge judge)
{
	uint64_t caller_sp = sp + thread->tracee.arch->call_push;
	if (roles & ROLE_ENTRY)
		thread_call(thread, site, site->function, caller_sp, return_address, judge);
	if (roles & ROLE_EVENT)
		usdt_fire(thread, site->import);
	if (roles & ROLE_LIBRARY_JUMP)
		thread_call(thread, site, site->import, caller_sp, return_address, judge);
	if (roles & ROLE_LIBRARY_CALL)
		thread_call(thread, site, site->import, sp, site->address + site->call_size, judge);
	if (roles & ROLE_EXIT)
		matcher_exit(&thread->matcher, caller_sp + site->pops);
	if ((roles & ROLE_TASK_END) && thread->goroutine)
		goroutine_end(thread);
}

/// Updates the space's count of the threads that could show something, and puts lifted probes
/// back when that is needed again.
void thread_update_interest(struct thread *thread);

/// Applies trace_on or trace_off to every thread, running or not, and to those yet to start.
void threads_switch_tracing(struct engine *engine, bool on);

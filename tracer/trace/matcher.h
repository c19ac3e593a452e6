/// Turns what probes see into strictly nested calls, and applies the filter. One for each thread,
/// under both engines.
///
/// A frame is known by its return address and by `sp`, the stack pointer that its caller has once
/// it has returned. A thread's frames form runs, one for each stack that it has passed through:
/// its own, a signal stack, a coroutine's.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "trace/event.h"
#include "trace/filter.h"

/// Stack pointers this close are taken to be on one stack without asking.
#define MATCHER_NEAR 8192

enum callee_trait {
	CALLEE_LOOPS = 1,      ///< It branches to its own first instruction.
	CALLEE_TAIL_CALLS = 2, ///< It can leave by a jump.
};

/// What the matcher needs to know of a function.
struct callee {
	uint32_t id;	///< In the trace; 0 until it first runs.
	uint32_t marks; ///< enum filter_mark
	uint8_t traits; ///< enum callee_trait
};

/// How a frame's end will be seen.
enum return_kind {
	RETURN_PROBED,	 ///< At its return address.
	RETURN_NEVER,	 ///< It has none.
	RETURN_UNPROBED, ///< At the function's exits: its caller's code cannot be patched.
	RETURN_FOREIGN,	 ///< The same, and no call made it: a signal handler or a coroutine.
};

struct frame {
	uint64_t sp, return_address;
	const struct callee *callee;
	struct filter_state outer;
	uint32_t run;	     ///< The index of the first frame of its run.
	uint8_t return_kind; ///< enum return_kind
	bool shown;
	bool handler; ///< It is a signal handler.
};

/// The runs of coroutines that are switched out, which any thread of the process may resume.
struct suspended_runs {
	struct map buckets;
	size_t count;
};

void suspended_runs_deinit(struct suspended_runs *runs);
void suspended_runs_copy(struct suspended_runs *runs, const struct suspended_runs *from);
bool suspended_runs_await(const struct suspended_runs *runs, uint64_t return_address);

struct matcher_host {
	void (*open)(void *context, const struct callee *callee, enum opening opening);
	/// `seen` says that this event is the return itself, so the result is at hand.
	void (*close)(void *context, const struct callee *callee, enum closing closing, bool seen);
	/// The bounds of the thread's own stack. Asked once, and only if needed.
	struct range (*own_stack)(void *context);
	/// Asks the process's other threads to give up the run near `sp`; see matcher_release().
	void (*claim)(void *context, uint64_t sp);
};

/// What a host must add for triggers to work.
struct matcher_triggers {
	/// Those of the call that is being entered.
	struct call_arguments (*arguments)(void *context, const struct callee *callee);
	/// Comes just before `open`, for a call whose terms may not be the usual ones.
	void (*set_terms)(void *context, const struct call_terms *terms);
};

struct matcher {
	VEC(struct frame) frames;
	const struct filter *filter;
	struct filter_state state; ///< Inside the top frame.
	const struct matcher_host *host;
	const struct matcher_triggers *triggers; ///< For the host to set. May be NULL.
	void *context;
	struct suspended_runs *suspended;
	struct range own_stack;
	bool own_stack_known;
	bool signalled;	   ///< A handler is about to start.
	uint64_t too_deep; ///< Calls dropped for lying below TRACE_MAX_DEPTH.
};

void matcher_init(struct matcher *matcher, const struct filter *filter,
		  struct suspended_runs *suspended, const struct matcher_host *host, void *context);
void matcher_deinit(struct matcher *matcher);

static inline struct filter_state matcher_state(const struct matcher *matcher)
{
	return matcher->state;
}

/// Whether a call of `callee` would get a frame now. One that changes nothing shown gets none,
/// and its return need not be seen.
static inline bool matcher_wants(const struct matcher *matcher, const struct callee *callee)
{
	struct filter_state state = matcher_state(matcher);
	return filter_is_open(state) || (callee->marks && !state.dropped);
}

struct entry {
	const struct callee *callee;
	uint64_t sp, return_address;
	enum return_kind return_kind;
};

/// The thread is at a function's first instruction.
void matcher_enter(struct matcher *matcher, const struct entry *entry);

/// matcher_enter() for the common case, with no callback: a shown call, with the usual terms,
/// straight from the top frame. If this returns true, the caller writes the entry. If not, nothing
/// has changed.
static inline bool matcher_try_enter(struct matcher *matcher, const struct callee *callee,
				     uint64_t sp, uint64_t return_address)
{
	size_t count = matcher->frames.count;
	struct filter_state state = matcher->state;
	if (UNLIKELY(!count || count == matcher->frames.capacity || count == TRACE_MAX_DEPTH))
		return false;
	struct frame *top = &matcher->frames.items[count - 1];
	if (UNLIKELY(top->sp - sp - 1 >= MATCHER_NEAR || !state.levels ||
		     (callee->marks | state.timing | state.off | matcher->signalled)))
		return false;
	top[1] = (struct frame){ sp,	   return_address, callee, state,
				 top->run, RETURN_PROBED,  true,   false };
	matcher->frames.count = count + 1;
	matcher->state.levels = state.levels - 1;
	return true;
}

/// matcher_return() for the common case, with no callback: the top frame is shown, and returns
/// alone. The caller writes the return of the callee that this gives. With NULL, nothing has
/// changed.
static inline const struct callee *matcher_try_return(struct matcher *matcher, uint64_t address,
						      uint64_t sp)
{
	size_t count = matcher->frames.count;
	if (UNLIKELY(count < 2))
		return NULL;
	const struct frame *top = &matcher->frames.items[count - 1];
	if (UNLIKELY(top->sp != sp || top->return_address != address || !top->shown ||
		     top[-1].sp == sp))
		return NULL;
	matcher->frames.count = count - 1;
	filter_leave(&matcher->state, top->outer);
	return top->callee;
}

/// Takes the filter into an event, such as a system call, which has no frame here. Returns whether
/// it is shown; the caller writes it. matcher_leave_event() must follow, with what `*outer` is set
/// to, before anything else. `arguments` may be NULL.
bool matcher_enter_event(struct matcher *matcher, uint32_t marks,
			 const struct call_arguments *arguments, struct filter_state *outer);

static inline void matcher_leave_event(struct matcher *matcher, struct filter_state outer)
{
	filter_leave(&matcher->state, outer);
}

/// Both of those, for an event with nothing inside it.
static inline bool matcher_shows_event(struct matcher *matcher, uint32_t marks,
				       const struct call_arguments *arguments)
{
	struct filter_state outer;
	bool shown = matcher_enter_event(matcher, marks, arguments, &outer);
	matcher_leave_event(matcher, outer);
	return shown;
}

/// Adds a frame that was already running, inside those added before.
void matcher_add_running(struct matcher *matcher, const struct entry *entry);

/// The thread is at a return site. Returns whether a frame returned there.
bool matcher_return(struct matcher *matcher, uint64_t address, uint64_t sp);

/// The thread is where an exception or longjmp lands.
void matcher_land(struct matcher *matcher, uint64_t sp);

/// The thread is about to leave the function whose frame has `sp`.
void matcher_exit(struct matcher *matcher, uint64_t sp);

/// Suspends the coroutine near `sp`, if this thread seems to be running it.
void matcher_release(struct matcher *matcher, uint64_t sp);

/// Closes every frame as unfinished.
void matcher_finish(struct matcher *matcher);

bool matcher_awaits(const struct matcher *matcher, uint64_t return_address);

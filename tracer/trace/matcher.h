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
	bool signalled; ///< A handler is about to start.
	uint64_t lost;	///< Calls below TRACE_MAX_DEPTH, and suspended runs with no room.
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

/// The matcher over a stretch of common events, as a value that can stay in registers. It makes no
/// callbacks, so its user writes the events. Nothing else may use the matcher meanwhile.
struct matcher_stretch {
	struct frame *top, *first;
	struct filter_state state;
	uint64_t lowest;    ///< The end of the thread's own stack if the first run is on it, else
			    ///< UINT64_MAX.
	bool has_one_stack; ///< No run is suspended.
};

static inline bool matcher_can_stretch(const struct matcher *matcher, size_t most_calls)
{
	return matcher->frames.count && matcher->frames.count + most_calls <= TRACE_MAX_DEPTH &&
	       !matcher->signalled && !matcher->state.timing;
}

static inline struct matcher_stretch matcher_stretch_begin(struct matcher *matcher,
							   size_t most_calls)
{
	VEC_RESERVE(&matcher->frames, matcher->frames.count + most_calls);
	bool is_on_own = range_has(matcher->own_stack, matcher->frames.items[0].sp);
	return (struct matcher_stretch){ &VEC_LAST(&matcher->frames), matcher->frames.items,
					 matcher->state,
					 is_on_own ? matcher->own_stack.start : UINT64_MAX,
					 !matcher->suspended->count };
}

static inline void matcher_stretch_end(struct matcher *matcher,
				       const struct matcher_stretch *stretch)
{
	matcher->frames.count = (size_t)(stretch->top - stretch->first) + 1;
	matcher->state = stretch->state;
}

/// matcher_enter() for a shown call with the usual terms, whose return has a probe, straight from
/// the top frame or as its tail call. For any other, returns false and changes nothing.
ALWAYS_INLINE bool matcher_stretch_enter(struct matcher_stretch *stretch,
					 const struct callee *callee, uint64_t sp,
					 uint64_t return_address)
{
	struct frame *top = stretch->top;
	struct filter_state state = stretch->state;
	if (UNLIKELY(top->sp - sp - 1 >= MATCHER_NEAR)) {
		bool is_tail_call = top->sp == sp && top->return_address == return_address &&
				    top->callee != callee;
		bool is_large_frame = sp < top->sp && sp >= stretch->lowest && !top->run;
		if (!is_tail_call && !is_large_frame)
			return false;
	}
	if (UNLIKELY(!state.levels || (callee->marks | state.timing | state.off)))
		return false;
	*++stretch->top = (struct frame){ sp,	    return_address, callee, state,
					  top->run, RETURN_PROBED,  true,   false };
	stretch->state.levels--;
	return true;
}

/// The same for a call that is hidden: one that gets no frame, or a -N function's straight from the
/// top frame.
ALWAYS_INLINE bool matcher_stretch_hide(struct matcher_stretch *stretch,
					const struct callee *callee, uint64_t sp,
					uint64_t return_address)
{
	struct frame *top = stretch->top;
	struct filter_state state = stretch->state;
	if (!filter_is_open(state) && (!callee->marks || state.dropped))
		return true;
	if (callee->marks != MARK_DROP || !filter_is_simple(state, MARK_DROP) ||
	    top->sp - sp - 1 >= MATCHER_NEAR)
		return false;
	*++stretch->top = (struct frame){ sp,	    return_address, callee, state,
					  top->run, RETURN_PROBED,  false,  false };
	stretch->state = (struct filter_state){ .dropped = true, .off = state.off };
	return true;
}

/// Whether matcher_stretch_return() will do for a thread at this return site.
ALWAYS_INLINE bool matcher_stretch_awaits(const struct matcher_stretch *stretch, uint64_t address,
					  uint64_t sp)
{
	const struct frame *top = stretch->top;
	return top->sp == sp && top->return_address == address && top != stretch->first &&
	       (top[-1].sp != sp || top[-1].return_address == address);
}

/// Whether matcher_return() would find nothing to do, as after a branch to a return site.
ALWAYS_INLINE bool matcher_stretch_ignores(const struct matcher_stretch *stretch, uint64_t sp)
{
	return stretch->top->sp - sp - 1 < MATCHER_NEAR && !stretch->top->run &&
	       stretch->has_one_stack;
}

/// Closes the top frame, and returns its callee. If it was a tail call, sets `*again`: the same
/// return must then be given once more, here or to matcher_return().
ALWAYS_INLINE const struct callee *matcher_stretch_return(struct matcher_stretch *stretch,
							  bool *again)
{
	const struct frame *top = stretch->top--;
	filter_leave(&stretch->state, top->outer);
	*again = top[-1].sp == top->sp;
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

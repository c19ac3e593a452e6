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

enum callee_trait {
	CALLEE_LOOPS = 1,      ///< It branches to its own first instruction.
	CALLEE_TAIL_CALLS = 2, ///< It can leave by a jump.
};

/// What the matcher needs to know of a function.
struct callee {
	uint32_t id;	///< In the trace; 0 until it first runs.
	uint8_t marks;	///< enum filter_mark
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
	struct filter_state inside;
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

struct matcher {
	VEC(struct frame) frames;
	const struct filter *filter;
	struct filter_state outside;
	const struct matcher_host *host;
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
	return matcher->frames.count ? VEC_LAST(&matcher->frames).inside : matcher->outside;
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

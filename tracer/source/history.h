/// One thread's or fiber's line of events: its call stack, its clock, and the way from the
/// recorder's packets into the trace. It needs no ptrace task and no ring.
#pragma once

#include "source/ring.h"
#include "trace/gauge.h"
#include "trace/write/writer.h"

#include "base/vec.h"

struct space;

/// What a gauge showed at the entry of a call that is open.
struct gauged_call {
	uint32_t depth, function;
	enum gauge gauge;
	struct gauge_figures figures;
};

struct history {
	/// Out of date while a thread keeps it in its ring. See source/lending.h.
	struct call_stack stack;
	struct writer_thread *out; ///< NULL if it is only kept from harm, and not shown.
	struct moment now;
	int pid;
	uint64_t fiber;		///< Its id, if it is one.
	bool awaits_first_call; ///< A fiber enters the trace with that.
	bool is_first_thread;
	uint64_t start_sp; ///< Somewhere on its own stack.
	uint64_t unplaced; ///< The time that samples have stood for since one's place was kept.

	// What the packets so far have said.
	uint32_t depth;		   ///< Of the calls that are shown.
	struct filter_state state; ///< See history_state().
	uint32_t state_depth;
	bool is_dropping; ///< It has entered a -N function since.
	VEC(uint32_t)
	omitted; ///< The depths of open calls whose functions were no longer recorded.
	VEC(struct gauged_call) gauged; ///< Outermost first.
	bool lacks_interpreted; ///< An interpreter's frames have yet to be read, or read again.
	bool in_syscall;	///< The trace has the frame of a system call open.
	uint64_t lost;		///< Calls below TRACE_MAX_DEPTH, and coroutines with no room.

	bool is_open;  ///< Counted among those that would show any call.
	bool is_alert; ///< And those that a -F or -N function would make a difference to.
};

/// Gives it an empty stack in `space`. Its clock and its place in the trace stay.
void history_init(struct space *space, struct history *history);
void history_deinit(struct space *space, struct history *history);

/// The filter's state after its last packet. A plain call only takes a level.
static inline struct filter_state history_state(const struct history *history)
{
	struct filter_state state = history->state;
	state.levels -= history->depth - history->state_depth;
	if (history->is_dropping)
		filter_enter(0, &state, MARK_DROP);
	return state;
}

/// The bounds of its own stack, which are looked up once. Empty if they are not known.
struct range history_own_stack(const struct space *space, struct history *history);

/// Writes a packet's event, at the history's present time. False if it makes no sense.
bool history_take(struct space *space, struct history *history, const struct packet *packet);

/// Gives the trace the calls that history_take() has only counted. Call it before a packet of any
/// other history is taken.
void history_end_counts(struct space *space, struct history *history);

/// A quick path for history_take(), for the PACKET_COUNTs with which `words` start. Returns how
/// many those are.
size_t history_take_counts(struct space *space, const uint64_t *words, size_t count);

/// A quick path for history_take(), as writer_add_packets(). Returns how many words it has taken.
size_t history_take_plain(struct space *space, struct history *history, struct packet_batch *batch);

/// Moves `*state` into an event that has no frame, such as a system call. Returns whether it is
/// shown, and then the caller must write it.
bool history_enter_event(struct space *space, struct history *history,
			 const struct call_rules *rules, struct values arguments,
			 struct filter_state *state);

/// trace_on or trace_off. The stack must not be lent.
void history_switch(struct history *history, bool on);

/// After a loss: closes the calls that the trace has open, and opens the stack's as running.
void history_restart(struct history *history);

/// Closes the calls that the trace has open, as unfinished. Their frames stay, and end unseen.
void history_omit_open_calls(struct history *history);

/// Closes its system call, if it is in one.
void history_cut_syscall(struct history *history);

void history_lose_events(struct history *history, uint64_t count);

/// Updates the space's counts of the histories that could show something.
void history_update_interest(struct space *space, struct history *history);

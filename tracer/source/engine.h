/// The state of a recording: its address spaces and threads, and where their events go.
#pragma once

#include "runtime/runtime.h"
#include "source/blocks.h"
#include "source/callees.h"
#include "source/codes.h"
#include "source/cycles.h"
#include "source/history.h"
#include "source/kernel.h"
#include "source/pointees.h"
#include "source/shelf.h"
#include "source/userfault.h"
#include "target/pagemap.h"

struct engine_options {
	bool fast, no_event;
	bool counts_hits;	 ///< Each site's hits and each function's calls must be known.
	bool counts_short_calls; ///< A function that is hot and short is only counted.
	uint64_t place_interval; ///< Of a thread's running time, between two samples whose places
				 ///< are kept. 0 for none.
	uint64_t call_limit;	 ///< A function goes off after this many calls, unless it is 0.
};

/// How far the search for vanished probes has come.
struct page_round {
	size_t space, cursor;
};

struct engine {
	struct engine_options options;
	struct inventory inventory;
	struct journal *journal;
	struct writer *writer;
	struct cycle_clock clock;
	VEC(struct space *) spaces;
	uint64_t floor;	       ///< No event may be dated earlier: readers have been promised so.
	double slowness;       ///< Of this machine: 1 for a server, and more for a small board.
	uint64_t stop_latency; ///< The least time seen from a resume to the next stop.
	uint64_t stops, stopped_time, first_hits;
	uint64_t faults;	 ///< The program's own.
	uint64_t packets;	 ///< That were taken one by one.
	uint64_t repeated_traps; ///< Under --fast, the stops that no patch could save.
	struct callees callees;
	VEC(struct function *) at_call_limit; ///< For policy/ to take.
	VEC(struct function *) counted; ///< Those with calls that the trace has yet to be given.
	struct page_round page_round;
	struct pagemap pagemap;
	size_t userfault_round; ///< The space whose threads are looked at next.
	struct runtime_events events;
	struct kernel_events kernel;
	bool told_of_ringless; ///< The user knows that some thread has no ring.
};

enum space_phase {
	SPACE_ARRIVING, ///< Its threads are being stopped, so that probes can go in.
	SPACE_TRACED,
	SPACE_LEAVING,	///< Its threads are being stopped, so that probes can come out.
	SPACE_RESTORED, ///< Its code is as it was, and its threads are let go as they stop.
};

/// What policy/retiring.c is about to take out of a space. The maps are sets of return addresses.
struct retirement {
	struct map unwanted, retiring;
	struct map kept; ///< Wanted after all. Levels that change, or `kept_until`, end that.
	uint64_t kept_until;
	uint64_t islands_asked; ///< The probes' `islands_left` when the threads were asked to show
				///< themselves.
	uint64_t islands_done;
};

/// An address space, which threads and the children of vfork share.
struct space {
	struct engine *engine;
	struct probes probes;
	enum space_phase phase;
	uint64_t deadline; ///< For its threads to stop.
	VEC(struct thread *) threads;
	struct map fibers; ///< From an id to its struct history.
	struct shelf shelf;
	size_t open_histories, alert_histories; ///< See struct history.
	bool has_gained_interest;		///< One of those was 0, and is no longer.
	uint64_t layout_seen;
	bool has_coroutines; ///< Frames may move between threads, so the controller keeps every
			     ///< stack.
	bool has_reserves;   ///< See source/reserves.h.
	bool needs_errno;
	struct helper_settings settings;
	struct capture_kept *kept; ///< For calls that may return on another thread. May be NULL.
	struct pointees pointees;
	struct map bindings;	///< From an address to the import with no frames that leads there.
	uint64_t bindings_seen; ///< The count of level changes when that was made.
	struct runtimes runtimes;
	struct codes codes;
	struct retirement retirement;

	// Under --fast.
	struct rings *rings;
	int64_t clock_lead; ///< How far its packets' counts are ahead of the engine's clock.
	struct blocks blocks;
	uint64_t common_block; ///< For the threads that have none, where a register must name one.
	uint64_t settings_address;
	struct userfault userfault;
};

/// A probe that has fired and will fire again, since a signal sent the thread back to it.
struct retry {
	uint64_t address, sp;
	size_t depth;
};

/// What policy/ knows of a thread.
struct thread_policy {
	uint64_t hits; ///< Since the budget's last look.
	uint64_t charged,
		delayed;  ///< Its time stopped, and kept from a CPU, when that was charged.
	uint64_t stops;	  ///< That have been charged since `delayed` was read.
	bool is_at_probe; ///< One that the budget can take out.
	uint32_t head_at_retirement;
	bool may_be_at_island;

	// The disarming of a lone thread's patches.
	uint32_t head_at_look;
	uint64_t ran; ///< Its time on a processor when it went quiet or was last sampled, or 0.
	bool is_disarming; ///< It stops before it records anything.
	uint8_t samples;   ///< Hits still to stop at.
};

enum switch_wish { SWITCH_NONE, SWITCH_ON, SWITCH_OFF };

struct thread {
	struct tracee tracee;
	struct space *space;
	size_t index; ///< In the space's `threads`.
	struct history history;
	uint64_t stopped_at, resumed_at;
	uint64_t clock_at_resume; ///< The journal's.
	VEC(struct retry) retries;
	uint64_t mounted; ///< The fiber of its last event.
	uint64_t stopped_when_mounted;
	struct kernel_state kernel;
	struct thread_policy policy;
	struct capture_kept kept; ///< While it has no ring.

	// Under --fast.
	struct ring ring;
	uint32_t ring_index;
	uint64_t block;				 ///< 0 if it has none.
	uint64_t cache_seen;			 ///< The address that its block has.
	uint64_t directory_key, directory_entry; ///< The latter is an address, or 0.
	bool records_itself;			 ///< Since it last resumed. Else it passes hits on.
	bool is_lent;				 ///< Its stack is in its ring now.
	bool is_damaged;			 ///< Its ring's packets no longer fit its history.
	bool draining;
	enum switch_wish switch_wish; ///< For when the stack is back.
	uint32_t raw_packets;	      ///< Since it last resumed.
	struct helper_sleep sleep;
};

/// Moves a history's clock on to `time`, if that is later.
static inline void history_advance(const struct space *space, struct history *history,
				   uint64_t time)
{
	history->now.time = MAX(history->now.time, MAX(time, space->engine->floor));
}

/// Has a running thread stop at a probe soon. It is forgotten when the thread next resumes.
static inline void thread_request_stop(const struct thread *thread, enum stop_request request)
{
	if (thread->ring.shared)
		ring_header(&thread->ring)->stop_request = (uint8_t)request;
}

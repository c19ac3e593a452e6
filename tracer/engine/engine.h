/// The state of a recording: its address spaces and threads, and where their events go.
#pragma once

#include "engine/cycles.h"
#include "engine/ring.h"
#include "probe/probes.h"
#include "trace/writer.h"

struct engine_options {
	bool fast, no_event;
};

struct engine {
	struct engine_options options;
	struct inventory inventory;
	struct journal *journal;
	struct writer *writer;
	struct cycle_clock clock;
	VEC(struct space *) spaces;
	uint64_t floor;	       ///< No event may be dated earlier: readers have been promised so.
	uint64_t stop_latency; ///< The least time seen from a resume to the next stop.
	uint64_t stops, stopped_time;
};

enum space_phase {
	SPACE_ARRIVING, ///< Its threads are being stopped, so that probes can go in.
	SPACE_TRACED,
	SPACE_LEAVING,	///< Its threads are being stopped, so that probes can come out.
	SPACE_RESTORED, ///< Its code is as it was, and its threads are let go as they stop.
};

struct space {
	struct engine *engine;
	struct probes probes;
	enum space_phase phase;
	uint64_t deadline; ///< For its threads to stop.
	VEC(struct thread *) threads;
	struct suspended_runs suspended;
	size_t open_threads;  ///< Those that would show any call.
	size_t alert_threads; ///< Those that a -F or -N function would make a difference to.
	uint64_t layout_seen;

	// The fast engine's.
	struct ring_pool *rings;
	uint64_t blocks, known; ///< Addresses in the target.
	uint32_t blocks_used;
	VEC(uint32_t) free_blocks;
	struct map known_slots; ///< A copy of the table of known values: index to key.
};

/// A probe that has fired and will fire again, since a signal sent the thread back to it.
struct retry {
	uint64_t address, sp;
	size_t depth;
};

struct thread {
	struct tracee tracee;
	struct space *space;
	size_t index; ///< In the space's `threads`.
	struct matcher matcher;
	struct writer_thread *out; ///< NULL if it is only kept from harm, and not shown.
	struct moment now;
	uint64_t start_sp;
	uint64_t stopped_at, resumed_at;
	uint64_t clock_at_resume; ///< The journal's.
	VEC(struct retry) retries;
	bool open, alert;

	struct ring ring; ///< `shared` is NULL if it has none.
	uint32_t ring_index;
	uint64_t block; ///< 0 if it has none.
	bool draining;
};

/// The caller fills in `journal`, `writer` and `inventory`.
void engine_init(struct engine *engine, struct engine_options options);

/// Writes out every event up to about now.
void engine_flush(struct engine *engine);

/// A space with no probes, in SPACE_ARRIVING. Takes ownership of `memory`.
struct space *space_new(struct engine *engine, struct memory memory);

/// The space of `child`, which `parent` has just made by fork. NULL if there is no room in the
/// journal. Takes ownership of `memory`.
struct space *space_fork(const struct thread *parent, struct tracee *child, struct memory memory);

/// It must have no threads left.
void space_free(struct space *space);

/// Brings the space up to date with its mappings. Unless `arm`, new modules get no probes yet.
void space_update_modules(struct space *space, bool arm);

/// Tells the trace where process `pid` has each of the space's modules.
void space_announce_modules(struct space *space, int pid);

/// The trace's id for `unit`.
uint32_t engine_module_id(struct engine *engine, struct unit *unit);

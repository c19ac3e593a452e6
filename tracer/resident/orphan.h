/// What the orphan handler needs to know of a process, kept up to date in the process's own memory.
///
/// A trap with no tracer kills. So while the controller is attached, the handler is installed for
/// the signals that probes raise. It never runs while the controller lives. If it does run, it
/// takes out the breakpoints and the patches that were half written, and sends the thread on. Whole
/// patches stay, since a thread may be on its way through one; a later attach reads the same table
/// and removes everything.
#pragma once

#include "resident/layout.h"

/// The kernel's struct sigaction, with its words widened.
struct signal_action {
	uint64_t handler, flags, restorer, mask;
};

/// The signals that probes raise: SIGTRAP, SIGILL inside some jump patches, and SIGSEGV and SIGBUS
/// where the helper follows a wild pointer. These are their numbers on every target.
#define GUARDED_SIGNALS 4
#define GUARDED_SIGNAL_LIST                                                                        \
	{                                                                                          \
		5, 4, 11, 7                                                                        \
	}

/// A process's signal actions, as its program has set them.
struct program_actions {
	struct signal_action guarded[GUARDED_SIGNALS];
	/// For each signal, the guarded ones that we have taken out of its handler's mask.
	uint16_t unmasked[64];
};

/// A thread that has really blocked SIGTRAP dies at any trap. So the probes that prevent that are
/// the first to come and the last to go: each ranks above those that may be met under its mask.
/// Within a rank they come in the order in which a thread meets them, and go in the reverse.
enum orphan_rank { RANK_PLAIN, RANK_ACTION, RANK_THREAD, RANK_MASK, RANK_SPAWN, RANK_COUNT };

enum orphan_kind {
	ORPHAN_END,
	ORPHAN_FREE,
	ORPHAN_LINK,	   ///< The table goes on at `address`.
	ORPHAN_BREAKPOINT, ///< A trap at `address` gives way to `bytes`. `value` is its rank.
	ORPHAN_SWITCH,	   ///< `bytes` go to `address` when the breakpoints do.
	ORPHAN_PATCH,	   ///< `bytes` belong at `address`. A thread there goes on at `value`.
	ORPHAN_PADDING,	   ///< The same, for a patch that has no jump and only holds islands.
	ORPHAN_COVERED, ///< The same, after a patch's first instruction. `value` is 0 for filler.
	ORPHAN_JUMP,	///< A trap at `address`, in our own code, stands for a jump to `value`.
			///< `bytes` are that jump, if one is being written there.
	ORPHAN_READ,	///< A fault from `address` up to `value` is given up, at `value`.
	ORPHAN_MAPPING, ///< We have mapped from `address` up to `value`.
	ORPHAN_MASK,	///< With the real mask `address`, thread `value` also blocks the 16 in
			///< `bytes`.
};

/// One write makes or changes an entry, and comes before what it describes.
struct orphan_entry {
	uint64_t address; ///< With no mode bit.
	uint64_t value;
	uint8_t kind : 4, size : 4;
	uint8_t bytes[15];
};

static inline bool orphan_starts_patch(const struct orphan_entry *entry)
{
	return entry->kind == ORPHAN_PATCH || entry->kind == ORPHAN_PADDING;
}

static inline uint64_t orphan_rank_of(const struct orphan_entry *entry)
{
	return entry->kind == ORPHAN_BREAKPOINT ? entry->value : RANK_PLAIN;
}

static inline uint64_t orphan_hidden_signals(const struct orphan_entry *entry)
{
	return entry->bytes[0] | (uint64_t)entry->bytes[1] << 8;
}

/// The system calls that the handler makes.
enum orphan_call {
	ORPHAN_OPENAT,
	ORPHAN_PREAD,
	ORPHAN_PWRITE,
	ORPHAN_CLOSE,
	ORPHAN_MPROTECT,
	ORPHAN_MADVISE,
	ORPHAN_SIGACTION,
	ORPHAN_SIGPROCMASK,
	ORPHAN_TGSIGQUEUEINFO,
	ORPHAN_GETPID,
	ORPHAN_GETTID,
	ORPHAN_SCHED_YIELD,
	ORPHAN_CALL_COUNT,
};

struct orphan_trap {
	uint8_t size, bytes[7];
};

struct orphan_state {
	// The handler's own.
	uint32_t sweeper; ///< The process that is taking the breakpoints out, or 0.
	uint32_t swept;

	int32_t calls[ORPHAN_CALL_COUNT]; ///< Their numbers, or -1 where a filter would kill.
	uint32_t page_size;
	uint16_t trap_advance, mode_bit;
	struct orphan_trap traps[2]; ///< For each instruction set.
	struct program_actions actions;
	_Alignas(sizeof(struct orphan_entry)) struct orphan_entry entries[];
};

/// Which of the state's traps stands at the entry.
static inline unsigned orphan_trap_mode(const struct orphan_state *state,
					const struct orphan_entry *entry)
{
	return entry->kind == ORPHAN_BREAKPOINT ? state->traps[0].size != entry->size
						: entry->value & state->mode_bit;
}

void resident_handler(int signal, void *info, void *context);

/// What the injected helper and the controller share. Assembly includes this too.
#pragma once

// A record is a run of 64-bit words. The first holds the low 40 bits of the cycle counter above
// a tag, the second the stack pointer. A tag is a site's id above the kind of record.
#define RECORD_KIND_BITS 2
#define RECORD_TAG_BITS 24
#define RECORD_WATCH 0 ///< Writes nothing, and stops if the watched value is not known.
#define RECORD_PLAIN 1
#define RECORD_ENTRY 2 ///< A third word holds the return address.

/// Set in a recorded return address that has no probe.
#define RECORD_UNWATCHED_BIT 63

/// A record that starts near the end of a ring runs on into this much slack.
#define RECORD_MAX_SIZE 8192

// The table of known values: an open-addressed set of 64-bit keys, in which 0 is a free slot.
// A return address that has a probe is its own key. Any other value is known for one site only,
// and has that site's tag added to it.
#define KNOWN_SLOTS (1 << 19)
#define KNOWN_TAG_SHIFT 40
#define KNOWN_ADDRESS_SHIFT 4

// A ring, in memory shared with the controller. Positions count bytes and never wrap.
#define RING_HEAD 0   ///< Written by the thread.
#define RING_TAIL 128 ///< Written by the controller.
#define RING_DATA 256

// A thread's block, in private memory. The helper uses nothing of the thread's own stack.
#define BLOCK_RING 0
#define BLOCK_RING_MASK 8
#define BLOCK_RING_LIMIT 16 ///< The ring is full when it holds this much.
#define BLOCK_STACK_TOP 24
#define BLOCK_KNOWN 32 ///< The table of known values.
#define BLOCK_SAVED 64 ///< From here on the back end lays it out; the stack is at the end.
#define BLOCK_SIZE 2048

#ifndef __ASSEMBLER__
#include <stdint.h>

struct helper_block {
	uint64_t ring, ring_mask, ring_limit, stack_top, known;
};

/// Offsets into the helper.
struct helper_header {
	uint32_t entry;
	uint32_t trap; ///< Where it calls the controller. Without the trap, it drops the record.
};
#endif

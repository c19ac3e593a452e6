/// The reading end of one thread's ring. The target can write anything there, so nothing in it
/// is trusted: a bad head or record drops what is unread, and reading carries on after it.
#pragma once

#include "base/base.h"
#include "helper/layout.h"

#include <string.h>

struct ring {
	uint8_t *shared; ///< ring_bytes(size) bytes.
	uint64_t size;	 ///< A power of two, larger than RECORD_MAX_SIZE.
	uint64_t tail, head;
	uint64_t lost_bytes; ///< For the owner to count and reset.
};

struct record {
	unsigned kind;
	uint32_t site;
	uint64_t cycles; ///< The low bits only; see record_cycles().
	uint64_t sp, return_address;
	bool unwatched; ///< The return address has no probe.
};

static inline uint64_t ring_bytes(uint64_t size)
{
	return RING_DATA + size + RECORD_MAX_SIZE;
}

/// Starts an empty ring.
void ring_init(struct ring *ring, uint8_t *shared, uint64_t size);

/// Takes in what the thread has published, and returns how many bytes are unread.
uint64_t ring_begin(struct ring *ring);

/// Drops what is unread.
void ring_discard(struct ring *ring);

/// Gives what has been read back to the thread.
void ring_release(struct ring *ring);

/// False when nothing is left.
static inline bool ring_next(struct ring *ring, struct record *out)
{
	if (ring->tail == ring->head)
		return false;
	uint64_t words[3];
	memcpy(words, ring->shared + RING_DATA + (ring->tail & (ring->size - 1)), sizeof(words));
	unsigned kind = words[0] % (1 << RECORD_KIND_BITS);
	uint64_t size = 8 + 8 * kind;
	if (UNLIKELY((kind != RECORD_PLAIN && kind != RECORD_ENTRY) ||
		     size > ring->head - ring->tail)) {
		ring_discard(ring);
		return false;
	}
	ring->tail += size;
	*out = (struct record){
		.kind = kind,
		.site = (uint32_t)(words[0] % (1 << RECORD_TAG_BITS)) >> RECORD_KIND_BITS,
		.cycles = words[0] >> RECORD_TAG_BITS,
		.sp = words[1],
		.return_address = words[2] & ~(UINT64_C(1) << RECORD_UNWATCHED_BIT),
		.unwatched = words[2] >> RECORD_UNWATCHED_BIT,
	};
	return true;
}

/// The whole count: the one nearest to `now` that has the record's low bits.
static inline uint64_t record_cycles(const struct record *record, uint64_t now)
{
	return now +
	       (uint64_t)((int64_t)((record->cycles - now) << RECORD_TAG_BITS) >> RECORD_TAG_BITS);
}

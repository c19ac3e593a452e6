/// The reading end of one thread's ring. The target can write anything there, so nothing in it
/// is trusted: a bad head or record drops what is unread, and reading carries on after it.
#pragma once

#include "helper/layout.h"
#include "trace/event.h"

#include <string.h>

struct ring {
	uint8_t *shared; ///< ring_bytes(size) bytes.
	uint32_t size;	 ///< A power of two, larger than RECORD_MAX_SIZE.
	uint32_t tail, head;
	uint64_t lost_bytes; ///< For the owner to count and reset.
};

struct record {
	uint32_t site;
	uint64_t cycles; ///< The low bits only; see record_cycles().
	uint64_t sp, return_address;
	bool is_entry;		///< It has a return address.
	bool unwatched;		///< That has no probe.
	bool has_registers;	///< `captured` holds those.
	uint64_t task;		///< A goroutine's id, or 0.
	struct values captured; ///< In the ring, where the target can still change it.
};

static inline uint64_t ring_bytes(uint64_t size)
{
	return RING_DATA + size + RECORD_MAX_SIZE;
}

static inline struct ring_header *ring_header(const struct ring *ring)
{
	return (struct ring_header *)(void *)ring->shared;
}

/// Starts an empty ring.
void ring_init(struct ring *ring, uint8_t *shared, uint32_t size);

/// Takes in what the thread has published, and returns how many bytes are unread.
uint64_t ring_begin(struct ring *ring);

/// Drops what is unread.
void ring_discard(struct ring *ring);

/// Gives what has been read back to the thread.
void ring_release(struct ring *ring);

/// Makes the thread stop at its next record, until ring_release().
void ring_feign_full(struct ring *ring);

static inline const uint8_t *ring_bytes_at(const struct ring *ring, uint32_t position)
{
	return ring->shared + RING_DATA + (position & (ring->size - 1));
}

/// That of the next record, of which there must be one.
static inline unsigned ring_next_kind(const struct ring *ring)
{
	return *ring_bytes_at(ring, ring->tail) % (1 << RECORD_KIND_BITS);
}

/// Reads the next record, which is of this kind. Returns its size, or 0 if it is damaged.
ALWAYS_INLINE uint32_t ring_peek(const struct ring *ring, unsigned kind, struct record *out)
{
	const uint8_t *bytes = ring_bytes_at(ring, ring->tail);
	uint64_t words[3];
	memcpy(&words[0], bytes, 8);
	memcpy(&words[1], bytes + 8, 8);
	memcpy(&words[2], bytes + 16, 8);
	unsigned basic = kind & ~RECORD_REGISTERS;
	uint32_t size = 8 + 8 * basic, least = 16;
	*out = (struct record){
		.site = (uint32_t)(words[0] % (1 << RECORD_TAG_BITS)) >> RECORD_KIND_BITS,
		.cycles = words[0] >> RECORD_TAG_BITS,
		.sp = words[1],
		.return_address = words[2] & ~(UINT64_C(1) << RECORD_UNWATCHED_BIT),
		.is_entry = basic == RECORD_ENTRY,
		.has_registers = kind & RECORD_REGISTERS,
	};
	if (out->has_registers) {
		size_t count = out->is_entry ? RECORD_ARGUMENT_WORDS : RECORD_RESULT_WORDS;
		out->captured = (struct values){ bytes + size, 8 * count };
		size = out->is_entry || basic == RECORD_PLAIN ? size + 8 * (uint32_t)count : 0;
	} else if (UNLIKELY(kind == RECORD_LONG)) {
		least = offsetof(struct long_record, captured);
		memcpy(&out->task, bytes + offsetof(struct long_record, task), sizeof(out->task));
		memcpy(&size, bytes + offsetof(struct long_record, size), sizeof(size));
		out->is_entry = !(words[2] >> RECORD_NO_ENTRY_BIT & 1);
		out->captured = (struct values){ bytes + least, size - least };
	}
	out->unwatched = out->is_entry && words[2] >> RECORD_UNWATCHED_BIT;
	return UNLIKELY(size < least || size > RECORD_MAX_SIZE || size > ring->head - ring->tail)
		       ? 0
		       : size;
}

/// False when nothing is left.
static inline bool ring_next(struct ring *ring, struct record *out)
{
	uint32_t size = ring->tail == ring->head ? 0 : ring_peek(ring, ring_next_kind(ring), out);
	if (!size)
		ring_discard(ring);
	ring->tail += size;
	return size;
}

/// The whole count: the one nearest to `now` that has the record's low bits.
static inline uint64_t record_cycles(const struct record *record, uint64_t now)
{
	return now +
	       (uint64_t)((int64_t)((record->cycles - now) << RECORD_TAG_BITS) >> RECORD_TAG_BITS);
}

/// What the recorder writes: a packet for each finished event. Assembly includes this too.
///
/// A packet is a run of 64-bit words. Most have only the first, their header:
///
///   63                    24 23              3 2    0
///   | low bits of the clock  | function's id   | kind |
///
/// With PACKET_VALUES, a 16-bit size and that many captured bytes follow it. A call or a return
/// with the id 0 is of a -N function: a quick path may write that for a FULL_HIDDEN.
#pragma once

#define PACKET_KIND_BITS 3
#define PACKET_CLOCK_SHIFT 24
#define PACKET_ID_LIMIT (1 << (PACKET_CLOCK_SHIFT - PACKET_KIND_BITS))

#define PACKET_RETURN 0
#define PACKET_CALL 1
#define PACKET_VALUES 2 ///< Added to one of those two.
#define PACKET_FULL 4	///< A struct full_packet.
#define PACKET_COUNT 5	///< A call of a function that is only counted. It has no time.
#define PACKET_IDLE 6	///< A hit that recorded nothing. It has a site's id, and no time.
#define PACKET_RAW 7	///< A struct raw_packet, with a site's id.

/// In bytes.
#define PACKET_MAX_SIZE 16384

#ifndef __ASSEMBLER__
#include "calls/filtering.h"

enum full_type {
	FULL_OPEN,
	FULL_CLOSE,
	FULL_INSTANT, ///< An event that takes no time, such as a USDT probe.
	FULL_HIDDEN,  ///< Only the filter's state has changed.
};

/// Any event that is not the plain call or return of a function with no marks.
struct full_packet {
	uint64_t header;
	uint64_t site; ///< With STEP_HAS_SITE, a call's return address. 0 for a tail call.
	struct filter_state state; ///< After the event.
	struct call_effect
		effect; ///< Of an entry. Unless `has_effect`, its terms are the usual ones.
	uint8_t type;	///< enum full_type
	uint8_t how;	///< enum opening or enum closing
	uint8_t has_effect, unused;
	uint16_t size; ///< Of the captured bytes, which follow.
};

/// A hit that the helper passes on, for the controller to run the recorder over.
struct raw_packet {
	uint64_t header;
	uint64_t sp; ///< On a fiber, less the top of its stack, which moves.
	uint64_t return_address;
	uint64_t fiber;		 ///< Its id, or 0.
	uint8_t steps;		 ///< A bit for each enum probe_step_kind that the site had then.
	uint8_t return_kinds[2]; ///< Of the site's own function, and of its library call.
	uint8_t unused;
	uint16_t size; ///< Of what follows: for each plan, a struct raw_values and its bytes.
};

struct __attribute__((packed)) raw_values {
	uint32_t plan;
	uint16_t size;
};

static inline unsigned packet_kind(uint64_t header)
{
	return header % (1 << PACKET_KIND_BITS);
}

static inline uint32_t packet_id(uint64_t header)
{
	return (uint32_t)(header >> PACKET_KIND_BITS) % PACKET_ID_LIMIT;
}

/// With no time yet.
static inline uint64_t packet_header(unsigned kind, uint32_t id)
{
	return id << PACKET_KIND_BITS | kind;
}

/// How many bytes come before the captured ones. The last two hold their size. 0 if it has none.
static inline size_t packet_values_offset(unsigned kind)
{
	return kind == PACKET_FULL  ? offsetof(struct full_packet, size) + sizeof(uint16_t)
	       : kind == PACKET_RAW ? offsetof(struct raw_packet, size) + sizeof(uint16_t)
	       : kind < PACKET_FULL && (kind & PACKET_VALUES) ? sizeof(uint64_t) + sizeof(uint16_t)
							      : 0;
}

static inline uint32_t packet_words(unsigned kind, size_t values_size)
{
	return (uint32_t)(MAX(packet_values_offset(kind), sizeof(uint64_t)) + values_size + 7) / 8;
}

/// Turns a header's count into nanoseconds. It must lie within minutes of `count`.
struct packet_clock {
	uint64_t count, ns;
	uint64_t scale; ///< Nanoseconds for each count, times 2^24.
};

static inline uint64_t packet_time(const struct packet_clock *clock, uint64_t header)
{
	int64_t since =
		(int64_t)(header - (clock->count << PACKET_CLOCK_SHIFT)) >> PACKET_CLOCK_SHIFT;
	return clock->ns + (uint64_t)((int64_t)((uint64_t)since * clock->scale) >> 24);
}
#endif

#include "engine/ring.h"

static uint64_t *position(const struct ring *ring, size_t offset)
{
	return (uint64_t *)(void *)(ring->shared + offset);
}

void ring_init(struct ring *ring, uint8_t *shared, uint64_t size)
{
	*ring = (struct ring){ .shared = shared, .size = size };
	*position(ring, RING_HEAD) = 0;
	ring_release(ring);
}

uint64_t ring_begin(struct ring *ring)
{
	// Pairs with the helper's store of the head, which follows its stores to the record.
	ring->head = __atomic_load_n(position(ring, RING_HEAD), __ATOMIC_ACQUIRE);
	if (ring->head - ring->tail > ring->size) {
		ring->lost_bytes += 1; // How much was there is no longer known.
		ring->tail = ring->head;
	}
	return ring->head - ring->tail;
}

void ring_discard(struct ring *ring)
{
	ring->lost_bytes += ring->head - ring->tail;
	ring->tail = ring->head;
}

void ring_release(struct ring *ring)
{
	// Pairs with the helper's load of the tail, which precedes its stores to the record.
	__atomic_store_n(position(ring, RING_TAIL), ring->tail, __ATOMIC_RELEASE);
}

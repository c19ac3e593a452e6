/// A hash map from 64-bit keys to non-zero 64-bit values or pointers. A zeroed one is empty.
#pragma once

#include "base/base.h"

struct map_slot {
	uint64_t key;
	uint64_t value; ///< 0 marks a free slot.
};

struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

void map_deinit(struct map *map);
#define map_cleanup map_deinit

/// Gives a map that was copied by assignment storage of its own.
void map_unshare(struct map *map);

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return (size_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (map->capacity - 1);
}

/// Returns 0 if `key` is absent.
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	if (!map->count)
		return 0;
	size_t i = map_home(map, key);
	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return map->slots[i].value;
}

/// Adds or replaces. `value` must not be 0.
void map_put(struct map *map, uint64_t key, uint64_t value);
void map_remove(struct map *map, uint64_t key);

static inline void *map_slot_pointer(const struct map_slot *slot)
{
	return (void *)(uintptr_t)slot->value;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return (void *)(uintptr_t)map_get(map, key);
}

static inline void map_put_pointer(struct map *map, uint64_t key, const void *pointer)
{
	map_put(map, key, (uintptr_t)pointer);
}

/// The first used slot after `slot`, or the first of all when `slot` is NULL.
struct map_slot *map_next(const struct map *map, struct map_slot *slot);

/// Keys must not be added or removed meanwhile.
#define MAP_EACH(slot, map)                                                                        \
	for (struct map_slot *slot = map_next(map, NULL); (slot); (slot) = map_next(map, slot))

/// A key for text or bytes. Different inputs can collide.
uint64_t hash_bytes(const void *bytes, size_t size);

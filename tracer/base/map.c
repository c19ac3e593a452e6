#include "base/map.h"

#include <stdlib.h>

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

void map_unshare(struct map *map)
{
	map->slots = mem_copy(map->slots, map->capacity * sizeof(*map->slots));
}

static struct map_slot *find(const struct map *map, uint64_t key)
{
	size_t i = map_home(map, key);
	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return &map->slots[i];
}

static void grow(struct map *map)
{
	struct map old = *map;
	map->capacity = old.capacity ? 2 * old.capacity : 16;
	map->slots = mem_zeroed(map->capacity, sizeof(*map->slots));
	MAP_EACH(slot, &old)
		*find(map, slot->key) = *slot;
	free(old.slots);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
	if (2 * (map->count + 1) > map->capacity)
		grow(map);
	struct map_slot *slot = find(map, key);
	map->count += !slot->value;
	*slot = (struct map_slot){ key, value };
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_get(map, key))
		return;
	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(find(map, key) - map->slots);
	// Later entries of the same run move back, so that no search ends early at the hole.
	for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		size_t home = map_home(map, map->slots[i].key);
		if (((i - home) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

struct map_slot *map_next(const struct map *map, struct map_slot *slot)
{
	for (size_t i = slot ? (size_t)(slot - map->slots) + 1 : 0; i < map->capacity; i++) {
		if (map->slots[i].value)
			return &map->slots[i];
	}
	return NULL;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325); // FNV-1a
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

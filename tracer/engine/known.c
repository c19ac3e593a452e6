#include "engine/known.h"

#include "probe/patch.h"
#include "probe/sites.h"

enum { TOMBSTONE = 1 };

uint64_t known_key(const struct site *site, unsigned kind, uint64_t value)
{
	return value + ((uint64_t)patch_tag(site, kind) << KNOWN_TAG_SHIFT);
}

static void write_slot(struct space *space, uint64_t index, uint64_t key)
{
	journal_place(&space->probes.journal, space->known + index * sizeof(key), &key,
		      sizeof(key));
}

void known_learn(struct space *space, uint64_t key)
{
	if (!space->rings || key <= TOMBSTONE)
		return;
	// A search ends at a free slot, so the table must never fill. A miss costs only a stop.
	if (space->known_slots.count >= KNOWN_SLOTS / 2) {
		MAP_EACH(slot, &space->known_slots)
			write_slot(space, slot->key, 0);
		map_deinit(&space->known_slots);
	}
	uint64_t index = ((key >> KNOWN_ADDRESS_SHIFT) + (key >> KNOWN_TAG_SHIFT)) % KNOWN_SLOTS,
		 held;
	while ((held = map_get(&space->known_slots, index)) > TOMBSTONE && held != key)
		index = (index + 1) % KNOWN_SLOTS;
	if (held == key)
		return;
	map_put(&space->known_slots, index, key);
	write_slot(space, index, key);
}

static void bury(struct space *space, struct map_slot *slot)
{
	slot->value = TOMBSTONE;
	write_slot(space, slot->key, TOMBSTONE);
}

void known_forget_stale(struct space *space)
{
	MAP_EACH(slot, &space->known_slots) {
		const struct site *site = site_at(&space->probes, slot->value);
		if (slot->value != TOMBSTONE && !(site && (site->roles & ROLE_RETURN)))
			bury(space, slot);
	}
}

void known_forget_returns(struct space *space, const struct map *addresses)
{
	// A tag leaves the low bits of its address as they are. Forgetting too much costs one stop.
	const uint64_t low_bits = (UINT64_C(1) << KNOWN_TAG_SHIFT) - 1;
	SCOPED(map) struct map lows = { 0 };
	MAP_EACH(slot, addresses)
		map_put(&lows, slot->key & low_bits, 1);
	MAP_EACH(slot, &space->known_slots) {
		if (map_get(&lows, slot->value & low_bits))
			bury(space, slot);
	}
}

#include "output/pairing.h"

#include <string.h>

name_pairs pair_names(const struct summary *base, const struct summary *other)
{
	name_pairs pairs = { 0 };
	SCOPED(map) struct map places = { 0 };
	for (uint32_t name = 0; name < base->reader->names.count; name++) {
		if (!base->functions[name].seen)
			continue;
		const char *text = base->reader->names.items[name].text;
		VEC_PUSH(&pairs, (struct name_pair){ name, UNPAIRED, text });
		uint64_t key = hash_bytes(text, strlen(text));
		while (map_get(&places, key))
			key++;
		map_put(&places, key, pairs.count);
	}
	for (uint32_t name = 0; other && name < other->reader->names.count; name++) {
		if (!other->functions[name].seen)
			continue;
		const char *text = other->reader->names.items[name].text;
		uint64_t key = hash_bytes(text, strlen(text)), place = 0;
		while (pairs.count && (place = map_get(&places, key)) &&
		       (pairs.items[place - 1].other != UNPAIRED ||
			strcmp(pairs.items[place - 1].text, text) != 0))
			key++;
		if (place)
			pairs.items[place - 1].other = name;
		else
			VEC_PUSH(&pairs, (struct name_pair){ UNPAIRED, name, text });
	}
	return pairs;
}

#include "engine/pointees.h"

enum { RECENT_BITS = 13, PID_SHIFT = 42 };

void pointees_deinit(struct pointees *pointees)
{
	VEC_FREE(&pointees->extents);
	free(pointees->recent);
	map_deinit(&pointees->stored);
	*pointees = (struct pointees){ 0 };
}

static void start_afresh(struct pointees *pointees, const struct probes *probes)
{
	pointees_deinit(pointees);
	pointees->layout = probes->layout_changes;
	pointees->recent = mem_zeroed(1 << RECENT_BITS, sizeof(uint64_t));
	VEC_EACH(module, &probes->modules) {
		const struct image_header *header = image_header(module->unit->image);
		const struct image_segment *last = &header->segments[header->segment_count - 1];
		struct range range = { module->bias + header->segments[0].address,
				       module->bias + last->address + last->memory_size };
		VEC_PUSH(&pointees->extents,
			 (struct module_extent){ range, module->bias, module->unit->image });
	}
}

static int compare_extent(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	struct range range = ((const struct module_extent *)item)->range;
	return range_has(range, address) ? 0 : COMPARE(address, range.start);
}

void pointees_note(struct pointees *pointees, const struct probes *probes, struct writer *writer,
		   int pid, uint64_t address)
{
	if (UNLIKELY(!pointees->recent || pointees->layout != probes->layout_changes))
		start_afresh(pointees, probes);
	// Processes that share their memory each need the name.
	uint64_t salt = (uint64_t)pid << PID_SHIFT, key = address + salt;
	uint64_t *slot =
		&pointees->recent[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
	if (*slot == key || !pointees->extents.count)
		return;
	*slot = key;
	const struct module_extent *extent =
		bsearch(&address, pointees->extents.items, pointees->extents.count, sizeof(*extent),
			compare_extent);
	struct pointee pointee;
	if (!extent || !image_pointee_at(extent->image, address - extent->bias, &pointee))
		return;
	uint64_t start = pointee.address + extent->bias;
	if (map_get(&pointees->stored, start + salt))
		return;
	map_put(&pointees->stored, start + salt, 1);
	writer_add_symbol(writer, pid, start, pointee.size, pointee.name);
}

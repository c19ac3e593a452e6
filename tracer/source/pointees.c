#include "source/pointees.h"

static uint32_t pointees_granule(uint64_t address)
{
	return (uint32_t)(address >> POINTEES_GRANULE_BITS) % POINTEES_GRANULES;
}

/// Processes that share their memory each need the name.
static uint64_t pointees_key(int pid, uint64_t address)
{
	return address + ((uint64_t)pid << 42);
}

static uint64_t *pointees_slot(const struct pointees *pointees, uint64_t key)
{
	return &pointees->recent[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - POINTEES_RECENT_BITS)];
}

static bool pointees_is_new(const struct pointees *pointees, int pid, uint64_t address)
{
	uint32_t granule = pointees_granule(address);
	uint64_t key = pointees_key(pid, address);
	return pointees->near[granule / 8] >> granule % 8 & 1 && address &&
	       *pointees_slot(pointees, key) != key;
}

static bool pointees_are_current(const struct pointees *pointees, const struct probes *probes)
{
	return pointees->recent && pointees->layout == probes->layout_changes;
}

/// False for nearly every event, whose pointers lead to a heap, a stack or a known name.
static bool pointees_may_be_new(const struct pointees *pointees, const struct probes *probes,
				int pid, const struct signature *signature, enum value_side side,
				struct values values)
{
	const struct value_layout *layout = signature_layout(signature, side);
	if (UNLIKELY(!pointees_are_current(pointees, probes) ||
		     signature->variadic == VARIADIC_PRINTF || values.size < layout->fixed_size))
		return true;
	bool is_wide = signature->word_size == 8;
	VEC_EACH(offset, &layout->pointers) {
		const struct unaligned_64 *at = (const void *)(values.bytes + *offset);
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the size shows it is not.
		uint64_t pointer = is_wide ? at->value : *(const unaligned_32 *)at;
		if (pointees_is_new(pointees, pid, pointer))
			return true;
	}
	return false;
}

void pointees_deinit(struct pointees *pointees)
{
	free(pointees->near);
	free(pointees->recent);
	map_deinit(&pointees->stored);
	*pointees = (struct pointees){ 0 };
}

static void mark_near(struct pointees *pointees, struct range range)
{
	uint64_t more =
		(range.end >> POINTEES_GRANULE_BITS) - (range.start >> POINTEES_GRANULE_BITS);
	for (uint32_t i = 0; i <= MIN(more, POINTEES_GRANULES); i++) {
		uint32_t granule = (pointees_granule(range.start) + i) % POINTEES_GRANULES;
		pointees->near[granule / 8] |= (uint8_t)(1 << granule % 8);
	}
}

static void pointees_update(struct pointees *pointees, const struct probes *probes)
{
	if (pointees_are_current(pointees, probes))
		return;
	pointees_deinit(pointees);
	pointees->layout = probes->layout_changes;
	pointees->recent = mem_zeroed(1 << POINTEES_RECENT_BITS, sizeof(uint64_t));
	pointees->near = mem_zeroed(POINTEES_GRANULES / 8, 1);
	VEC_EACH(module, &probes->modules)
		mark_near(pointees, module_extent(module));
}

struct noting {
	struct pointees *pointees;
	const struct probes *probes;
	struct writer *writer;
	int pid;
};

static void note_address(void *context, uint64_t address)
{
	const struct noting *noting = context;
	struct pointees *pointees = noting->pointees;
	if (!pointees_is_new(pointees, noting->pid, address))
		return;
	uint64_t key = pointees_key(noting->pid, address);
	*pointees_slot(pointees, key) = key;
	struct pointee pointee;
	if (!probes_pointee_at(noting->probes, address, &pointee))
		return;
	uint64_t start = pointee.address;
	key = pointees_key(noting->pid, start);
	if (map_get(&pointees->stored, key))
		return;
	map_put(&pointees->stored, key, 1);
	writer_add_symbol(noting->writer, noting->pid, start, pointee.size, pointee.name);
}

void pointees_note(struct pointees *pointees, const struct probes *probes, struct writer *writer,
		   int pid, const struct signature *signature, enum value_side side,
		   struct values values)
{
	if (LIKELY(!pointees_may_be_new(pointees, probes, pid, signature, side, values)))
		return;
	pointees_update(pointees, probes);
	values_each_pointer(signature, side, values, note_address,
			    &(struct noting){ pointees, probes, writer, pid });
}

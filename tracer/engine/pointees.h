/// Stores in the trace the names of the symbols that captured pointers point into.
#pragma once

#include "helper/capture.h"
#include "probe/probes.h"
#include "trace/values.h"
#include "trace/writer.h"

enum { POINTEES_GRANULE_BITS = 16, POINTEES_GRANULES = 1 << 16, POINTEES_RECENT_BITS = 13 };

struct module_extent {
	struct range range;
	uint64_t bias;
	struct image *image;
};

/// One for each address space. A zeroed one is ready.
struct pointees {
	uint64_t layout; ///< The modules' `layout_changes` when the rest was made.
	VEC(struct module_extent) extents;
	uint8_t *near; ///< A bit for each granule of addresses, modulo their number, that a module
		       ///< touches.
	uint64_t *recent; ///< Addresses that need no second look, each in the slot of its hash.
	struct map stored;
};

void pointees_deinit(struct pointees *pointees);

/// Starts afresh if modules have come or gone. Must come before pointees_is_new().
void pointees_update(struct pointees *pointees, const struct probes *probes);

static inline uint32_t pointees_granule(uint64_t address)
{
	return (uint32_t)(address >> POINTEES_GRANULE_BITS) % POINTEES_GRANULES;
}

/// Processes that share their memory each need the name.
static inline uint64_t pointees_key(int pid, uint64_t address)
{
	return address + ((uint64_t)pid << 42);
}

static inline uint64_t *pointees_slot(const struct pointees *pointees, uint64_t key)
{
	return &pointees->recent[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - POINTEES_RECENT_BITS)];
}

static inline bool pointees_is_new(const struct pointees *pointees, int pid, uint64_t address)
{
	uint32_t granule = pointees_granule(address);
	uint64_t key = pointees_key(pid, address);
	return pointees->near[granule / 8] >> granule % 8 & 1 && address &&
	       *pointees_slot(pointees, key) != key;
}

static inline bool pointees_are_current(const struct pointees *pointees,
					const struct probes *probes)
{
	return pointees->recent && pointees->layout == probes->layout_changes;
}

/// False for nearly every event, whose pointers lead to a heap, a stack or a known name.
static inline bool pointees_may_be_new(const struct pointees *pointees, const struct probes *probes,
				       int pid, const struct signature *signature,
				       enum value_side side, struct values values)
{
	const struct value_layout *layout =
		side == VALUES_RESULT ? &signature->exit : &signature->entry;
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

void pointees_note(struct pointees *pointees, const struct probes *probes, struct writer *writer,
		   int pid, const struct signature *signature, enum value_side side,
		   struct values values);

/// Stores in the trace the names of the symbols that captured pointers point into.
#pragma once

#include "probe/probes.h"
#include "trace/writer.h"

struct module_extent {
	struct range range;
	uint64_t bias;
	struct image *image;
};

/// One for each address space. A zeroed one is ready.
struct pointees {
	uint64_t layout; ///< The modules' `layout_changes` when the rest was made.
	VEC(struct module_extent) extents;
	uint64_t *recent; ///< Addresses that need no second look, each in the slot of its hash.
	struct map stored;
};

void pointees_deinit(struct pointees *pointees);

void pointees_note(struct pointees *pointees, const struct probes *probes, struct writer *writer,
		   int pid, uint64_t address);

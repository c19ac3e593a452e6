/// The mappings of an address space, and the files behind them.
#pragma once

#include "base/vec.h"
#include "target/memory.h"

struct mapping {
	struct range range;
	uint64_t offset, device, inode;
	bool writable, executable, shared, deleted;
	const char *path; ///< "" for anonymous memory.
};

struct maps {
	VEC(struct mapping) mappings; ///< By address.
	char *text;
};

/// Leaves `out` empty on failure.
void maps_read(const struct memory *memory, struct maps *out);
void maps_deinit(struct maps *maps);
#define maps_cleanup maps_deinit

const struct mapping *maps_find(const struct maps *maps, uint64_t address);
const struct mapping *maps_find_named(const struct maps *maps, const char *path);

/// The mapping that holds `address`, or an empty range. Quicker than reading them all.
struct range maps_range_at(const struct memory *memory, uint64_t address);

/// Opens the file that is mapped, even if it was deleted or lies in another mount namespace.
/// Returns -1 with errno set if it cannot.
int maps_open_file(int tid, const struct mapping *mapping);

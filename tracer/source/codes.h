/// Which function each of an interpreter's code objects is, for as long as that object lives. Under
/// --fast the helper has a table of them too, and only those that are in it count as known.
#pragma once

#include "base/map.h"
#include "calls/step.h"

struct space;

/// A zeroed one is empty.
struct codes {
	struct map known;	///< From an address to an interned struct known_code.
	uint64_t table;		///< In the target, or 0.
	uint64_t level_changes; ///< The inventory's, when `known` was last brought up to date.
	unsigned evictions;
	bool are_on, has_given_up; ///< For source/interpreter.c.
};

/// The helper's table, which is mapped now if need be. 0 if there is none.
uint64_t codes_table(struct space *space);

/// `frame` is running the code at `address`. NULL if that is no code object.
const struct known_code *codes_find(struct space *space, uint64_t address, uint64_t frame);

void codes_forget(struct space *space, uint64_t address);
void codes_forget_all(struct space *space);

/// Forgets those whose functions have changed their levels or their values.
void codes_refresh(struct space *space);

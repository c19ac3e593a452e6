/// The processes that an attach takes, one after another: those that -p names, and under --children
/// their descendants.
///
/// Once a process is traced, so is each child that it makes. So a search after each round finds
/// only those that were made just before, and the rounds soon end.
#pragma once

#include "base/map.h"
#include "control/config.h"
#include "target/procfs.h"

struct roster_entry {
	struct process_entry process;
	bool is_named; ///< By the user. Else nobody minds if it has ended.
};

/// A zeroed one is empty.
struct roster {
	VEC(struct roster_entry) entries;
	size_t next;
	struct map listed;
	unsigned rounds_left;
};

void roster_init(struct roster *roster, const struct record_config *config);
void roster_deinit(struct roster *roster);

/// The next process that is not ours yet, or NULL. Valid until the next call.
const struct roster_entry *roster_next(struct roster *roster);

/// How many running descendants the listed processes have, that nobody traces.
size_t roster_count_left_out(const struct roster *roster);

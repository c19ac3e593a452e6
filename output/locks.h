/// report --locks: the waits for each lock, by the function that waited and the one that held it.
#pragma once

#include "output/table.h"
#include "trace/read/walker.h"

struct lock_row {
	char *lock, *waiter, *holder;
	uint64_t waits, total, longest;
};

/// A zeroed one is empty.
struct lock_report {
	VEC(struct lock_row) rows;
};

void lock_report_deinit(struct lock_report *report);
#define lock_report_cleanup lock_report_deinit

/// The mode that the walker must be made with.
#define LOCKS_WALK (WALK_BY_THREAD | WALK_JOIN_LEAVES)

/// Walks the whole trace. The longest total comes first.
void lock_report_collect(struct lock_report *report, const struct reader *reader,
			 struct walker *walker);

void lock_report_print(const struct lock_report *report, enum table_format format,
		       struct sink *sink);

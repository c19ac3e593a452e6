/// Damage that leaves no bad byte behind: a file that is gone, or cut between two records. It shows
/// only where the files are held against each other.
#pragma once

#include "trace/import/uftrace/tasks.h"

/// The tasks' records must have been read.
void absences_name(const struct folder *folder, const struct header *header,
		   const struct recorded_tasks *tasks);

/// `perf-cpuN.dat`: the kernel's records of context switches, names, forks and exits.
#pragma once

#include "trace/import/uftrace/tasks.h"

/// Adds what one such file says of the tasks that are known. Leaves their marks unsorted.
void recorded_switches_read(struct recorded_tasks *tasks, const struct folder *folder,
			    const char *name);

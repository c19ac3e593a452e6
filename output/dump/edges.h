/// The call graph with a node for each function, as several exports have it.
#pragma once

#include "output/dump/dump.h"
#include "output/summary.h"

/// Sets `*summary` up with one edge for each pair of functions, sorted by caller from NO_CALLER on.
/// A call inside another of its function adds no time to its edge, so the edges into a function add
/// up to its total. Returns the time of all threads.
uint64_t edges_collect(const struct dump_job *job, struct summary *summary);

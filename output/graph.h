/// The graph view: the merged call tree, one function's part of it, or the tree of threads.
#pragma once

#include "output/call_tree.h"
#include "output/sink.h"
#include "output/summary.h"

enum graph_field { GRAPH_TOTAL = 1, GRAPH_SELF = 2, GRAPH_ADDR = 4 };

/// The names that -f takes, in the order of those bits, ending in NULL.
extern const char *const graph_field_names[];

struct graph_options {
	unsigned fields;
	bool srcline;
};

void graph_print(const struct reader *reader, const struct call_tree *tree,
		 const struct graph_options *options, struct sink *sink);

/// The paths that lead to `name`, then what it calls. False if it is not in the tree.
bool graph_print_function(const struct reader *reader, const struct call_tree *tree, uint32_t name,
			  const struct graph_options *options, struct sink *sink);

/// Each thread under the one that made it.
void graph_print_tasks(const struct summary *summary, struct sink *sink);

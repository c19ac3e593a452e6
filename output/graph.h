/// The graph view: the merged call tree, one function's part of it, or the tree of threads.
#pragma once

#include "output/call_tree.h"
#include "output/sink.h"
#include "output/summary.h"

enum graph_field {
	GRAPH_TOTAL = 1 << 0, ///< The next three bits are its average, least and greatest.
	GRAPH_SELF = 1 << 4,  ///< The same.
	GRAPH_ADDR = 1 << 8,
};

/// The fields that need a tree with `keeps_extremes`.
#define GRAPH_EXTREMES (GRAPH_ADDR - 1 - GRAPH_TOTAL - GRAPH_SELF)

enum task_graph_field { TASK_GRAPH_TOTAL = 1, TASK_GRAPH_SELF = 2, TASK_GRAPH_TID = 4 };
#define DEFAULT_TASK_GRAPH_FIELDS (TASK_GRAPH_TOTAL | TASK_GRAPH_SELF | TASK_GRAPH_TID)

/// The names that -f takes, in the order of those bits, ending in NULL.
extern const char *const graph_field_names[];
extern const char *const task_graph_field_names[];

struct graph_options {
	unsigned fields;
	bool srcline;
};

/// What a row stands for.
enum graph_row { GRAPH_ROW_BLANK, GRAPH_ROW_PROGRAM, GRAPH_ROW_FUNCTION };

/// The columns' titles, the first of which starts with `mark`; and one row's figures, with the
/// colon after them.
void graph_print_titles(unsigned fields, char mark, struct sink *sink);
void graph_print_figures(const struct reader *reader, const struct call_tree *tree, uint32_t node,
			 enum graph_row row, unsigned fields, struct sink *sink);

void graph_print(const struct reader *reader, const struct call_tree *tree,
		 const struct graph_options *options, struct sink *sink);

/// The paths that lead to `name`, then what it calls. False if it is not in the tree.
bool graph_print_function(const struct reader *reader, const struct call_tree *tree, uint32_t name,
			  const struct graph_options *options, struct sink *sink);

/// Each thread under the one that made it.
void graph_print_tasks(const struct summary *summary, unsigned fields, struct sink *sink);

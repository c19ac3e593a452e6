/// The calls of all threads merged by their path. Memory follows the number of distinct paths.
/// Nothing here recurses, since a path can be a million frames long.
#pragma once

#include "trace/read/parts.h"

/// Node 0 is the root, which no link leads to, so 0 also means that there is no such node.
struct call_node {
	uint32_t name; ///< Among the reader's names. The root has none.
	uint32_t parent, first_child, last_child, next_sibling;
	uint32_t eldest_child; ///< The first, unless they have been sorted.
	uint32_t recent_child; ///< Loops call the same function again.
	uint64_t calls, total, self;
};

struct time_extent {
	uint64_t sum, min, max;
};

/// Of a node's whole calls. A zeroed one has had none.
struct call_extremes {
	uint64_t calls;
	struct time_extent total, self;
};

struct call_tree {
	VEC(struct call_node) nodes; ///< Parents come before their children.
	uint32_t max_depth;	     ///< Deeper calls count as their ancestor's self time.
	bool by_program; ///< The root's children stand for programs. Their names are modules.
	bool cut;	 ///< Some call was deeper.
	bool keeps_extremes;
	VEC(struct call_extremes) extremes; ///< By node. Those at the end may be missing.
	struct map children;
	const struct reader *reader; ///< For call_tree_collector.
};

void call_tree_init(struct call_tree *tree);
void call_tree_deinit(struct call_tree *tree);
#define call_tree_cleanup call_tree_deinit

/// Uses the `data` of the walker's frames. The root counts one call, and all the time.
void call_tree_add(struct call_tree *tree, const struct reader *reader, const struct step *step);

/// Adds every step, on all processors if it can.
void call_tree_collect(struct call_tree *tree, const struct reader *reader, struct walker *walker);

/// Adds the tree of the next part of the walk.
void call_tree_merge_part(struct call_tree *tree, const struct call_tree *part);

extern const struct collector call_tree_collector;

/// Finds or adds a child.
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t name);

/// Adds a child whatever its siblings are called. call_tree_child() will not find it.
uint32_t call_tree_append(struct call_tree *tree, uint32_t parent, uint32_t name);

/// The node after `node` among those under `top`, parents first, or 0. `*depth` follows the move.
uint32_t call_tree_next(const struct call_tree *tree, uint32_t top, uint32_t node,
			bool skip_children, uint32_t *depth);

typedef VEC(uint32_t) node_list;

/// The nodes called `name` that have no such ancestor. The caller frees the vector.
node_list call_tree_find(const struct call_tree *tree, uint32_t name);

struct call_extremes call_tree_extremes(const struct call_tree *tree, uint32_t node);

/// Adds the figures of `node` alone to `place` in `into`.
void call_tree_add_figures(struct call_tree *into, uint32_t place, const struct call_tree *tree,
			   uint32_t node);

/// Adds the figures of `node`, and all that is under it, to `place` in `into`.
void call_tree_merge(struct call_tree *into, uint32_t place, const struct call_tree *tree,
		     uint32_t node);

enum child_order { ORDER_FIRST_CALL, ORDER_LONGEST };

/// Reorders each node's children.
void call_tree_sort(struct call_tree *tree, enum child_order order);

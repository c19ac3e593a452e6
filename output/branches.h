/// The lines to the left of a name in `graph` and `tui`: an only child goes straight below its
/// parent, and siblings go on branches.
#pragma once

#include "base/buffer.h"
#include "output/call_tree.h"

/// Each is three columns wide.
struct branch_glyphs {
	const char *fork, *last_fork, *line, *blank;
};

/// A zeroed one is empty.
struct branches {
	VEC(uint32_t) forks; ///< By node: its nearest ancestor that has siblings, or 0.
};

/// Must follow any change to the tree.
void branches_update(struct branches *branches, const struct call_tree *tree);
void branches_deinit(struct branches *branches);
#define branches_cleanup branches_deinit

static inline bool node_has_siblings(const struct call_tree *tree, uint32_t node)
{
	const struct call_node *parent = &tree->nodes.items[tree->nodes.items[node].parent];
	return node && parent->first_child != parent->last_child;
}

/// Whether an empty row parts the node from the sibling above.
static inline bool node_has_gap(const struct call_tree *tree, uint32_t node)
{
	return node && tree->nodes.items[tree->nodes.items[node].parent].first_child != node;
}

/// How many branches lie left of the node's own, up to `most`.
size_t branches_level(const struct branches *branches, uint32_t node, size_t most);

/// Appends the innermost `levels` of those branches, and then the node's own fork; or with `gap`,
/// the line that leads down to it.
void branches_append(const struct branches *branches, const struct call_tree *tree, uint32_t node,
		     bool gap, size_t levels, const struct branch_glyphs *glyphs,
		     struct buffer *out);

#define MOST_BRANCH_LEVELS 256

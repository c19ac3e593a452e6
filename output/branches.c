#include "output/branches.h"

void branches_update(struct branches *branches, const struct call_tree *tree)
{
	branches->forks.count = 0;
	VEC_PUSH(&branches->forks, 0);
	for (size_t node = 1; node < tree->nodes.count; node++) {
		uint32_t parent = tree->nodes.items[node].parent;
		VEC_PUSH(&branches->forks,
			 node_has_siblings(tree, parent) ? parent : branches->forks.items[parent]);
	}
}

void branches_deinit(struct branches *branches)
{
	VEC_FREE(&branches->forks);
}

size_t branches_level(const struct branches *branches, uint32_t node, size_t most)
{
	size_t level = 0;
	while (level < most && (node = branches->forks.items[node]))
		level++;
	return level;
}

void branches_append(const struct branches *branches, const struct call_tree *tree, uint32_t node,
		     bool gap, size_t levels, const struct branch_glyphs *glyphs,
		     struct buffer *out)
{
	bool continues[MOST_BRANCH_LEVELS];
	size_t count = 0;
	for (uint32_t fork = node;
	     count < MIN(levels, MOST_BRANCH_LEVELS) && (fork = branches->forks.items[fork]);)
		continues[count++] = tree->nodes.items[fork].next_sibling;
	while (count--)
		buffer_append_text(out, continues[count] ? glyphs->line : glyphs->blank);
	if (gap)
		buffer_append_text(out, glyphs->line);
	else if (node_has_siblings(tree, node))
		buffer_append_text(out, tree->nodes.items[node].next_sibling ? glyphs->fork
									     : glyphs->last_fork);
}

#include "output/tui/pane.h"

void pane_init(struct pane *pane, enum pane_kind kind)
{
	*pane = (struct pane){ .kind = kind };
	call_tree_init(&pane->tree);
}

void pane_deinit(struct pane *pane)
{
	call_tree_deinit(&pane->tree);
	branches_deinit(&pane->branches);
	VEC_FREE(&pane->folded);
	VEC_FREE(&pane->rows);
}

void pane_tree_changed(struct pane *pane)
{
	while (pane->folded.count < pane->tree.nodes.count)
		VEC_PUSH(&pane->folded, false);
	if (pane_is_graph(pane))
		branches_update(&pane->branches, &pane->tree);
}

void pane_set_folded(struct pane *pane, uint32_t node, bool folded)
{
	pane->folded.items[node] =
		folded && pane->tree.nodes.items[node].first_child && (node || pane_is_graph(pane));
}

void pane_show(struct pane *pane, uint32_t node)
{
	const struct call_tree *tree = &pane->tree;
	for (uint32_t inner = node; inner; inner = tree->nodes.items[inner].parent)
		pane->folded.items[tree->nodes.items[inner].parent] = false;
	pane->rows.count = pane->cursor = 0;
	uint32_t id = 0, depth = 0;
	do {
		if (pane_is_graph(pane) && node_has_gap(tree, id))
			VEC_PUSH(&pane->rows, (struct pane_row){ id, true });
		if (id == node)
			pane->cursor = pane->rows.count;
		if (id || pane_is_graph(pane))
			VEC_PUSH(&pane->rows, (struct pane_row){ id, false });
	} while ((id = call_tree_next(tree, 0, id, pane->folded.items[id], &depth)));
}

void pane_move(struct pane *pane, ptrdiff_t rows)
{
	if (!pane->rows.count)
		return;
	ptrdiff_t row =
		MAX(0, MIN((ptrdiff_t)pane->cursor + rows, (ptrdiff_t)pane->rows.count - 1));
	if (pane->rows.items[row].gap)
		row += rows < 0 ? -1 : 1;
	pane->cursor = (size_t)row;
}

void pane_scroll_to_cursor(struct pane *pane, size_t height)
{
	// After a jump, what follows the cursor matters as much as the cursor.
	if (pane->cursor + 2 < pane->top || pane->cursor > pane->top + height + 1)
		pane->top = pane->cursor - MIN(pane->cursor, height / 3);
	pane->top = MIN(pane->top, pane->cursor);
	if (pane->cursor >= pane->top + height)
		pane->top = pane->cursor + 1 - height;
	pane->top = MIN(pane->top, pane->rows.count - MIN(pane->rows.count, height));
}

uint32_t pane_parent(const struct pane *pane, uint32_t node)
{
	uint32_t parent = pane->tree.nodes.items[node].parent;
	return parent || pane_is_graph(pane) ? parent : node;
}

uint32_t pane_sibling(const struct pane *pane, uint32_t node, bool forward)
{
	const struct call_node *nodes = pane->tree.nodes.items;
	if (forward || !node)
		return nodes[node].next_sibling ? nodes[node].next_sibling : node;
	uint32_t sibling = nodes[nodes[node].parent].first_child;
	while (sibling != node && nodes[sibling].next_sibling != node)
		sibling = nodes[sibling].next_sibling;
	return sibling;
}

uint32_t pane_longest_child(const struct pane *pane, uint32_t node)
{
	const struct call_node *nodes = pane->tree.nodes.items;
	uint32_t longest = nodes[node].first_child;
	for (uint32_t child = longest; child; child = nodes[child].next_sibling)
		if (nodes[child].total > nodes[longest].total)
			longest = child;
	return longest ? longest : node;
}

uint32_t pane_find_name(const struct pane *pane, uint32_t name)
{
	for (uint32_t node = 1; node < pane->tree.nodes.count; node++)
		if (pane->tree.nodes.items[node].name == name)
			return node;
	return 0;
}

bool pane_search(struct pane *pane, bool forward, bool (*matches)(void *context, uint32_t node),
		 void *context)
{
	// One round in tree order: the first match is the next one, and the last is the one before.
	uint32_t start = pane_node(pane), node = start, depth = 0, found = 0;
	bool any = false;
	do {
		node = call_tree_next(&pane->tree, 0, node, false, &depth);
		if ((node || pane_is_graph(pane)) && (node != start || !any) &&
		    matches(context, node)) {
			found = node;
			any = true;
		}
	} while (node != start && !(any && forward));
	if (any)
		pane_show(pane, found);
	return any;
}

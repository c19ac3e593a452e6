/// A tree as rows that fold, with a cursor. Every screen of the tui is one. It knows no terminal.
#pragma once

#include "output/branches.h"

enum pane_kind {
	PANE_GRAPH,
	PANE_FUNCTION,
	PANE_REPORT,
	PANE_REPLAY,
	PANE_INFO,
	PANE_SLOW,
	PANE_COUNT
};

struct pane_row {
	uint32_t node;
	bool gap; ///< The empty row above the node.
};

struct pane {
	enum pane_kind kind;
	struct call_tree tree;
	struct branches branches;
	VEC(bool) folded; ///< By node.
	VEC(struct pane_row) rows;
	size_t cursor, top; ///< Rows. The cursor is never on a gap.
	size_t scroll;	    ///< Columns hidden at the left of the names.
	unsigned order;	    ///< Which of its sort orders is in use.
};

void pane_init(struct pane *pane, enum pane_kind kind);
void pane_deinit(struct pane *pane);

/// Whether the pane draws its root and its branches.
static inline bool pane_is_graph(const struct pane *pane)
{
	return pane->kind <= PANE_FUNCTION;
}

/// Whether its rows are lines of plain text.
static inline bool pane_is_text(const struct pane *pane)
{
	return pane->kind >= PANE_INFO;
}

static inline uint32_t pane_node(const struct pane *pane)
{
	return pane->rows.count ? pane->rows.items[pane->cursor].node : 0;
}

/// Must follow any change to the tree. New nodes are not folded.
void pane_tree_changed(struct pane *pane);

void pane_set_folded(struct pane *pane, uint32_t node, bool folded);

/// Puts the cursor on `node`, unfolding what hides it. Must follow any change of folds.
void pane_show(struct pane *pane, uint32_t node);

/// Moves the cursor by `rows`, as far as there are any.
void pane_move(struct pane *pane, ptrdiff_t rows);

/// Scrolls so that the cursor is among `height` rows.
void pane_scroll_to_cursor(struct pane *pane, size_t height);

/// Each gives `node` itself if there is no such relative.
uint32_t pane_parent(const struct pane *pane, uint32_t node);
uint32_t pane_sibling(const struct pane *pane, uint32_t node, bool forward);
uint32_t pane_longest_child(const struct pane *pane, uint32_t node);

/// The first node of this name, or 0.
uint32_t pane_find_name(const struct pane *pane, uint32_t name);

/// Moves to the next node that `matches`, folded or not, going round at the end. False if none
/// does.
bool pane_search(struct pane *pane, bool forward, bool (*matches)(void *context, uint32_t node),
		 void *context);

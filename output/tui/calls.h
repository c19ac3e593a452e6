/// The calls behind the tui's replay, read from the trace a part at a time as they are unfolded.
#pragma once

#include "output/line.h"
#include "output/summary.h"
#include "output/tui/pane.h"

enum call_role {
	ROLE_THREAD,
	ROLE_LINE,
	ROLE_UNREAD, ///< Stands for its parent's remaining calls. `line` says where they start.
};

struct call_item {
	enum call_role role;
	struct line line; ///< It owns its values.
	uint32_t level;	  ///< How many nodes lie above it.
	uint32_t tie;	  ///< How many steps of the thread start at the same time before it.
};

struct call_list {
	struct reader *reader;
	const struct walk_options *options;
	VEC(struct call_item) items; ///< By node of the pane.
	bool (*progress)(void *context, double share);
	void *context;
};

/// Fills an empty pane with a folded node for each thread.
void call_list_start(struct call_list *list, struct pane *pane, const struct summary *summary);
void call_list_deinit(struct call_list *list);

static inline bool call_is_unread(const struct call_list *list, uint32_t node)
{
	return node && list->items.items[node].role == ROLE_UNREAD;
}

/// Reads the next calls in place of an unread node, which becomes the first of them.
MUST_USE struct error *call_list_read(struct call_list *list, struct pane *pane, uint32_t node);

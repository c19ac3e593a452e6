#include "output/tui/calls.h"

#define CALLS_PER_READ 1000
#define INNER_CALLS_PER_READ 20000
#define INNER_CALLS_PER_PARENT 200

/// One reading of a node's calls.
struct reading {
	struct call_list *list;
	struct pane *pane;
	uint32_t first; ///< The unread node, until it has been reused.
	uint32_t parent;
	size_t calls, inner_calls;
};

static uint32_t add_item(struct call_list *list, struct pane *pane, uint32_t parent,
			 struct call_item item)
{
	item.level = parent ? list->items.items[parent].level + 1 : 0;
	VEC_PUSH(&list->items, item);
	return call_tree_append(&pane->tree, parent, 0);
}

void call_list_start(struct call_list *list, struct pane *pane, const struct summary *summary)
{
	VEC_PUSH(&list->items, (struct call_item){ 0 });
	VEC_EACH(thread, &summary->threads) {
		struct line line = { .thread = thread->thread, .time = thread->first_time };
		uint32_t node = add_item(list, pane, 0,
					 (struct call_item){ .role = ROLE_THREAD, .line = line });
		pane->tree.nodes.items[node].total = thread->total;
		add_item(list, pane, node, (struct call_item){ .role = ROLE_UNREAD, .line = line });
	}
	pane_tree_changed(pane);
	for (uint32_t node = 1; node < list->items.count; node++)
		pane_set_folded(pane, node, true);
}

void call_list_deinit(struct call_list *list)
{
	VEC_EACH(item, &list->items)
		line_free_values(&item->line);
	VEC_FREE(&list->items);
}

/// Returns the step's node, or 0 if it is left for a later reading.
static uint32_t add_step(struct reading *reading, const struct step *step, uint32_t parent,
			 uint32_t tie)
{
	struct call_list *list = reading->list;
	struct call_node *parent_node = &reading->pane->tree.nodes.items[parent];
	if (!reading->first && call_is_unread(list, parent_node->last_child))
		return 0;
	struct call_item item = { .role = ROLE_UNREAD,
				  .line = { .thread = step->thread, .time = step->time },
				  .tie = tie };
	bool fits = parent == reading->parent
			    ? reading->calls++ < CALLS_PER_READ
			    : parent_node->calls++ < INNER_CALLS_PER_PARENT &&
				      reading->inner_calls++ < INNER_CALLS_PER_READ;
	if (fits) {
		item.role = ROLE_LINE;
		item.line = line_from_step(step);
		item.line.depth = 0;
		item.line.callers = (struct values){ 0 };
		item.line.arguments = values_copy(item.line.arguments);
	}
	uint32_t node = reading->first;
	if (node) {
		item.level = list->items.items[node].level;
		list->items.items[node] = item;
	} else {
		node = add_item(list, reading->pane, parent, item);
	}
	reading->first = 0;
	return fits ? node : 0;
}

static void close_call(struct reading *reading, uint32_t node, const struct step *step)
{
	struct line *line = &reading->list->items.items[node].line;
	line->kind = STEP_LEAF;
	line->closing = step->closing;
	line->result = values_copy(step->result);
	reading->pane->tree.nodes.items[node].total = step->total;
	reading->pane->tree.nodes.items[node].self = step->self;
}

static void read_steps(struct reading *reading, struct walker *walker, struct call_item start)
{
	node_list open = { 0 };
	uint64_t time = 0;
	uint32_t tie = 0;
	for (const struct step *step;
	     reading->calls <= CALLS_PER_READ && (step = walker_next(walker));) {
		if (step->thread != start.line.thread || step->kind >= STEP_THREAD_BEGIN)
			continue;
		if (step->kind == STEP_LEAVE) {
			if (!reading->first && !open.count)
				break;
			if (open.count && open.items[--open.count])
				close_call(reading, open.items[open.count], step);
			continue;
		}
		tie = step->time == time ? tie + 1 : 0;
		time = step->time;
		if (time < start.line.time || (time == start.line.time && tie < start.tie))
			continue;
		uint32_t parent = open.count ? VEC_LAST(&open) : reading->parent;
		uint32_t node = parent ? add_step(reading, step, parent, tie) : 0;
		if (step->kind == STEP_ENTER)
			VEC_PUSH(&open, node);
	}
	VEC_FREE(&open);
}

struct error *call_list_read(struct call_list *list, struct pane *pane, uint32_t node)
{
	struct call_item start = list->items.items[node];
	struct walk_options options = *list->options;
	options.tids = (const int[]){ start.line.thread->tid, 0 };

	// One nanosecond early, so that the frames which the range itself opens are told from ours.
	uint64_t given = options.from.time + (options.from.elapsed ? list->reader->start_time : 0);
	if (start.line.time > given)
		options.from = (struct time_bound){ .given = true, .time = start.line.time - 1 };
	SCOPED(walker) struct walker *walker = NULL;
	TRY(walker_new(list->reader, &options, WALK_BY_THREAD, &walker));
	walker_on_progress(walker, list->progress, list->context);

	uint32_t first_new = (uint32_t)list->items.count;
	struct reading reading = { .list = list,
				   .pane = pane,
				   .first = node,
				   .parent = pane->tree.nodes.items[node].parent };
	read_steps(&reading, walker, start);
	pane_tree_changed(pane);
	pane_set_folded(pane, node, call_is_unread(list, pane->tree.nodes.items[node].first_child));
	for (uint32_t added = first_new; added < list->items.count; added++)
		pane_set_folded(pane, added,
				call_is_unread(list, pane->tree.nodes.items[added].first_child));
	return NULL;
}

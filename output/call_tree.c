#include "output/call_tree.h"

#include "trace/read/stepper.h"

void call_tree_init(struct call_tree *tree)
{
	*tree = (struct call_tree){ .max_depth = UINT32_MAX };
	VEC_PUSH(&tree->nodes, (struct call_node){ .calls = 1 });
}

void call_tree_deinit(struct call_tree *tree)
{
	VEC_FREE(&tree->nodes);
	VEC_FREE(&tree->extremes);
	map_deinit(&tree->children);
}

static void link_child(struct call_tree *tree, uint32_t parent, uint32_t child)
{
	struct call_node *nodes = tree->nodes.items;
	if (nodes[parent].last_child)
		nodes[nodes[parent].last_child].next_sibling = child;
	else
		nodes[parent].first_child = child;
	nodes[parent].last_child = child;
	nodes[child].next_sibling = 0;
}

uint32_t call_tree_append(struct call_tree *tree, uint32_t parent, uint32_t name)
{
	uint32_t child = (uint32_t)tree->nodes.count;
	VEC_PUSH(&tree->nodes, (struct call_node){ .name = name, .parent = parent });
	link_child(tree, parent, child);
	return child;
}

static uint32_t look_up_child(struct call_tree *tree, uint32_t parent, uint32_t name)
{
	// Many nodes have one child, so the eldest stay out of the map.
	uint32_t child = tree->nodes.items[parent].eldest_child;
	if (!child) {
		child = call_tree_append(tree, parent, name);
		tree->nodes.items[parent].eldest_child = child;
	}
	if (tree->nodes.items[child].name == name)
		return child;
	uint64_t key = (uint64_t)parent * TRACE_MAX_IDS + name;
	child = (uint32_t)map_get(&tree->children, key);
	if (!child) {
		child = call_tree_append(tree, parent, name);
		map_put(&tree->children, key, child);
	}
	return child;
}

static inline uint32_t find_child(struct call_tree *tree, uint32_t parent, uint32_t name)
{
	uint32_t child = tree->nodes.items[parent].recent_child;
	if (child && tree->nodes.items[child].name == name)
		return child;
	child = look_up_child(tree, parent, name);
	tree->nodes.items[parent].recent_child = child;
	return child;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t name)
{
	return find_child(tree, parent, name);
}

static uint32_t program_node(struct call_tree *tree, const struct reader *reader,
			     const struct step *step)
{
	uint32_t module = reader->functions.items[step->frame->function].module;
	if (!reader->modules.items[module].is_program)
		module = reader_program_at(reader, step->thread, step->time);
	return find_child(tree, 0, module);
}

struct call_extremes call_tree_extremes(const struct call_tree *tree, uint32_t node)
{
	return node < tree->extremes.count ? tree->extremes.items[node]
					   : (struct call_extremes){ 0 };
}

static void widen_extent(struct time_extent *known, struct time_extent more, bool is_first)
{
	*known = (struct time_extent){ known->sum + more.sum,
				       is_first ? more.min : MIN(known->min, more.min),
				       MAX(known->max, more.max) };
}

static NOINLINE void widen_extremes(struct call_tree *tree, uint32_t node,
				    struct call_extremes more)
{
	while (tree->extremes.count <= node)
		VEC_PUSH(&tree->extremes, (struct call_extremes){ 0 });
	struct call_extremes *known = &tree->extremes.items[node];
	widen_extent(&known->total, more.total, !known->calls);
	widen_extent(&known->self, more.self, !known->calls);
	known->calls += more.calls;
}

ALWAYS_INLINE void add_step(struct call_tree *tree, const struct reader *reader,
			    const struct step *step)
{
	if (UNLIKELY(step->kind > STEP_LEAF))
		return;
	struct walk_frame *frame = step->frame;
	bool too_deep = step->depth >= tree->max_depth;
	if (step->kind != STEP_LEAVE) {
		uint32_t parent = step->depth	     ? (uint32_t)frame[-1].data
				  : tree->by_program ? program_node(tree, reader, step)
						     : 0;
		frame->data = too_deep ? parent
				       : find_child(tree, parent,
						    reader->functions.items[frame->function].name);
	}
	if (step->kind == STEP_ENTER)
		return;
	struct call_node *node = &tree->nodes.items[frame->data];
	node->self += step->self;
	if (UNLIKELY(too_deep)) {
		tree->cut = true;
		return;
	}
	node->calls += frame->calls;
	node->total += step->total;
	if (UNLIKELY(tree->keeps_extremes) && frame->opening == OPEN_CALL)
		widen_extremes(tree, (uint32_t)frame->data,
			       (struct call_extremes){ 1,
						       { step->total, step->total, step->total },
						       { step->self, step->self, step->self } });
	if (!step->depth)
		tree->nodes.items[node->parent].total += step->total;
}

void call_tree_add(struct call_tree *tree, const struct reader *reader, const struct step *step)
{
	add_step(tree, reader, step);
}

void call_tree_merge_part(struct call_tree *tree, const struct call_tree *part)
{
	call_tree_merge(tree, 0, part, 0);
	tree->nodes.items[0].calls = 1;
	tree->cut |= part->cut;
}

static void *make_part(const void *whole)
{
	const struct call_tree *tree = whole;
	struct call_tree *part = NEW(struct call_tree);
	call_tree_init(part);
	part->max_depth = tree->max_depth;
	part->by_program = tree->by_program;
	part->reader = tree->reader;
	return part;
}

ALWAYS_INLINE void visit(void *context, const struct step *step)
{
	struct call_tree *tree = context;
	add_step(tree, tree->reader, step);
}

static void collect_part(void *part, struct walker *walker)
{
	walker_each(walker, visit, part);
}

static void merge_part(void *whole, void *part)
{
	call_tree_merge_part(whole, part);
	call_tree_deinit(part);
	free(part);
}

const struct collector call_tree_collector = { make_part, collect_part, merge_part };

void call_tree_collect(struct call_tree *tree, const struct reader *reader, struct walker *walker)
{
	tree->reader = reader;
	// The two halves of a call that is cut would pass for two short calls.
	if (tree->keeps_extremes)
		collect_part(tree, walker);
	else
		parts_collect_all(walker, &call_tree_collector, tree);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t top, uint32_t node,
			bool skip_children, uint32_t *depth)
{
	const struct call_node *nodes = tree->nodes.items;
	if (!skip_children && nodes[node].first_child) {
		++*depth;
		return nodes[node].first_child;
	}
	for (; node != top; node = nodes[node].parent, --*depth)
		if (nodes[node].next_sibling)
			return nodes[node].next_sibling;
	return 0;
}

node_list call_tree_find(const struct call_tree *tree, uint32_t name)
{
	node_list found = { 0 };
	bool matches = false;
	for (uint32_t node = 0, depth = 0;
	     (node = call_tree_next(tree, 0, node, matches, &depth));) {
		matches = tree->nodes.items[node].name == name;
		if (matches)
			VEC_PUSH(&found, node);
	}
	return found;
}

void call_tree_add_figures(struct call_tree *into, uint32_t place, const struct call_tree *tree,
			   uint32_t node)
{
	const struct call_node *from = &tree->nodes.items[node];
	struct call_node *to = &into->nodes.items[place];
	to->calls += from->calls;
	to->total += from->total;
	to->self += from->self;
	if (call_tree_extremes(tree, node).calls)
		widen_extremes(into, place, tree->extremes.items[node]);
}

void call_tree_merge(struct call_tree *into, uint32_t place, const struct call_tree *tree,
		     uint32_t node)
{
	for (uint32_t top = node, depth = 0;;) {
		call_tree_add_figures(into, place, tree, node);
		uint32_t last_depth = depth;
		node = call_tree_next(tree, top, node, false, &depth);
		if (!node)
			return;
		for (uint32_t level = depth; level <= last_depth; level++)
			place = into->nodes.items[place].parent;
		place = find_child(into, place, tree->nodes.items[node].name);
	}
}

struct sibling {
	uint64_t total;
	uint32_t node;
};

static int compare_siblings(const void *first, const void *second)
{
	const struct sibling *a = first, *b = second;
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->node, b->node);
}

void call_tree_sort(struct call_tree *tree, enum child_order order)
{
	VEC(struct sibling) siblings = { 0 };
	struct call_node *nodes = tree->nodes.items;
	for (uint32_t parent = 0; parent < tree->nodes.count; parent++) {
		siblings.count = 0;
		for (uint32_t child = nodes[parent].first_child; child;
		     child = nodes[child].next_sibling)
			VEC_PUSH(&siblings,
				 (struct sibling){ order == ORDER_LONGEST ? nodes[child].total : 0,
						   child });
		VEC_SORT(&siblings, compare_siblings);
		nodes[parent].last_child = 0;
		VEC_EACH(sibling, &siblings)
			link_child(tree, parent, sibling->node);
	}
	VEC_FREE(&siblings);
}

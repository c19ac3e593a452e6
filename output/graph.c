#include "output/graph.h"

#include "output/branches.h"
#include "output/function.h"
#include "output/number.h"

#include <inttypes.h>

const char *const graph_field_names[] = { "total",    "total-avg", "total-min", "total-max", "self",
					  "self-avg", "self-min",  "self-max",	"addr",	     NULL };
const char *const task_graph_field_names[] = { "total", "self", "tid", NULL };

static const struct branch_glyphs ascii = { " +-", " +-", " | ", "   " };

static uint64_t address_of(const struct reader *reader, uint32_t name)
{
	int pid = reader->threads.count ? reader->threads.items[0]->pid : 0;
	return reader_function_address(reader, reader->names.items[name].function, pid,
				       reader->start_time);
}

/// Each title is as wide as its column, with the gap before that.
static void print_titles(const char *const *titles, unsigned fields, char mark, struct sink *sink)
{
	for (; fields; fields >>= 1, titles++) {
		if (fields & 1) {
			sink_printf(sink, "%c%s", mark, *titles + 1);
			mark = ' ';
		}
	}
}

void graph_print_titles(unsigned fields, char mark, struct sink *sink)
{
	static const char *const titles[] = { "  TOTAL TIME", "   TOTAL AVG", "   TOTAL MIN",
					      "   TOTAL MAX", "   SELF TIME", "    SELF AVG",
					      "    SELF MIN", "    SELF MAX", "     ADDRESS  " };
	print_titles(titles, fields, mark, sink);
}

static void print_header(const struct graph_options *options, struct sink *sink)
{
	sink_text(sink, "========== FUNCTION CALL GRAPH ==========\n");
	graph_print_titles(options->fields, '#', sink);
	if (options->fields)
		sink_text(sink, options->srcline ? "   FUNCTION [SOURCE]\n" : "   FUNCTION\n");
}

/// The figure in one of the columns of times. False if the node has none.
static bool time_of(const struct call_tree *tree, uint32_t id, unsigned field, enum partial partial,
		    uint64_t *out)
{
	const struct call_node *node = &tree->nodes.items[id];
	struct call_extremes extremes = call_tree_extremes(tree, id);
	bool is_self = field >= GRAPH_SELF;
	struct time_extent extent = is_self ? extremes.self : extremes.total;
	uint64_t sum = is_self ? node->self : node->total;
	switch (is_self ? field / GRAPH_SELF : field) {
	case GRAPH_TOTAL:
		*out = sum;
		return true;
	case GRAPH_TOTAL << 1:
		// The extremes know only the calls that have frames.
		*out = partial == PARTIAL_TOTAL ? sum / MAX(node->calls, 1)
						: extent.sum / MAX(extremes.calls, 1);
		return partial == PARTIAL_TOTAL ? node->calls : extremes.calls;
	default:
		*out = field & (GRAPH_TOTAL | GRAPH_SELF) << 2 ? extent.min : extent.max;
		return extremes.calls;
	}
}

void graph_print_figures(const struct reader *reader, const struct call_tree *tree, uint32_t node,
			 enum graph_row row, unsigned fields, struct sink *sink)
{
	uint32_t name = tree->nodes.items[node].name;
	bool is_function = row == GRAPH_ROW_FUNCTION;
	enum partial partial = is_function ? reader->names.items[name].partial : PARTIAL_NOTHING;
	// The mark of a lower bound takes the place of the next space.
	bool is_marked = false;
	for (unsigned field = GRAPH_TOTAL; field < GRAPH_ADDR; field <<= 1) {
		if (!(fields & field))
			continue;
		uint64_t time;
		bool is_shown = time_of(tree, node, field, partial, &time) &&
				(is_function || (row == GRAPH_ROW_PROGRAM && field == GRAPH_TOTAL));
		print_duration_column(sink, 2 - is_marked, time, is_shown);
		is_marked = partial && field == GRAPH_TOTAL;
		sink_text(sink, is_marked ? "+" : "");
	}
	if (fields & GRAPH_ADDR && is_function)
		sink_printf(sink, "%*" PRIx64, 14 - is_marked, address_of(reader, name));
	else if (fields & GRAPH_ADDR)
		sink_printf(sink, "%14s", "");
	if (fields)
		sink_text(sink, is_marked && !(fields & GRAPH_ADDR) ? ": " : " : ");
}

static void print_source(const struct trace_function *function, struct sink *sink)
{
	SCOPED(heap) char *source = source_text(function);
	if (!source)
		return;
	sink_text(sink, " [");
	sink_escaped(sink, source);
	sink_text(sink, "]");
}

/// With no `program`, the root is a function.
static void print_tree(const struct reader *reader, const struct call_tree *tree,
		       const char *program, const struct graph_options *options, struct sink *sink)
{
	SCOPED(branches) struct branches branches = { 0 };
	branches_update(&branches, tree);
	print_header(options, sink);
	uint32_t id = 0, depth = 0;
	do {
		const struct call_node *node = &tree->nodes.items[id];
		bool named = id || !program;
		if (node_has_gap(tree, id)) {
			graph_print_figures(reader, tree, id, GRAPH_ROW_BLANK, options->fields,
					    sink);
			branches_append(&branches, tree, id, true, MOST_BRANCH_LEVELS, &ascii,
					&sink->buffer);
			sink_text(sink, "\n");
		}
		graph_print_figures(reader, tree, id,
				    named ? GRAPH_ROW_FUNCTION : GRAPH_ROW_PROGRAM, options->fields,
				    sink);
		branches_append(&branches, tree, id, false, MOST_BRANCH_LEVELS, &ascii,
				&sink->buffer);
		char *at = put_decimal(PUT_LITERAL(sink_reserve(sink, NUMBER_SIZE), "("),
				       node->calls, 0);
		sink_commit(sink, at);
		sink_text(sink, named && reader->names.items[node->name].partial ==
							PARTIAL_TOTAL_AND_CALLS
					? "+) "
					: ") ");
		sink_escaped(sink, named ? reader->names.items[node->name].label : program);
		if (named && options->srcline)
			print_source(function_named(reader, node->name), sink);
		sink_text(sink, "\n");
	} while (!sink->error && (id = call_tree_next(tree, 0, id, false, &depth)));
	sink_text(sink, "\n");
}

static void print_title(const char *name, struct sink *sink)
{
	sink_text(sink, "# Function Call Graph for '");
	sink_escaped(sink, name);
	sink_text(sink, "'\n");
}

void graph_print(const struct reader *reader, const struct call_tree *tree,
		 const struct graph_options *options, struct sink *sink)
{
	const struct call_node *nodes = tree->nodes.items;
	if (!tree->by_program || !nodes->first_child) {
		print_title(reader_program(reader), sink);
		print_tree(reader, tree, reader_program(reader), options, sink);
		return;
	}
	for (uint32_t node = nodes->first_child; node; node = nodes[node].next_sibling) {
		SCOPED(call_tree) struct call_tree own;
		call_tree_init(&own);
		call_tree_merge(&own, 0, tree, node);
		const char *program = reader->modules.items[nodes[node].name].name;
		print_title(program, sink);
		print_tree(reader, &own, program, options, sink);
	}
}

static int compare_totals(const void *first, const void *second)
{
	const struct call_node *a = *(const struct call_node *const *)first,
			       *b = *(const struct call_node *const *)second;
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a, b);
}

static void print_backtrace(const struct reader *reader, const struct call_tree *tree,
			    const struct call_node *end, size_t number, struct sink *sink)
{
	node_list path = { 0 };
	for (const struct call_node *node = end; node != tree->nodes.items;
	     node = &tree->nodes.items[node->parent])
		VEC_PUSH(&path, node->name);
	sink_printf(sink, " backtrace #%zu: hit %" PRIu64 ", time ", number, end->calls);
	sink_commit(sink, put_duration(sink_reserve(sink, NUMBER_SIZE), end->total, sink->color));
	for (size_t level = 0; level < path.count; level++) {
		uint32_t name = path.items[path.count - 1 - level];
		sink_printf(sink, "\n   [%zu] ", level);
		sink_escaped(sink, reader->names.items[name].label);
		sink_printf(sink, " (0x%" PRIx64 ")", address_of(reader, name));
	}
	sink_text(sink, "\n\n");
	VEC_FREE(&path);
}

bool graph_print_function(const struct reader *reader, const struct call_tree *tree, uint32_t name,
			  const struct graph_options *options, struct sink *sink)
{
	node_list found = call_tree_find(tree, name);
	if (!found.count)
		return false;
	SCOPED(call_tree) struct call_tree callees;
	call_tree_init(&callees);
	callees.nodes.items[0] = (struct call_node){ .name = name };
	VEC(const struct call_node *) ends = { 0 };
	VEC_EACH(node, &found) {
		call_tree_merge(&callees, 0, tree, *node);
		VEC_PUSH(&ends, &tree->nodes.items[*node]);
	}
	VEC_SORT(&ends, compare_totals);

	print_title(reader->names.items[name].label, sink);
	sink_text(sink, "=============== BACKTRACE ===============\n");
	for (size_t i = 0; i < ends.count && !sink->error; i++)
		print_backtrace(reader, tree, ends.items[i], i, sink);
	print_tree(reader, &callees, NULL, options, sink);
	VEC_FREE(&ends);
	VEC_FREE(&found);
	return true;
}

/// Goroutines are numbered apart from threads, and anew in each process.
static uint64_t task_key(const struct trace_thread *thread, int id)
{
	return (thread->is_goroutine ? (uint64_t)thread->pid << 32 : 0) | (uint64_t)id;
}

/// A node's name is its thread's index in the reader.
static void build_task_tree(const struct summary *summary, struct call_tree *tree)
{
	SCOPED(map) struct map nodes_by_tid = { 0 };
	VEC_EACH(item, &summary->reader->threads) {
		const struct trace_thread *thread = *item;
		uint32_t parent =
			(uint32_t)map_get(&nodes_by_tid, task_key(thread, thread->parent_tid));
		// Threads found at an attach have no known maker.
		if (!parent)
			parent = (uint32_t)map_get(&nodes_by_tid, (uint64_t)thread->pid);
		map_put(&nodes_by_tid, task_key(thread, thread->tid),
			call_tree_append(tree, parent, (uint32_t)thread->index));
	}
	VEC_EACH(thread, &summary->threads) {
		struct call_node *node = &tree->nodes.items[thread->thread->index + 1];
		node->total = thread->total;
		node->self = thread->total - thread->waited;
	}
}

void graph_print_tasks(const struct summary *summary, unsigned fields, struct sink *sink)
{
	SCOPED(call_tree) struct call_tree tree;
	call_tree_init(&tree);
	build_task_tree(summary, &tree);
	int width = 6;
	VEC_EACH(thread, &summary->reader->threads)
		if ((*thread)->tid > 999999)
			width = 7;
	sink_text(sink, "========== TASK GRAPH ==========\n");
	print_titles((const char *[]){ "  TOTAL TIME", "   SELF TIME",
				       width > 6 ? "      TID  " : "     TID  " },
		     fields, '#', sink);
	sink_text(sink, fields ? "   TASK NAME\n" : "");

	const struct call_node *nodes = tree.nodes.items;
	bool continues[MOST_BRANCH_LEVELS + 1] = { 0 };
	for (uint32_t id = 0, depth = 0; (id = call_tree_next(&tree, 0, id, false, &depth));) {
		const struct trace_thread *thread = summary->reader->threads.items[nodes[id].name];
		uint32_t level = MIN(depth, MOST_BRANCH_LEVELS);
		continues[level] = nodes[id].next_sibling;
		if (fields & TASK_GRAPH_TOTAL)
			print_duration_column(sink, 2, nodes[id].total, true);
		if (fields & TASK_GRAPH_SELF)
			print_duration_column(sink, 2, nodes[id].self, true);
		if (fields & TASK_GRAPH_TID)
			sink_printf(sink, "  [%*d]", width, thread->tid);
		sink_text(sink, fields ? " : " : "");
		for (uint32_t outer = 2; outer < level; outer++)
			sink_text(sink, continues[outer] ? ascii.line : ascii.blank);
		if (level > 1)
			sink_text(sink, thread->tid == thread->pid && !thread->is_goroutine
						? " +----"
						: ascii.fork);
		print_thread_name(sink, thread);
		sink_text(sink, "\n");
	}
	sink_text(sink, "\n");
}

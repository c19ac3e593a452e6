#include "output/graph.h"

#include "output/branches.h"
#include "output/function.h"
#include "output/number.h"

#include <inttypes.h>

const char *const graph_field_names[] = { "total", "self", "addr", NULL };

static const struct branch_glyphs ascii = { " +-", " +-", " | ", "   " };

static uint64_t address_of(const struct reader *reader, uint32_t name)
{
	int pid = reader->threads.count ? reader->threads.items[0]->pid : 0;
	return reader_function_address(reader, reader->names.items[name].function, pid,
				       reader->start_time);
}

static void print_header(unsigned fields, struct sink *sink)
{
	static const char *const titles[] = { " TOTAL TIME", "  SELF TIME", "    ADDRESS  " };
	const char *separator = "#";
	sink_text(sink, "========== FUNCTION CALL GRAPH ==========\n");
	for (size_t i = 0; i < COUNT(titles); i++) {
		if (fields & 1u << i) {
			sink_printf(sink, "%s%s", separator, titles[i]);
			separator = " ";
		}
	}
	if (fields)
		sink_text(sink, "   FUNCTION\n");
}

/// `node` is NULL for a gap, and `named` false for the program's own row.
static void print_fields(const struct reader *reader, const struct call_node *node, bool named,
			 unsigned fields, struct sink *sink)
{
	// The mark of a lower bound takes the place of a space.
	size_t marked =
		fields & GRAPH_TOTAL && node && named && reader->names.items[node->name].partial;
	if (fields & GRAPH_TOTAL)
		print_duration_column(sink, 2, node ? node->total : 0, node);
	sink_text(sink, marked ? "+" : "");
	if (fields & GRAPH_SELF)
		print_duration_column(sink, 2 - marked, node ? node->self : 0, node && named);
	marked &= !(fields & GRAPH_SELF);
	if (fields & GRAPH_ADDR && node && named)
		sink_printf(sink, "%*" PRIx64, 14 - (int)marked, address_of(reader, node->name));
	else if (fields & GRAPH_ADDR)
		sink_printf(sink, "  %12s", "");
	if (fields)
		sink_text(sink, marked && !(fields & GRAPH_ADDR) ? ": " : " : ");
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
	print_header(options->fields, sink);
	uint32_t id = 0, depth = 0;
	do {
		const struct call_node *node = &tree->nodes.items[id];
		bool named = id || !program;
		if (node_has_gap(tree, id)) {
			print_fields(reader, NULL, false, options->fields, sink);
			branches_append(&branches, tree, id, true, MOST_BRANCH_LEVELS, &ascii,
					&sink->buffer);
			sink_text(sink, "\n");
		}
		print_fields(reader, node, named, options->fields, sink);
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

void graph_print_tasks(const struct summary *summary, struct sink *sink)
{
	SCOPED(call_tree) struct call_tree tree;
	call_tree_init(&tree);
	build_task_tree(summary, &tree);
	int width = 6;
	VEC_EACH(thread, &summary->reader->threads)
		if ((*thread)->tid > 999999)
			width = 7;
	sink_printf(
		sink,
		"========== TASK GRAPH ==========\n# TOTAL TIME   SELF TIME  %*s     TASK NAME\n",
		width, "TID");

	const struct call_node *nodes = tree.nodes.items;
	bool continues[MOST_BRANCH_LEVELS + 1] = { 0 };
	for (uint32_t id = 0, depth = 0; (id = call_tree_next(&tree, 0, id, false, &depth));) {
		const struct trace_thread *thread = summary->reader->threads.items[nodes[id].name];
		uint32_t level = MIN(depth, MOST_BRANCH_LEVELS);
		continues[level] = nodes[id].next_sibling;
		print_duration_column(sink, 2, nodes[id].total, true);
		print_duration_column(sink, 2, nodes[id].self, true);
		sink_printf(sink, "  [%*d] : ", width, thread->tid);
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

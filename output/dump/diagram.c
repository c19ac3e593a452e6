/// The call graph, with a node for each function, for Graphviz and for Mermaid.
#include "output/dump/edges.h"
#include "output/number.h"
#include "output/quote.h"

#include <inttypes.h>

/// What Mermaid takes, unless the page that draws a diagram is set up for more.
enum { MERMAID_MOST_BYTES = 50000, MERMAID_MOST_EDGES = 500, MERMAID_NOTE_BYTES = 200 };

/// dot refuses a string of 16,384 bytes, and quoting may make a name several times as long.
#define LONGEST_NAME 1000

static void print_name(struct sink *sink, void (*quote)(struct sink *, const char *),
		       const char *name)
{
	SCOPED(heap) char *text = text_shortened(name, LONGEST_NAME);
	quote(sink, text);
}

static void warn_of_long_names(const struct dump_job *job, const struct summary *summary)
{
	size_t count = 0;
	for (uint32_t name = 0; name < job->reader->names.count; name++)
		count += summary->functions[name].seen &&
			 strlen(job->reader->names.items[name].label) > LONGEST_NAME;
	if (count)
		warner_say(&job->warner, "%zu name%s cut after %d bytes", count,
			   count == 1 ? " is" : "s are", LONGEST_NAME);
}

/// The program's own node is number 0.
static uint32_t node_of(uint32_t name)
{
	return name + 1;
}

struct error *dump_graphviz(const struct dump_job *job)
{
	SCOPED(summary) struct summary summary;
	uint64_t total = edges_collect(job, &summary);
	warn_of_long_names(job, &summary);
	struct sink *sink = job->sink;
	sink_text(
		sink,
		"digraph calls {\n"
		"  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica];\n"
		"  edge [fontname=Helvetica];\n"
		"  n0 [shape=ellipse, label=\"");
	print_name(sink, quote_dot, reader_program(job->reader));
	sink_text(sink, "\"];\n");
	for (uint32_t name = 0; name < job->reader->names.count; name++) {
		const struct function_totals *function = &summary.functions[name];
		if (!function->seen)
			continue;
		sink_printf(sink, "  n%" PRIu32 " [label=\"", node_of(name));
		print_name(sink, quote_dot, job->reader->names.items[name].label);
		// The fill goes from white to orange with the share of self time.
		sink_printf(sink, "\\ntotal %s\\nself %s\", fillcolor=\"0.070 %.3f 1.000\"];\n",
			    duration_text(function->total).text, duration_text(function->self).text,
			    MIN(percent_of(function->self, total) / 50, 0.8));
	}
	VEC_EACH(edge, &summary.edges)
		sink_printf(sink, "  n%" PRIu32 " -> n%" PRIu32 " [label=\"%" PRIu64 "\"];\n",
			    node_of(edge->caller), node_of(edge->callee), edge->calls);
	sink_text(sink, "}\n");
	return NULL;
}

/// The part of the graph that fits.
struct flowchart {
	const struct summary *summary;
	bool *has_node, *has_edge;
	size_t node_count, edge_count;
};

static void print_mermaid_node(const struct summary *summary, uint32_t name, struct sink *sink)
{
	sink_printf(sink, "  n%" PRIu32 "[\"", node_of(name));
	print_name(sink, quote_mermaid, summary->reader->names.items[name].label);
	sink_printf(sink, "<br>%s\"]\n", duration_text(summary->functions[name].total).text);
}

static void print_mermaid_edge(const struct call_edge *edge, struct sink *sink)
{
	sink_printf(sink, "  n%" PRIu32 " -->|%" PRIu64 "| n%" PRIu32 "\n", node_of(edge->caller),
		    edge->calls, node_of(edge->callee));
}

/// The edge with the most time among those that lead out of the chart's nodes, or NULL.
static const struct call_edge *next_edge(const struct flowchart *chart)
{
	const struct call_edge *best = NULL;
	VEC_EACH(edge, &chart->summary->edges)
		if (!chart->has_edge[edge - chart->summary->edges.items] &&
		    chart->has_node[node_of(edge->caller)] && (!best || edge->total > best->total))
			best = edge;
	return best;
}

/// Grows the chart from the program's node, so that it stays connected. `text` holds what is
/// printed in any case.
static void choose_edges(struct flowchart *chart, struct sink *text)
{
	chart->has_node[node_of(NO_CALLER)] = true;
	for (const struct call_edge *edge;
	     chart->edge_count < MERMAID_MOST_EDGES && (edge = next_edge(chart));) {
		bool *has_callee = &chart->has_node[node_of(edge->callee)];
		if (!*has_callee)
			print_mermaid_node(chart->summary, edge->callee, text);
		print_mermaid_edge(edge, text);
		if (text->buffer.size > MERMAID_MOST_BYTES - MERMAID_NOTE_BYTES)
			return;
		chart->node_count += !*has_callee;
		chart->edge_count++;
		*has_callee = chart->has_edge[edge - chart->summary->edges.items] = true;
	}
}

static void note_what_is_cut(const struct dump_job *job, const struct flowchart *chart)
{
	size_t functions = 0, edges = chart->summary->edges.count;
	for (uint32_t name = 0; name < job->reader->names.count; name++)
		functions += chart->summary->functions[name].seen;
	SCOPED(heap)
	char *note =
		text_format("the %zu of %zu edges with the most time, and %zu of %zu functions",
			    chart->edge_count, edges, chart->node_count, functions);
	sink_printf(job->sink, "  note>\"Only %s\"]\n", note);
	warner_say(
		&job->warner,
		"Mermaid takes %d edges and %d characters, so the diagram has only %s; choose others with -F, -D or -t, or use --graphviz",
		MERMAID_MOST_EDGES, MERMAID_MOST_BYTES, note);
}

struct error *dump_mermaid(const struct dump_job *job)
{
	SCOPED(summary) struct summary summary;
	edges_collect(job, &summary);
	warn_of_long_names(job, &summary);
	SCOPED(sink) struct sink text = { .fd = -1 };
	sink_text(&text, "flowchart LR\n  n0([\"");
	print_name(&text, quote_mermaid, reader_program(job->reader));
	sink_text(&text, "\"])\n");
	sink_write(job->sink, text.buffer.bytes, text.buffer.size);

	SCOPED(heap) bool *has_node = mem_zeroed(job->reader->names.count + 1, sizeof(bool));
	SCOPED(heap) bool *has_edge = mem_zeroed(summary.edges.count, sizeof(bool));
	struct flowchart chart = { &summary, has_node, .has_edge = has_edge };
	choose_edges(&chart, &text);
	for (uint32_t name = 0; name < job->reader->names.count; name++)
		if (has_node[node_of(name)])
			print_mermaid_node(&summary, name, job->sink);
	for (size_t i = 0; i < summary.edges.count; i++)
		if (has_edge[i])
			print_mermaid_edge(&summary.edges.items[i], job->sink);
	if (chart.edge_count < summary.edges.count)
		note_what_is_cut(job, &chart);
	return NULL;
}

#include "output/flame.h"

#include "output/asset.h"
#include "output/function.h"
#include "output/number.h"
#include "output/quote.h"

#include <inttypes.h>

#define MOST_FRAMES 8000
#define ROW_HEIGHT 19
#define TOP_MARGIN 56

/// A frame narrower than this, in percent, is less than a pixel until it is zoomed into.
#define NARROWEST_SHOWN 0.04

EMBED_TEXT(flame_style, "output/flame.css");
EMBED_TEXT(flame_script, "output/flame.js");

unsigned flame_hue(const struct reader *reader, uint32_t name)
{
	static const unsigned event_hues[] = {
		[KIND_SCHEDULE] = 205, [KIND_SYSCALL] = 140, [KIND_PROBE] = 300, [KIND_LOCK] = 250
	};
	const char *text = reader->names.items[name].text;
	unsigned kind = function_named(reader, name)->kind;
	return kind ? event_hues[kind] : 4 + (unsigned)(hash_bytes(text, strlen(text)) % 47);
}

static int compare_descending(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

/// The least total time of a frame that is drawn.
static uint64_t choose_threshold(const struct call_tree *tree)
{
	VEC(uint64_t) totals = { 0 };
	for (uint32_t id = 0, depth = 0;
	     (id = call_tree_next(tree, 0, id, depth >= FLAME_MAX_DEPTH, &depth));)
		VEC_PUSH(&totals, tree->nodes.items[id].total);
	VEC_SORT(&totals, compare_descending);
	uint64_t threshold = totals.count > MOST_FRAMES ? totals.items[MOST_FRAMES] + 1 : 1;
	VEC_FREE(&totals);
	return threshold;
}

static uint32_t next_drawn(const struct call_tree *tree, uint32_t id, uint64_t threshold,
			   uint32_t *depth)
{
	id = call_tree_next(tree, 0, id, *depth >= FLAME_MAX_DEPTH, depth);
	while (id && tree->nodes.items[id].total < threshold)
		id = call_tree_next(tree, 0, id, true, depth);
	return id;
}

/// Each frame is an <svg> of its own, which clips its label at any width with no measuring.
static void print_frame(const struct reader *reader, const struct call_node *node, uint64_t start,
			uint32_t depth, uint64_t whole, struct sink *sink)
{
	const char *name = depth ? reader->names.items[node->name].label : reader_program(reader);
	double width = whole ? percent_of(node->total, whole) : 100;
	sink_printf(sink,
		    "<svg class=\"frame%s\" x=\"%.7f%%\" width=\"%.7f%%\" y=\"%" PRIu32
		    "\" height=\"%d\" style=\"--hue:%u\"><title>",
		    width < NARROWEST_SHOWN ? " hidden" : "", percent_of(start, whole), width,
		    TOP_MARGIN + depth * ROW_HEIGHT, ROW_HEIGHT, flame_hue(reader, node->name));
	quote_xml(sink, name);
	sink_printf(sink, " (%s, %.2f%%", duration_text(node->total).text, width);
	if (depth)
		sink_printf(sink, ", self %s, %" PRIu64 " call%s", duration_text(node->self).text,
			    node->calls, node->calls == 1 ? "" : "s");
	sink_text(sink, ")</title><rect/><text x=\"4\" y=\"14\">");
	quote_xml(sink, name);
	sink_text(sink, "</text></svg>\n");
}

void flame_print(const struct reader *reader, struct call_tree *tree, struct sink *sink)
{
	call_tree_sort(tree, ORDER_LONGEST);
	uint64_t threshold = choose_threshold(tree), whole = tree->nodes.items[0].total;
	uint32_t deepest = 0;
	for (uint32_t id = 0, depth = 0; (id = next_drawn(tree, id, threshold, &depth));)
		deepest = MAX(deepest, depth);

	sink_printf(
		sink,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flame\" width=\"100%%\" height=\"%" PRIu32
		"\">\n<style>\n",
		TOP_MARGIN + (deepest + 1) * ROW_HEIGHT + 4);
	asset_print(flame_style, sink);
	sink_text(sink,
		  "</style>\n<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n"
		  "<text class=\"status\" x=\"4\" y=\"49\">Click a frame to zoom in</text>\n");

	// Where the next frame starts, for each depth.
	uint64_t starts[FLAME_MAX_DEPTH + 2] = { 0 };
	uint32_t id = 0, depth = 0;
	do {
		const struct call_node *node = &tree->nodes.items[id];
		print_frame(reader, node, starts[depth], depth, whole, sink);
		starts[depth + 1] = starts[depth];
		starts[depth] += node->total;
	} while ((id = next_drawn(tree, id, threshold, &depth)));
	sink_text(sink, "<script><![CDATA[\n");
	asset_print(flame_script, sink);
	sink_text(sink, "]]></script>\n</svg>\n");
}

/// The page's markup. The figures go in as JSON, and the scripts draw them as text nodes, so that
/// no name is ever parsed as markup.
#include "output/asset.h"
#include "output/flame.h"
#include "output/page/figures.h"
#include "output/quote.h"

EMBED_TEXT(page_style, "output/page/page.css");
EMBED_TEXT(text_script, "output/page/text.js");
EMBED_TEXT(model_script, "output/page/model.js");
EMBED_TEXT(table_script, "output/page/table.js");
EMBED_TEXT(tables_script, "output/page/tables.js");
EMBED_TEXT(lane_script, "output/page/lane.js");
EMBED_TEXT(timeline_script, "output/page/timeline.js");
EMBED_TEXT(page_script, "output/page/page.js");

struct section {
	const char *id, *link, *title, *summary;
};

static const struct section sections[] = {
	{ "exclusive", "Exclusive", "Exclusive profile",
	  "Time in each function itself, without the calls that it makes. Average, p99 and Max are of whole calls." },
	{ "inclusive", "Inclusive", "Inclusive profile",
	  "Time in each function and under it. Open a row for its slowest calls, callers and callees." },
	{ "thread", "Thread", "Thread profile",
	  "Elapsed is the wall clock from a thread's first event to its last, as in the timeline. No other figure counts the time between its outermost calls. Left out is what durations leave out, such as what tracing cost." },
	{ "class", "Class", "Class/method profile",
	  "Exclusive time by scope, or by file for plain functions. Open a row for its methods." },
	{ "method", "Method", "Method/class profile",
	  "Exclusive time by name, over all the classes that have such a method." },
	{ "flame", "Flame graph", "Flame graph",
	  "Calls merged by their path, widest first. Keys: arrows choose a frame, Enter zooms to it, and 0 zooms out." },
	{ "timeline", "Timeline", "Timeline",
	  "Calls on the wall clock. A dark bar shows the share that durations leave out, such as the tracer's. Click a call to zoom to it, drag to move, and Ctrl+scroll to zoom. Keys: arrows choose a call, Enter zooms to it, + and - zoom, Shift+arrows move, and 0 zooms out." },
};

static void print_top(const struct reader *reader, const struct page_options *options,
		      struct sink *sink)
{
	const char *command = reader_metadata(reader, "command");
	sink_text(
		sink,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		"<title>");
	quote_xml(sink, reader_program(reader));
	sink_text(sink, ": ptr-trace profile</title>\n<style>\n");
	asset_print(page_style, sink);
	sink_text(sink, "</style>\n</head>\n<body>\n<nav><a href=\"#top\">[Top]</a>");
	for (size_t i = 0; i < COUNT(sections); i++)
		sink_printf(sink, " <a href=\"#%s\">[%s]</a>", sections[i].id, sections[i].link);
	sink_text(sink, "</nav>\n<main>\n<header id=\"top\">\n<div>\n<h1>Profile of ");
	quote_xml(sink, reader_program(reader));
	sink_text(sink, "</h1>\n<p><code>");
	quote_xml(sink, command ? command : reader->path);
	sink_text(sink, "</code><br><code>");
	quote_xml(sink, options->command_line);
	sink_text(
		sink,
		"</code></p>\n<dl id=\"figures\"></dl>\n<noscript>The tables need JavaScript.</noscript>\n</div>\n"
		"<div id=\"contents\"><h2>Table of contents</h2>\n<ol>\n");
	for (size_t i = 0; i < COUNT(sections); i++)
		sink_printf(sink, "<li><a href=\"#%s\">%s</a></li>\n", sections[i].id,
			    sections[i].title);
	sink_text(sink, "</ol></div>\n</header>\n");
}

static void print_flame(const struct reader *reader, struct call_tree *tree, struct sink *sink)
{
	flame_print(reader, tree, sink);
	if (tree->cut)
		sink_printf(sink, "<p>Calls more than %d deep count as their callers' time.</p>\n",
			    FLAME_MAX_DEPTH);
}

static void print_sections(const struct reader *reader, struct call_tree *tree, struct sink *sink)
{
	for (size_t i = 0; i < COUNT(sections); i++) {
		sink_printf(sink, "<section id=\"%s\">\n<h2>%s</h2>\n<p>%s</p>\n", sections[i].id,
			    sections[i].title, sections[i].summary);
		if (!strcmp(sections[i].id, "flame"))
			print_flame(reader, tree, sink);
		sink_text(sink, "</section>\n");
	}
	sink_text(sink, "</main>\n");
}

struct error *page_print(struct reader *reader, struct walker *walker,
			 const struct page_options *options, struct sink *sink)
{
	SCOPED(page_figures) struct page_figures figures = { 0 };
	TRY(page_figures_collect(&figures, reader, walker, options));
	print_top(reader, options, sink);
	print_sections(reader, &figures.tree, sink);
	sink_text(sink, "<script type=\"application/json\" id=\"data\">");
	page_figures_print(&figures, options, sink);
	sink_text(sink, "</script>\n<script>\n\"use strict\";\n");
	const char *const scripts[] = { text_script, model_script,    table_script, tables_script,
					lane_script, timeline_script, page_script };
	for (size_t i = 0; i < COUNT(scripts); i++)
		asset_print(scripts[i], sink);
	sink_text(sink, "</script>\n</body>\n</html>\n");
	return NULL;
}

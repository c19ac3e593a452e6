#include "output/tui/content.h"

#include "output/info.h"
#include "output/number.h"

#include <ctype.h>
#include <inttypes.h>

/// Names for the two headings in a function's pane. No trace has this many.
#define CALLERS_HEADING (TRACE_MAX_IDS + 0u)
#define CALLEES_HEADING (TRACE_MAX_IDS + 1u)

/// Paths to a function are followed back this far, since each may be a long one of its own.
#define MOST_CALLER_LEVELS 64

static const struct branch_glyphs unicode_glyphs = { " ├─", " └─", " │ ", "   " };
static const struct branch_glyphs ascii_glyphs = { " +-", " `-", " | ", "   " };

void row_text_cleanup(struct row_text *text)
{
	sink_deinit(&text->figures);
	sink_deinit(&text->branches);
	sink_deinit(&text->label);
}

void content_init(struct content *content, struct call_list calls,
		  const struct tui_options *screens, bool unicode)
{
	*content = (struct content){ .reader = calls.reader,
				     .calls = calls,
				     .style = screens->style,
				     .graph_fields = screens->graph_fields,
				     .report = screens->report,
				     .options = calls.options,
				     .unicode = unicode };
	struct line_style bare = screens->style;
	bare.fields = 0;
	content->printer = line_printer_new(content->reader, &bare);
	for (unsigned kind = 0; kind < PANE_COUNT; kind++)
		pane_init(&content->panes[kind], kind);
	content->panes[PANE_GRAPH].tree.keeps_extremes = content->graph_fields & GRAPH_EXTREMES;
	summary_init(&content->summary, content->reader, report_detail(&content->report));
}

bool content_can_be_read_in_parts(const struct content *content)
{
	return !content->summary.spreads && !content->panes[PANE_GRAPH].tree.keeps_extremes;
}

void content_deinit(struct content *content)
{
	for (unsigned kind = 0; kind < PANE_COUNT; kind++)
		pane_deinit(&content->panes[kind]);
	summary_deinit(&content->summary);
	VEC_FREE(&content->report_rows);
	call_list_deinit(&content->calls);
	line_printer_free(content->printer);
	for (size_t i = 0; i < COUNT(content->texts); i++)
		buffer_deinit(&content->texts[i]);
	slow_study_deinit(&content->slow);
}

static void *make_part(const void *whole)
{
	struct content *part = NEW(struct content);
	part->reader = ((const struct content *)whole)->reader;
	summary_init(&part->summary, part->reader, 0);
	pane_init(&part->panes[PANE_GRAPH], PANE_GRAPH);
	return part;
}

static void collect_part(void *part, struct walker *walker)
{
	struct content *content = part;
	for (const struct step *step; (step = walker_next(walker));) {
		summary_add(&content->summary, step);
		call_tree_add(&content->panes[PANE_GRAPH].tree, content->reader, step);
	}
}

static void merge_part(void *whole, void *figures)
{
	struct content *content = whole, *part = figures;
	summary_merge(&content->summary, &part->summary);
	call_tree_merge_part(&content->panes[PANE_GRAPH].tree, &part->panes[PANE_GRAPH].tree);
	content_deinit(part);
	free(part);
}

const struct collector content_collector = { make_part, collect_part, merge_part };

/// Rows come and go above the cursor, which should not seem to move.
static void show_in_place(struct pane *pane, uint32_t node, size_t line)
{
	pane_show(pane, node);
	pane->top = pane->cursor - MIN(pane->cursor, line);
}

void content_refresh(struct content *content)
{
	struct pane *graph = &content->panes[PANE_GRAPH], *report = &content->panes[PANE_REPORT];
	if (graph->order == ORDER_LONGEST)
		call_tree_sort(&graph->tree, ORDER_LONGEST);
	pane_tree_changed(graph);
	show_in_place(graph, pane_node(graph), graph->cursor - MIN(graph->top, graph->cursor));
	if (!report->rows.count)
		return;
	size_t line = report->cursor - MIN(report->top, report->cursor);
	uint32_t name = content_name(content, report, pane_node(report));
	content_open_report(content);
	show_in_place(report, pane_find_name(report, name), line);
}

static struct pane *empty_pane(struct content *content, enum pane_kind kind)
{
	struct pane *pane = &content->panes[kind];
	unsigned order = pane->order;
	pane_deinit(pane);
	pane_init(pane, kind);
	pane->order = order;
	return pane;
}

/// Each caller gets the time that the function spent on its behalf.
static void add_callers(struct call_tree *tree, uint32_t place, const struct call_tree *graph,
			uint32_t node)
{
	uint32_t called = node;
	for (size_t level = 0;; level++) {
		call_tree_add_figures(tree, place, graph, called);
		node = graph->nodes.items[node].parent;
		if (!node || level == MOST_CALLER_LEVELS)
			return;
		place = call_tree_child(tree, place, graph->nodes.items[node].name);
	}
}

void content_open_function(struct content *content, uint32_t name)
{
	const struct call_tree *graph = &content->panes[PANE_GRAPH].tree;
	struct pane *pane = empty_pane(content, PANE_FUNCTION);
	struct call_tree *tree = &pane->tree;
	uint32_t callers = call_tree_append(tree, 0, CALLERS_HEADING);
	uint32_t callees = call_tree_append(tree, 0, CALLEES_HEADING);
	node_list found = call_tree_find(graph, name);
	VEC_EACH(node, &found) {
		add_callers(tree, callers, graph, *node);
		call_tree_merge(tree, callees, graph, *node);
	}
	VEC_FREE(&found);
	struct call_node *nodes = tree->nodes.items;
	nodes[0].name = name;
	nodes[0].calls = 0;
	call_tree_add_figures(tree, 0, tree, callees);

	pane->order = ORDER_LONGEST;
	call_tree_sort(tree, ORDER_LONGEST);
	pane_tree_changed(pane);
	for (uint32_t caller = nodes[callers].first_child; caller;
	     caller = nodes[caller].next_sibling)
		pane_set_folded(pane, caller, true);
	pane_show(pane, 0);
}

void content_open_report(struct content *content)
{
	struct pane *pane = empty_pane(content, PANE_REPORT);
	VEC_FREE(&content->report_rows);
	content->report_rows = report_function_rows(&content->summary, &content->report);
	VEC_EACH(row, &content->report_rows) {
		call_tree_append(&pane->tree, 0, row->name);
		VEC_LAST(&pane->tree.nodes).total = (uint64_t)row->values[REPORT_TOTAL];
	}
	pane_tree_changed(pane);
	pane_show(pane, 0);
}

static struct pane *start_replay(struct content *content, const struct walk_options *options,
				 const struct summary *summary)
{
	struct pane *pane = empty_pane(content, PANE_REPLAY);
	call_list_deinit(&content->calls);
	content->calls.options = options;
	call_list_start(&content->calls, pane, summary);
	return pane;
}

void content_open_replay(struct content *content)
{
	pane_show(start_replay(content, content->options, &content->summary), 0);
}

bool content_open_slow_call(struct content *content, uint32_t node)
{
	uint64_t number = node ? content->panes[PANE_SLOW].tree.nodes.items[node].calls : 0;
	if (!number)
		return false;
	const struct slow_call *call = &content->slow.calls.items[number - 1];
	struct thread_summary thread = { call->thread, call->total, .first_time = call->start };
	content->one_call = *content->options;
	content->one_call.from = (struct time_bound){ .given = true, .time = call->start };
	content->one_call.to = (struct time_bound){ .given = true, .time = call->end };
	struct pane *pane = start_replay(content, &content->one_call,
					 &(struct summary){ .threads = { &thread, 1, 1 } });
	error_free(call_list_read(&content->calls, pane, pane->tree.nodes.items[1].first_child));
	uint32_t found = 0;
	for (node = 1; node < content->calls.items.count && !found; node++) {
		if (content_name(content, pane, node) == content->slow.name &&
		    content->calls.items.items[node].line.opening == call->opening)
			found = node;
	}
	pane_set_folded(pane, found, false);
	pane_show(pane, found);
	return true;
}

/// Gives the pane a node for each line of `sink` from `start` on. Their `calls` get `number`.
static void add_lines(struct pane *pane, struct sink *sink, size_t start, uint64_t number)
{
	for (size_t at = start; at < sink->buffer.size; at++) {
		if (sink->buffer.bytes[at] != '\n')
			continue;
		sink->buffer.bytes[at] = 0;
		call_tree_append(&pane->tree, 0, (uint32_t)start);
		VEC_LAST(&pane->tree.nodes).calls = number;
		start = at + 1;
	}
}

static void show_text(struct content *content, struct pane *pane, struct sink *sink, uint32_t node)
{
	buffer_deinit(&content->texts[pane->kind - PANE_INFO]);
	content->texts[pane->kind - PANE_INFO] = sink->buffer;
	pane_tree_changed(pane);
	pane_show(pane, node);
}

void content_open_info(struct content *content)
{
	struct pane *pane = &content->panes[PANE_INFO];
	struct sink sink = { .fd = -1 };
	info_print(content->reader, &sink);
	add_lines(pane, &sink, 0, 0);
	show_text(content, pane, &sink, 0);
}

struct error *content_open_slow(struct content *content, uint32_t name)
{
	enum { CALLS_LISTED = 20 };
	SCOPED(slow_study)
	struct slow_study study = { content->reader, name, .wanted = CALLS_LISTED };
	SCOPED(walker) struct walker *walker = NULL;
	TRY(walker_new(content->reader, content->options, TOTALS_WALK, &walker));
	walker_on_progress(walker, content->calls.progress, content->calls.context);
	TRY(slow_study_make(&study, walker, content->options, &content->style));
	if (!study.spread.count)
		return error_new("the trace has no call of it");
	struct pane *pane = empty_pane(content, PANE_SLOW);
	struct sink sink = { .fd = -1 };
	slow_print_summary(&study, &sink);
	sink_text(&sink, "\n");
	add_lines(pane, &sink, 0, 0);
	uint32_t first = (uint32_t)pane->tree.nodes.count;
	for (size_t i = 0; i < study.calls.count; i++) {
		size_t start = sink.buffer.size;
		slow_print_call(&study, &study.calls.items[i], &sink);
		add_lines(pane, &sink, start, i + 1);
	}
	show_text(content, pane, &sink, first);
	struct slow_study before = content->slow;
	content->slow = study;
	study = before;
	return NULL;
}

/// Goes on to the next column that is shown. The names are the last.
static const char *sort_report(struct content *content)
{
	struct report_options *report = &content->report;
	unsigned key = report->keys[0];
	do
		key = key == REPORT_NAME	      ? 0
		      : key + 1 == REPORT_FIELD_COUNT ? REPORT_NAME
						      : key + 1;
	while (key != REPORT_NAME && !(report->fields & 1u << key));
	report->keys[0] = key;
	report->key_count = 1;
	content_open_report(content);
	if (key == REPORT_NAME)
		return "name";
	content->sorted_by = report_column(key);
	content->sorted_by.title[0] = (char)tolower(content->sorted_by.title[0]);
	return content->sorted_by.title;
}

const char *content_sort(struct content *content, struct pane *pane)
{
	if (pane->kind == PANE_REPORT)
		return sort_report(content);
	if (!pane_is_graph(pane))
		return NULL;
	pane->order = pane->order == ORDER_LONGEST ? ORDER_FIRST_CALL : ORDER_LONGEST;
	call_tree_sort(&pane->tree, pane->order);
	pane_show(pane, pane_node(pane));
	return pane->order == ORDER_LONGEST ? "total time" : "first call";
}

uint32_t content_name(const struct content *content, const struct pane *pane, uint32_t node)
{
	if (pane_is_text(pane) || (!node && pane->kind != PANE_FUNCTION))
		return NO_NAME;
	if (pane->kind == PANE_REPLAY) {
		const struct call_item *item = &content->calls.items.items[node];
		bool is_call = item->role == ROLE_LINE && item->line.kind <= STEP_LEAF;
		return is_call ? content->reader->functions.items[item->line.function].name
			       : NO_NAME;
	}
	uint32_t name = pane->tree.nodes.items[node].name;
	return name < CALLERS_HEADING ? name : NO_NAME;
}

double content_share(const struct content *content, const struct pane *pane, uint32_t node)
{
	return percent_of(pane->tree.nodes.items[node].total,
			  content->panes[PANE_GRAPH].tree.nodes.items[0].total);
}

size_t content_level(const struct content *content, const struct pane *pane, uint32_t node)
{
	if (pane_is_graph(pane))
		return branches_level(&pane->branches, node, SIZE_MAX);
	return pane->kind == PANE_REPLAY ? content->calls.items.items[node].level : 0;
}

static void put_report_header(const struct report_options *report, struct sink *out)
{
	for (unsigned field = 0; field < REPORT_FIELD_COUNT; field++) {
		if (!(report->fields & 1u << field))
			continue;
		struct table_column column = report_column(field);
		for (char *at = column.title; *at; at++)
			*at = (char)toupper(*at);
		sink_printf(out, "%*s%s", column.width + 2 - (int)strlen(column.title),
			    field == report->keys[0] ? "*" : "", column.title);
	}
	sink_text(out, report->keys[0] == REPORT_NAME ? " *FUNCTION" : "  FUNCTION");
}

void content_header(const struct content *content, const struct pane *pane, struct sink *out)
{
	if (pane_is_text(pane)) {
		sink_text(out, pane->kind == PANE_INFO ? "  ABOUT THE TRACE"
						       : "  SLOW CALLS (Enter replays one)");
	} else if (pane->kind == PANE_REPLAY) {
		sink_text(out, "    DURATION   SELF TIME : FUNCTION");
	} else if (pane->kind == PANE_REPORT) {
		put_report_header(&content->report, out);
	} else {
		graph_print_titles(content->graph_fields, ' ', out);
		sink_text(out, content->graph_fields ? " : FUNCTION" : "FUNCTION");
	}
}

static void put_replay_label(struct content *content, uint32_t node, struct sink *out)
{
	const struct call_item *item = &content->calls.items.items[node];
	if (item->role == ROLE_THREAD) {
		sink_printf(out, "[%d] ", item->line.thread->tid);
		sink_escaped(out, item->line.thread->name);
	} else if (item->role == ROLE_UNREAD) {
		sink_text(out, "... (Enter reads more)");
	} else {
		line_print(content->printer, &item->line, out);
		out->buffer.size -= strlen("\n");
		if (item->line.opening != OPEN_CALL)
			sink_printf(out, " /* %s */", opening_name(item->line.opening));
	}
}

void content_label(struct content *content, const struct pane *pane, uint32_t node,
		   struct sink *out)
{
	const struct call_node *item = &pane->tree.nodes.items[node];
	uint32_t name = content_name(content, pane, node);
	if (pane_is_text(pane))
		sink_text(out,
			  (const char *)content->texts[pane->kind - PANE_INFO].bytes + item->name);
	else if (pane->kind == PANE_REPLAY)
		put_replay_label(content, node, out);
	else if (name != NO_NAME)
		sink_escaped(out, content->reader->names.items[name].label);
	else if (node)
		sink_text(out, item->name == CALLERS_HEADING ? "== Callers ==" : "== Callees ==");
	else
		sink_escaped(out, reader_program(content->reader));
}

static const char *fold_marker(const struct content *content, const struct pane *pane,
			       uint32_t node)
{
	if (pane->folded.items[node])
		return content->unicode ? "▶" : ">";
	if (pane->tree.nodes.items[node].first_child)
		return content->unicode ? "▼" : "v";
	return " ";
}

static void put_branches(const struct content *content, const struct pane *pane,
			 struct pane_row row, size_t levels, struct buffer *out)
{
	branches_append(&pane->branches, &pane->tree, row.node, row.gap, levels,
			content->unicode ? &unicode_glyphs : &ascii_glyphs, out);
	if (row.gap || !pane->folded.items[row.node])
		return;
	// The marker takes the place of the last character, as in `├▶`.
	while (out->size && (out->bytes[--out->size] & 0xc0) == 0x80)
		continue;
	buffer_append_text(out, fold_marker(content, pane, row.node));
}

struct row_text content_row(struct content *content, const struct pane *pane, struct pane_row row,
			    size_t hidden_levels)
{
	struct row_text text = { { .fd = -1 }, { .fd = -1 }, { .fd = -1 } };
	const struct call_node *node = &pane->tree.nodes.items[row.node];
	uint32_t name = row.gap ? NO_NAME : content_name(content, pane, row.node);
	bool is_function = name != NO_NAME;
	bool lacks_calls = is_function &&
			   content->reader->names.items[name].partial == PARTIAL_TOTAL_AND_CALLS;
	bool is_whole = !row.gap && (pane->kind == PANE_REPLAY ? !node->parent : !row.node);
	size_t level = content_level(content, pane, row.node);
	level -= MIN(level, hidden_levels);
	if (pane_is_graph(pane)) {
		graph_print_figures(content->reader, &pane->tree, row.node,
				    is_function ? GRAPH_ROW_FUNCTION
				    : is_whole	? GRAPH_ROW_PROGRAM
						: GRAPH_ROW_BLANK,
				    content->graph_fields, &text.figures);
	} else if (pane->kind == PANE_REPORT && row.node) {
		report_print_figures(&content->report_rows.items[row.node - 1],
				     content->report.fields, &text.figures);
	} else if (pane->kind == PANE_REPLAY) {
		print_duration_column(&text.figures, 2, node->total, is_function || is_whole);
		print_duration_column(&text.figures, 2, node->self, is_function);
		sink_text(&text.figures, " : ");
	}

	if (pane->kind == PANE_REPLAY)
		sink_printf(&text.branches, "%*s%s ", 2 * (int)MIN(level, MOST_BRANCH_LEVELS), "",
			    fold_marker(content, pane, row.node));
	if (pane_is_graph(pane))
		put_branches(content, pane, row, level, &text.branches.buffer);
	if (pane_is_graph(pane) && (is_function || is_whole))
		sink_printf(&text.branches, "(%" PRIu64 "%s) ", node->calls,
			    lacks_calls ? "+" : "");
	if (!row.gap)
		content_label(content, pane, row.node, &text.label);
	return text;
}

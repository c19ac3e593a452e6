/// What each key does.
#include "output/tui/tui.h"

#include "output/number.h"
#include "output/tui/screen.h"

#include <stdio.h>

#define PROGRESS_PERIOD (100 * NS_PER_MS)
#define REFRESH_PERIOD (300 * NS_PER_MS)
#define PROGRESS_WIDTH 40
#define SCROLL_STEP 8
#define TYPE_AHEAD 64

struct tui {
	struct tui_screen *screen;
	struct content content;
	struct parts *unread; ///< Read whenever no key is waiting. NULL once that is done.
	struct pane *pane, *previous;
	struct buffer query;
	char *notice; ///< In the status line until the next key.
	uint64_t next_progress;
	int typed[TYPE_AHEAD]; ///< Keys that came while the trace was being read.
	size_t typed_count;
	bool loaded, partial, quitting;
};

static const char *const help[] = {
	"Keys (press any key to go on)",
	"",
	"Up Down j k   Move; also PgUp, PgDn, Home, End",
	"Left Right    Scroll long lines",
	"Enter         Fold or unfold; in the report, as g",
	"c e           Collapse or expand the children",
	"C E           Collapse or expand all below",
	"n p           Next or previous sibling",
	"u             Up to the parent",
	"l             Down to the longest child",
	"z             Put this row in the middle",
	"s             Next sort order",
	"/             Search; then N or > for next, P or < for previous",
	"",
	"G             Call graph",
	"g             Callers and callees of this function",
	"S             Its slow calls; Enter then replays one",
	"R r           Report; with r, at this function",
	"t             Replay of each thread, with values",
	"I             About the trace",
	"Backspace     Back to the screen before",
	"h ?           This help",
	"q             Quit",
};

PRINTF(2, 3) static void notify(struct tui *tui, const char *format, ...)
{
	struct buffer text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	free(tui->notice);
	tui->notice = buffer_take_text(&text);
}

static void read_parts(struct tui *tui)
{
	if (!parts_collect_some(tui->unread, &content_collector, &tui->content))
		parts_free(TAKE(tui->unread));
}

/// Gives PRESS_NONE when there is more to show.
static int read_until_key(struct tui *tui)
{
	int key = screen_key(tui->screen, false);
	if (key != PRESS_NONE)
		return key;
	uint64_t end = now_ns() + REFRESH_PERIOD;
	do
		read_parts(tui);
	while (tui->unread && now_ns() < end &&
	       (key = screen_key(tui->screen, false)) == PRESS_NONE);
	content_refresh(&tui->content);
	return key;
}

static int next_key(struct tui *tui)
{
	if (!tui->typed_count)
		return tui->unread ? read_until_key(tui) : screen_key(tui->screen, true);
	int key = tui->typed[0];
	memmove(tui->typed, tui->typed + 1, --tui->typed_count * sizeof(key));
	return key;
}

static void draw_progress(struct tui *tui, double share)
{
	char bar[PROGRESS_WIDTH + 16];
	for (int i = 0; i < PROGRESS_WIDTH; i++)
		bar[i] = i < share * PROGRESS_WIDTH ? '#' : '.';
	snprintf(bar + PROGRESS_WIDTH, sizeof(bar) - PROGRESS_WIDTH, " %3d%%", (int)(share * 100));
	const char *lines[] = { "Reading the trace", bar,
				tui->loaded ? "q quits"
					    : "Enter shows what has been read; q quits" };
	screen_draw_box(tui->screen, lines, COUNT(lines));
}

static bool show_progress(void *context, double share)
{
	struct tui *tui = context;
	if (now_ns() < tui->next_progress)
		return true;
	tui->next_progress = now_ns() + PROGRESS_PERIOD;
	draw_progress(tui, share);
	int key = screen_key(tui->screen, false);
	if (key == 'q')
		tui->quitting = true;
	else if (key == PRESS_ENTER && !tui->loaded)
		tui->partial = true;
	else if (key != PRESS_NONE && tui->typed_count < TYPE_AHEAD)
		tui->typed[tui->typed_count++] = key;
	return !tui->quitting && (tui->loaded || !tui->partial);
}

static void draw(struct tui *tui)
{
	static const char *const titles[] = { "graph",	"function", "report",
					      "replay", "info",	    "slow" };
	struct content *content = &tui->content;
	struct pane *pane = tui->pane;
	screen_draw(tui->screen, content, pane, buffer_text(&tui->query));

	SCOPED(sink) struct sink left = { .fd = -1 };
	uint32_t name = content_name(content, pane, pane_node(pane));
	sink_printf(&left, " ptr-trace %s", titles[pane->kind]);
	if (tui->unread)
		sink_printf(&left, " (%d%% read)", (int)(parts_share(tui->unread) * 100));
	sink_printf(&left, "%s%s: ", tui->partial ? " (partly read)" : "",
		    content->reader->damage.count ? " (damaged; see I)" : "");
	if (tui->notice) {
		sink_escaped(&left, tui->notice);
	} else if (name == NO_NAME) {
		sink_escaped(&left, reader_program(content->reader));
	} else {
		sink_printf(&left, "%.2f%% in ", content_share(content, pane, pane_node(pane)));
		sink_escaped(&left, content->reader->names.items[name].label);
	}
	SCOPED(heap)
	char *right = text_format("? help %3.0f%%",
				  percent_of(pane->cursor, MAX(pane->rows.count, 1) - 1));
	screen_draw_status(tui->screen, buffer_text(&left.buffer), right);
}

static void read_calls(struct tui *tui, uint32_t node)
{
	tui->next_progress = now_ns() + PROGRESS_PERIOD;
	SCOPED(error) struct error *error = call_list_read(&tui->content.calls, tui->pane, node);
	if (error)
		notify(tui, "%s", error->message);
}

static bool is_unread(const struct tui *tui, uint32_t node)
{
	return tui->pane->kind == PANE_REPLAY && call_is_unread(&tui->content.calls, node);
}

static void unfold(struct tui *tui, uint32_t node)
{
	uint32_t child = tui->pane->tree.nodes.items[node].first_child;
	if (is_unread(tui, child))
		read_calls(tui, child);
	pane_set_folded(tui->pane, node, false);
}

static void toggle_fold(struct tui *tui, uint32_t node)
{
	if (is_unread(tui, node))
		read_calls(tui, node);
	else if (tui->pane->folded.items[node])
		unfold(tui, node);
	else
		pane_set_folded(tui->pane, node, true);
	pane_show(tui->pane, node);
}

/// Expanding reads no further than the node's own calls.
static void fold_below(struct tui *tui, uint32_t top, bool folded, bool all)
{
	struct pane *pane = tui->pane;
	unfold(tui, top);
	for (uint32_t node = top, depth = 0;
	     (node = call_tree_next(&pane->tree, top, node, !all && depth, &depth));)
		pane_set_folded(pane, node,
				folded || is_unread(tui, pane->tree.nodes.items[node].first_child));
	pane_show(pane, top);
}

/// Leaves room below the cursor, where the way goes on.
static void go_to_longest_child(struct tui *tui, uint32_t node)
{
	struct pane *pane = tui->pane;
	size_t lowest = screen_pane_height(tui->screen) * 2 / 3;
	unfold(tui, node);
	pane_show(pane, pane_longest_child(pane, node));
	pane->top = MAX(pane->top, pane->cursor - MIN(pane->cursor, lowest));
}

static void switch_to(struct tui *tui, enum pane_kind kind)
{
	if (tui->pane->kind != kind)
		tui->previous = tui->pane;
	tui->pane = &tui->content.panes[kind];
}

/// For the screens that are not brought up to date. Enter makes do with what has been read.
static void finish_reading(struct tui *tui)
{
	tui->loaded = false;
	while (tui->unread && show_progress(tui, parts_share(tui->unread)))
		read_parts(tui);
	tui->loaded = true;
	if (tui->unread)
		parts_free(TAKE(tui->unread));
	content_refresh(&tui->content);
}

static void show_function(struct tui *tui, uint32_t name)
{
	if (name == NO_NAME) {
		notify(tui, "this row is no function");
		return;
	}
	finish_reading(tui);
	content_open_function(&tui->content, name);
	switch_to(tui, PANE_FUNCTION);
}

static void show_slow(struct tui *tui, uint32_t name)
{
	tui->next_progress = now_ns() + PROGRESS_PERIOD;
	SCOPED(error)
	struct error *error = name == NO_NAME ? error_new("this row is no function")
					      : content_open_slow(&tui->content, name);
	if (error)
		notify(tui, "%s", error->message);
	else
		switch_to(tui, PANE_SLOW);
}

static void show_report(struct tui *tui, uint32_t name)
{
	switch_to(tui, PANE_REPORT);
	struct pane *pane = tui->pane;
	if (!pane->rows.count)
		content_open_report(&tui->content);
	if (name != NO_NAME)
		pane_show(pane, pane_find_name(pane, name));
}

static void show_replay(struct tui *tui)
{
	switch_to(tui, PANE_REPLAY);
	if (tui->content.calls.items.count && tui->content.calls.options == tui->content.options)
		return;
	finish_reading(tui);
	content_open_replay(&tui->content);
	if (tui->pane->rows.count == 1)
		toggle_fold(tui, pane_node(tui->pane));
}

static bool matches_query(void *context, uint32_t node)
{
	struct tui *tui = context;
	SCOPED(sink) struct sink label = { .fd = -1 };
	content_label(&tui->content, tui->pane, node, &label);
	return strcasestr(buffer_text(&label.buffer), buffer_text(&tui->query));
}

static void search(struct tui *tui, bool forward)
{
	if (tui->query.size && !pane_search(tui->pane, forward, matches_query, tui))
		notify(tui, "nothing %smatches '%s'",
		       tui->pane->kind == PANE_REPLAY ? "read so far " : "",
		       buffer_text(&tui->query));
}

static void ask_for_query(struct tui *tui)
{
	struct buffer *query = &tui->query;
	for (query->size = 0;;) {
		SCOPED(heap) char *prompt = text_format(" Search: %s_", buffer_text(query));
		screen_draw(tui->screen, &tui->content, tui->pane, buffer_text(query));
		screen_draw_status(tui->screen, prompt, "Enter finds, Esc cancels");
		int key = next_key(tui);
		if (key == PRESS_ESCAPE || key == PRESS_HANGUP)
			query->size = 0;
		if (key == PRESS_ESCAPE || key == PRESS_HANGUP || key == PRESS_ENTER)
			return;
		if (key >= ' ' && key <= UINT8_MAX)
			buffer_append(query, &(uint8_t){ (uint8_t)key }, 1);
		while (key == PRESS_ERASE && query->size &&
		       (query->bytes[--query->size] & 0xc0) == 0x80)
			continue;
	}
}

static void show_help(struct tui *tui)
{
	int key;
	do {
		draw(tui);
		screen_draw_box(tui->screen, help, COUNT(help));
		key = next_key(tui);
	} while (key == PRESS_RESIZE || key == PRESS_NONE);
}

static void turn_page(struct pane *pane, ptrdiff_t rows)
{
	pane->top = (size_t)MAX((ptrdiff_t)pane->top + rows, 0);
	pane_move(pane, rows);
}

static bool take_movement(struct tui *tui, int key)
{
	struct pane *pane = tui->pane;
	size_t height = screen_pane_height(tui->screen);
	uint32_t node = pane_node(pane);
	ptrdiff_t rows = screen_movement(tui->screen, key, pane->rows.count);
	if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN || key == ' ')
		turn_page(pane, rows);
	else if (rows)
		pane_move(pane, rows);
	else if (key == PRESS_LEFT || key == PRESS_RIGHT)
		pane->scroll = key == PRESS_RIGHT ? pane->scroll + SCROLL_STEP
						  : pane->scroll - MIN(pane->scroll, SCROLL_STEP);
	else if (key == 'z')
		pane->top = pane->cursor - MIN(pane->cursor, height / 2);
	else if (key == 'n' || key == 'p')
		pane_show(pane, pane_sibling(pane, node, key == 'n'));
	else if (key == 'u')
		pane_show(pane, pane_parent(pane, node));
	else
		return false;
	return true;
}

static bool take_screen_change(struct tui *tui, int key)
{
	uint32_t name = content_name(&tui->content, tui->pane, pane_node(tui->pane));
	if (key == 'G') {
		switch_to(tui, PANE_GRAPH);
	} else if (key == 'g' || (key == PRESS_ENTER && tui->pane->kind == PANE_REPORT)) {
		show_function(tui, name);
	} else if (key == 'S') {
		show_slow(tui, name);
	} else if (key == PRESS_ENTER && tui->pane->kind == PANE_SLOW) {
		if (content_open_slow_call(&tui->content, pane_node(tui->pane)))
			switch_to(tui, PANE_REPLAY);
	} else if (key == 'R' || key == 'r') {
		show_report(tui, key == 'r' ? name : NO_NAME);
	} else if (key == 't') {
		show_replay(tui);
	} else if (key == 'I') {
		switch_to(tui, PANE_INFO);
		if (!tui->pane->rows.count)
			content_open_info(&tui->content);
	} else if (key == PRESS_ERASE) {
		switch_to(tui, tui->previous->kind);
	} else {
		return false;
	}
	return true;
}

static void take_key(struct tui *tui, int key)
{
	if (take_movement(tui, key) || take_screen_change(tui, key))
		return;
	uint32_t node = pane_node(tui->pane);
	const char *order;
	switch (key) {
	case PRESS_ENTER:
		toggle_fold(tui, node);
		break;
	case 'c':
	case 'C':
	case 'e':
	case 'E':
		fold_below(tui, node, key == 'c' || key == 'C', key == 'C' || key == 'E');
		break;
	case 'l':
		go_to_longest_child(tui, node);
		break;
	case 's':
		if ((order = content_sort(&tui->content, tui->pane)))
			notify(tui, "sorted by %s", order);
		break;
	case '/':
		ask_for_query(tui);
		search(tui, true);
		break;
	case 'N':
	case '>':
	case 'P':
	case '<':
		search(tui, key == 'N' || key == '>');
		break;
	case PRESS_ESCAPE:
		tui->query.size = 0;
		break;
	case 'h':
	case '?':
		show_help(tui);
		break;
	default:
		tui->quitting = key == 'q' || key == PRESS_HANGUP;
	}
}

static void read_first_screen(struct tui *tui, struct walker *walker)
{
	if (content_can_be_read_in_parts(&tui->content))
		tui->unread = parts_new(walker, (struct parts_options){ 0 });
	if (!tui->unread) {
		walker_on_progress(walker, show_progress, tui);
		content_collector.collect(&tui->content, walker);
		walker_on_progress(walker, NULL, NULL);
	}
	for (uint64_t end = now_ns() + REFRESH_PERIOD; tui->unread && now_ns() < end;)
		read_parts(tui);
	content_refresh(&tui->content);
}

struct error *tui_run(struct reader *reader, struct walker *walker,
		      const struct walk_options *options, const struct tui_options *screens)
{
	SCOPED(tui_screen) struct tui_screen *screen = NULL;
	TRY(screen_open(&screen));
	struct tui tui = { .screen = screen, .next_progress = now_ns() + PROGRESS_PERIOD };
	struct call_list calls = {
		.reader = reader, .options = options, .progress = show_progress, .context = &tui
	};
	draw_progress(&tui, 0);
	content_init(&tui.content, calls, screens, screen_has_unicode(screen));
	read_first_screen(&tui, walker);
	tui.loaded = true;
	tui.pane = tui.previous = &tui.content.panes[PANE_GRAPH];
	if (screens->starts_in_report)
		show_report(&tui, NO_NAME);
	while (!tui.quitting) {
		draw(&tui);
		int key = next_key(&tui);
		if (key == PRESS_NONE)
			continue;
		free(TAKE(tui.notice));
		take_key(&tui, key);
	}
	if (tui.unread)
		parts_free(tui.unread);
	free(tui.notice);
	buffer_deinit(&tui.query);
	content_deinit(&tui.content);
	return NULL;
}

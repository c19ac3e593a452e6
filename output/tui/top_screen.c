#include "output/tui/top_screen.h"

#include "base/escape.h"
#include "output/tui/screen.h"

static const char *const help[] = {
	"Up Down j k PgUp PgDn Home End   Move",
	"Enter       Open a function: its callers, callees and slow calls",
	"Backspace   Go back",
	"s           Next sort order",
	"w           Save the latest calls as a trace",
	"q           Detach and quit",
};

struct top_screen {
	struct tui_screen *screen;
	struct tally *tally;
	struct top_page page;
	enum top_order order;
	size_t cursor, first;
	uint32_t chosen;      ///< The cursor stays with it, unless it is NOTHING_OPEN.
	VEC(uint32_t) opened; ///< The way back.
	char *notice;
	uint64_t notice_until; ///< It then gives way to the summary, unless a key has ended it.
	bool shows_help;
};

static void draw(struct top_screen *top)
{
	size_t height = screen_pane_height(top->screen), count = top->page.lines.count;
	top->cursor = MIN(top->cursor, MAX(count, 1) - 1);
	top->first =
		MIN(MAX(top->first, top->cursor + 1 - MIN(top->cursor + 1, height)), top->cursor);
	screen_begin_lines(top->screen, top->page.header);
	for (size_t i = top->first; i < MIN(top->first + height, count); i++)
		screen_draw_line(top->screen, i - top->first, top->page.lines.items[i].text,
				 top->page.lines.items[i].share, i == top->cursor);
	SCOPED(heap)
	char *summary = top->tally->periods ? top_page_summary(top->tally) : text_copy("measuring");
	SCOPED(heap)
	char *status = text_format(" ptr-trace top: %s", top->notice ? top->notice : summary);
	screen_draw_status(top->screen, status, "? help");
	if (top->shows_help)
		screen_draw_box(top->screen, help, COUNT(help));
}

void top_screen_update(struct top_screen *top)
{
	if (now_ns() > top->notice_until)
		free(TAKE(top->notice));
	top_page_deinit(&top->page);
	top->page = top_page_make(top->tally, top->order);
	for (size_t i = top->page.lines.count; top->chosen != NOTHING_OPEN && i--;) {
		if (top->page.lines.items[i].name == top->chosen)
			top->cursor = i;
	}
	draw(top);
}

struct top_screen *top_screen_open(struct tally *tally)
{
	struct tui_screen *screen;
	SCOPED(error) struct error *error = screen_open(&screen);
	if (error)
		return NULL;
	struct top_screen *top = NEW(struct top_screen);
	*top = (struct top_screen){ screen, tally, .chosen = NOTHING_OPEN };
	top_screen_update(top);
	return top;
}

void top_screen_close(struct top_screen *top)
{
	screen_close(top->screen);
	top_page_deinit(&top->page);
	VEC_FREE(&top->opened);
	free(top->notice);
	free(top);
}

void top_screen_notify(struct top_screen *top, const char *text)
{
	enum { SECONDS = 5 };
	free(top->notice);
	top->notice = escape_copy(text);
	top->notice_until = now_ns() + SECONDS * NS_PER_S;
	draw(top);
}

static uint32_t name_at_cursor(const struct top_screen *top)
{
	return top->cursor < top->page.lines.count ? top->page.lines.items[top->cursor].name
						   : NOTHING_OPEN;
}

static void open_function(struct top_screen *top, uint32_t name, uint32_t chosen)
{
	tally_open(top->tally, name);
	top->cursor = top->first = 0;
	top->chosen = chosen;
	top_screen_update(top);
}

static enum top_wish take_key(struct top_screen *top, int key)
{
	uint32_t current = top->tally->opened.study.name, name = name_at_cursor(top);
	ptrdiff_t rows = screen_movement(top->screen, key, top->page.lines.count);
	bool showed_help = TAKE(top->shows_help);
	free(TAKE(top->notice));
	if (key == PRESS_HANGUP || (key == 'q' && !showed_help))
		return TOP_QUITS;
	if (key == 'w')
		return TOP_SAVES;
	if (key == PRESS_ENTER && name != NOTHING_OPEN && name != current) {
		VEC_PUSH(&top->opened, current);
		open_function(top, name, NOTHING_OPEN);
		return TOP_OPENS;
	}
	if ((key == PRESS_ERASE || key == PRESS_ESCAPE) && top->opened.count && !showed_help) {
		open_function(top, top->opened.items[--top->opened.count], current);
		return TOP_OPENS;
	}
	if (rows) {
		top->cursor = (size_t)MAX(
			MIN((ptrdiff_t)top->cursor + rows, (ptrdiff_t)top->page.lines.count - 1),
			0);
		top->chosen = top->cursor ? name_at_cursor(top) : NOTHING_OPEN;
	}
	top->order = (top->order + (key == 's')) % TOP_ORDERS;
	top->shows_help = key == '?' && !showed_help;
	if (key == 's')
		top_screen_update(top);
	draw(top);
	return TOP_GOES_ON;
}

enum top_wish top_screen_take_keys(struct top_screen *top)
{
	enum top_wish wish = TOP_GOES_ON;
	for (int key; !wish && (key = screen_key(top->screen, false)) != PRESS_NONE;)
		wish = take_key(top, key);
	return wish;
}

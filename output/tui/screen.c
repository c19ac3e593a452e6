#include "output/tui/screen.h"

#include "base/escape.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <unistd.h>
#include <wchar.h>

#define ESCAPE_DELAY_MS 50
#define FIGURES_WIDTH 27

enum { PAIR_BAR = 1, PAIR_HOT, PAIR_WARM, PAIR_BRANCH, PAIR_FOUND };

/// Shares of the whole time, in percent, from which a row's figures are coloured.
#define HOT_SHARE 10
#define WARM_SHARE 1

struct tui_screen {
	SCREEN *terminal;
	bool unicode, color;
};

struct error *screen_open(struct tui_screen **out)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return error_new("tui needs a terminal; for a file or a pipe, use graph or report");
	setlocale(LC_CTYPE, "");
	SCREEN *terminal = newterm(NULL, stdout, stdin);
	if (!terminal)
		return error_new(
			"cannot drive this terminal; check that TERM is set to a type that is installed");
	struct tui_screen *screen = NEW(struct tui_screen);
	const char *no_color = getenv("NO_COLOR");
	screen->terminal = terminal;
	screen->unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
	screen->color = has_colors() && !(no_color && *no_color) && start_color() == OK &&
			use_default_colors() == OK;
	if (screen->color) {
		init_pair(PAIR_BAR, COLOR_WHITE, COLOR_BLUE);
		init_pair(PAIR_HOT, COLOR_RED, -1);
		init_pair(PAIR_WARM, COLOR_GREEN, -1);
		init_pair(PAIR_BRANCH, COLOR_CYAN, -1);
		init_pair(PAIR_FOUND, COLOR_YELLOW, -1);
	}
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	*out = screen;
	return NULL;
}

void screen_close(struct tui_screen *screen)
{
	endwin();
	delscreen(screen->terminal);
	free(screen);
}

bool screen_has_unicode(const struct tui_screen *screen)
{
	return screen->unicode;
}

size_t screen_pane_height(const struct tui_screen *screen)
{
	return (size_t)MAX(LINES - 2, 1);
}

int screen_key(struct tui_screen *screen, bool wait)
{
	static const int keys[][2] = {
		{ KEY_UP, PRESS_UP },	      { KEY_DOWN, PRESS_DOWN },
		{ KEY_LEFT, PRESS_LEFT },     { KEY_RIGHT, PRESS_RIGHT },
		{ KEY_PPAGE, PRESS_PAGE_UP }, { KEY_NPAGE, PRESS_PAGE_DOWN },
		{ KEY_HOME, PRESS_HOME },     { KEY_END, PRESS_END },
		{ KEY_ENTER, PRESS_ENTER },   { '\n', PRESS_ENTER },
		{ '\r', PRESS_ENTER },	      { KEY_BACKSPACE, PRESS_ERASE },
		{ '\b', PRESS_ERASE },	      { 0x7f, PRESS_ERASE },
		{ 0x1b, PRESS_ESCAPE },	      { KEY_RESIZE, PRESS_RESIZE },
	};
	nodelay(stdscr, !wait);
	errno = 0;
	int key = getch();
	if (key == ERR)
		return wait && errno != EINTR ? PRESS_HANGUP : PRESS_NONE;
	for (size_t i = 0; i < COUNT(keys); i++)
		if (keys[i][0] == key)
			return keys[i][1];
	return key <= UINT8_MAX ? key : PRESS_NONE;
}

ptrdiff_t screen_movement(const struct tui_screen *screen, int key, size_t count)
{
	ptrdiff_t page = (ptrdiff_t)screen_pane_height(screen);
	return key == PRESS_UP || key == 'k'	      ? -1
	       : key == PRESS_DOWN || key == 'j'      ? 1
	       : key == PRESS_PAGE_UP		      ? -page
	       : key == PRESS_PAGE_DOWN || key == ' ' ? page
	       : key == PRESS_HOME		      ? -(ptrdiff_t)count
	       : key == PRESS_END		      ? (ptrdiff_t)count
						      : 0;
}

static attr_t paint(const struct tui_screen *screen, int pair, attr_t plain)
{
	return screen->color ? COLOR_PAIR(pair) : plain;
}

/// Draws as much of `text` as fits before column `end`, after leaving out `*skip` columns.
static void put_text(const struct tui_screen *screen, const char *text, attr_t attributes, int end,
		     size_t *skip)
{
	attrset(attributes);
	for (int column = getcurx(stdscr); *text;) {
		uint32_t character;
		size_t length = utf8_decode(text, &character);
		int width = length && (screen->unicode || character < 0x80)
				    ? wcwidth((wchar_t)character)
				    : -1;
		bool drawable = width >= 0;
		width = drawable ? width : 1;
		if (skip && *skip)
			*skip -= MIN(*skip, (size_t)width);
		else if ((column += width) > end)
			return;
		else
			addnstr(drawable ? text : "?", drawable ? (int)length : 1);
		text += MAX(length, 1);
	}
}

static void start_row(int row, attr_t attributes)
{
	attrset(attributes);
	mvhline(row, 0, ' ' | attributes, COLS);
	move(row, 0);
}

static attr_t paint_share(const struct tui_screen *screen, double share)
{
	return share < WARM_SHARE
		       ? A_NORMAL
		       : paint(screen, share < HOT_SHARE ? PAIR_WARM : PAIR_HOT, A_NORMAL);
}

void screen_begin_lines(struct tui_screen *screen, const char *header)
{
	attr_t bar = paint(screen, PAIR_BAR, A_REVERSE) | A_BOLD;
	attrset(A_NORMAL);
	erase();
	start_row(0, bar);
	put_text(screen, header, bar, COLS - 1, NULL);
}

void screen_draw_line(struct tui_screen *screen, size_t row, const char *text, double share,
		      bool is_at_cursor)
{
	start_row((int)row + 1, is_at_cursor ? A_REVERSE : A_NORMAL);
	put_text(screen, text, is_at_cursor ? A_REVERSE : paint_share(screen, share), COLS - 1,
		 NULL);
}

/// Deep rows would run off the screen, so the outer levels that they share are left out.
static size_t choose_hidden_levels(const struct content *content, const struct pane *pane,
				   size_t end)
{
	size_t fitting = (size_t)MAX(COLS - FIGURES_WIDTH, 0) / 2 / LEVEL_WIDTH, least = SIZE_MAX,
	       most = 0;
	for (size_t row = pane->top; row < end; row++) {
		size_t level = content_level(content, pane, pane->rows.items[row].node);
		least = MIN(least, level);
		most = MAX(most, level);
	}
	size_t at_cursor = content_level(content, pane, pane_node(pane));
	return MAX(MIN(least, most - MIN(most, fitting)),
		   at_cursor - MIN(at_cursor, 3 * fitting / 2));
}

static void draw_row(const struct tui_screen *screen, struct content *content,
		     const struct pane *pane, size_t index, size_t hidden_levels, const char *found)
{
	struct pane_row row = pane->rows.items[index];
	SCOPED(row_text) struct row_text text = content_row(content, pane, row, hidden_levels);
	attr_t figures = paint_share(screen, row.gap ? 0 : content_share(content, pane, row.node));
	attr_t branches = paint(screen, PAIR_BRANCH, A_NORMAL), label = A_NORMAL;
	if (*found && strcasestr(buffer_text(&text.label.buffer), found))
		label = paint(screen, PAIR_FOUND, A_UNDERLINE) | A_BOLD;
	if (index == pane->cursor)
		figures = branches = label = A_REVERSE;

	size_t skip = pane->scroll;
	start_row((int)(index - pane->top) + 1, index == pane->cursor ? A_REVERSE : A_NORMAL);
	// The last column stays empty, so that no terminal wraps.
	put_text(screen, buffer_text(&text.figures.buffer), figures, COLS - 1, NULL);
	put_text(screen, buffer_text(&text.branches.buffer), branches, COLS - 1, &skip);
	put_text(screen, buffer_text(&text.label.buffer), label, COLS - 1, &skip);
}

void screen_draw(struct tui_screen *screen, struct content *content, struct pane *pane,
		 const char *found)
{
	size_t height = screen_pane_height(screen);
	pane_scroll_to_cursor(pane, height);
	SCOPED(sink) struct sink header = { .fd = -1 };
	content_header(content, pane, &header);
	screen_begin_lines(screen, buffer_text(&header.buffer));

	size_t end = MIN(pane->top + height, pane->rows.count);
	size_t hidden_levels = pane->rows.count ? choose_hidden_levels(content, pane, end) : 0;
	for (size_t index = pane->top; index < end; index++)
		draw_row(screen, content, pane, index, hidden_levels, found);
}

void screen_draw_status(struct tui_screen *screen, const char *left, const char *right)
{
	attr_t bar = paint(screen, PAIR_BAR, A_REVERSE) | A_BOLD;
	int right_start = MAX(COLS - 1 - (int)strlen(right), 0);
	start_row(LINES - 1, bar);
	put_text(screen, left, bar, right_start - 1, NULL);
	move(LINES - 1, right_start);
	put_text(screen, right, bar, COLS - 1, NULL);
	refresh();
}

void screen_draw_box(struct tui_screen *screen, const char *const *lines, size_t count)
{
	int width = 0, height = (int)count + 2;
	for (size_t i = 0; i < count; i++)
		width = MAX(width, (int)strlen(lines[i]) + 4);
	int top = MAX((LINES - height) / 2, 0), left = MAX((COLS - width) / 2, 0);
	attr_t attributes = paint(screen, PAIR_BAR, A_REVERSE);
	for (int row = 0; row < height && top + row < LINES; row++) {
		attrset(attributes);
		mvhline(top + row, left, ' ' | attributes, width);
		if (row && row < height - 1 && move(top + row, left + 2) == OK)
			put_text(screen, lines[row - 1], attributes, COLS - 1, NULL);
	}
	refresh();
}

/// The terminal: the only part of the tui that uses ncurses.
#pragma once

#include "output/tui/content.h"

/// Keys other than plain characters.
enum screen_key {
	PRESS_NONE = -1,
	PRESS_UP = 0x200,
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_ENTER,
	PRESS_ERASE,
	PRESS_ESCAPE,
	PRESS_RESIZE,
	PRESS_HANGUP, ///< The terminal is gone.
};

struct tui_screen;

MUST_USE struct error *screen_open(struct tui_screen **out);
void screen_close(struct tui_screen *screen);
DEFINE_SCOPED(tui_screen, screen_close)

bool screen_has_unicode(const struct tui_screen *screen);

/// How many rows of a pane fit. At least 1.
size_t screen_pane_height(const struct tui_screen *screen);

/// A character or an enum screen_key. Without `wait`, PRESS_NONE if there is none.
int screen_key(struct tui_screen *screen, bool wait);

/// Scrolls the pane to its cursor. Labels that contain `found` stand out, unless it is empty.
void screen_draw(struct tui_screen *screen, struct content *content, struct pane *pane,
		 const char *found);

/// By how many rows the key moves a cursor among `count`, or 0.
ptrdiff_t screen_movement(const struct tui_screen *screen, int key, size_t count);

/// For a screen of plain lines. One that has a `share` of the time, in percent, is coloured by it.
void screen_begin_lines(struct tui_screen *screen, const char *header);
void screen_draw_line(struct tui_screen *screen, size_t row, const char *text, double share,
		      bool is_at_cursor);

/// These draw over what is there, and show the result.
void screen_draw_status(struct tui_screen *screen, const char *left, const char *right);
void screen_draw_box(struct tui_screen *screen, const char *const *lines, size_t count);

/// `top` on a terminal.
#pragma once

#include "output/top/page.h"

struct top_screen;

/// NULL if there is no terminal that can be driven, or no tui in this build.
struct top_screen *top_screen_open(struct tally *tally);
void top_screen_close(struct top_screen *top);
DEFINE_SCOPED(top_screen, top_screen_close)

enum top_wish { TOP_GOES_ON, TOP_OPENS, TOP_SAVES, TOP_QUITS };

/// Takes the keys that have been pressed, up to the first that the caller must act on. With
/// TOP_OPENS, the tally has another function open, or none.
enum top_wish top_screen_take_keys(struct top_screen *top);

/// For the end of a period.
void top_screen_update(struct top_screen *top);

/// Shows `text` in the status line until the next key.
void top_screen_notify(struct top_screen *top, const char *text);

/// Replaces tui.c and output/tui/ in a build without ncurses. `top` then prints its tables.
#include "cli/commands.h"
#include "cli/message.h"
#include "output/tui/top_screen.h"

int run_tui(struct invocation *invocation)
{
	return message_fail(error_new("this build has no tui; open the trace with one that has "
				      "ncurses, or use graph or report"),
			    STATUS_FAILED);
}

struct top_screen *top_screen_open(struct tally *tally)
{
	return NULL;
}

void top_screen_close(struct top_screen *top)
{
}

enum top_wish top_screen_take_keys(struct top_screen *top)
{
	return TOP_QUITS;
}

void top_screen_update(struct top_screen *top)
{
}

void top_screen_notify(struct top_screen *top, const char *text)
{
}

/// Replaces tui.c in a build without ncurses.
#include "cli/commands.h"
#include "cli/message.h"

int run_tui(struct invocation *invocation)
{
	return message_fail(error_new("this build has no tui; open the trace with one that has "
				      "ncurses, or use graph or report"),
			    STATUS_FAILED);
}

#include "output/tui/tui.h"

#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/standard_streams.h"
#include "cli/viewing.h"

#include <fcntl.h>
#include <unistd.h>

/// For when the standard input has brought the trace.
static void take_keys_from_terminal(void)
{
	SCOPED(fd) int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
	if (terminal >= 0)
		dup2(terminal, STDIN_FILENO);
}

static struct error *tui(const char *path, const struct view_options *view)
{
	SCOPED(input) struct input *input = NULL;
	TRY(input_open(path, &view->naming, INPUT_QUIET, &input));
	if (names_standard_stream(path))
		take_keys_from_terminal();
	SCOPED(walker) struct walker *walker = NULL;
	TRY(walker_new(input->reader, &view->walk, TOTALS_WALK, &walker));
	TRY(tui_run(input->reader, walker, &view->walk, &view->replay.style));

	// Only now, since the tui would have drawn over them.
	viewing_warn(input->reader, walker, view);
	viewing_warn_of_losses(input->reader, walker);
	if (input->reader->damage.count)
		message_say("%s: %s", input->reader->path, input->reader->damage.items[0].message);
	return NULL;
}

int run_tui(struct invocation *invocation)
{
	const char *path = DEFAULT_TRACE_PATH;
	struct view_options view = { 0 };
	const struct group_use groups[] = {
		{ &trace_file_group, &path },
		{ &value_style_group, &view.replay.style },
		{ &source_group, &view.replay.style.srcline },
		{ &filter_group, &view.walk },
		{ &choice_group, &view.walk },
		{ &range_group, &view.walk },
		{ &naming_group, &view.naming },
		{ 0 },
	};
	const struct syntax syntax = {
		.summary = "Browse a trace in the terminal. The key ? lists the other keys.",
		.groups = groups
	};
	int status;
	if (!parse_view_command(invocation, &syntax, &view, &status))
		return status;
	return message_fail(tui(path, &view), STATUS_FAILED);
}

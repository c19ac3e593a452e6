#include "output/tui/tui.h"

#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/viewing.h"

static struct error *tui(const char *path, const struct view_options *view)
{
	SCOPED(input) struct input *input = NULL;
	TRY(input_open(path, &view->naming, INPUT_QUIET, &input));
	SCOPED(walker) struct walker *walker = NULL;
	TRY(walker_new(input->reader, &view->walk, TOTALS_WALK, &walker));
	TRY(tui_run(input->reader, walker, &view->walk, &view->replay.style));

	// Only now, since the tui would have drawn over them.
	viewing_warn(input->reader, walker, view);
	viewing_warn_of_losses(input->reader, walker);
	if (input->reader->damage.count)
		message_say("%s: %s", path, input->reader->damage.items[0].message);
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

#include "output/tui/tui.h"

#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/option_values.h"
#include "cli/report_columns.h"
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

struct tui_command {
	struct tui_options screens;
	struct report_columns columns;
};

static struct error *take_fields(struct invocation *invocation, void *target, int key,
				 const char *value)
{
	list_append(invocation, &((struct tui_command *)target)->columns.fields, value);
	return NULL;
}

static const struct argp_option screen_options[] = {
	{ "report", SETS(tui_command, screens.starts_in_report), NULL, 0,
	  "Start in the report, not in the graph", 0 },
	{ "output-fields", 'f', "[+]FIELDS", 0,
	  "The graph's columns, as for graph; with --report, as for report", 0 },
	{ 0 },
};

static const struct option_group screen_group = { "Screens:", screen_options, take_fields };

static struct error *resolve_columns(struct invocation *invocation, struct tui_command *command)
{
	struct tui_options *screens = &command->screens;
	screens->graph_fields = DEFAULT_TUI_GRAPH_FIELDS;
	report_columns_forget_replay_fields(invocation, &command->columns,
					    screens->starts_in_report ? report_field_names
								      : graph_field_names);
	if (!screens->starts_in_report)
		TRY(parse_field_lists("-f", TAKE(command->columns.fields), graph_field_names,
				      &screens->graph_fields));
	return report_columns_resolve(&command->columns, &screens->report);
}

static struct error *tui(const char *path, const struct view_options *view,
			 const struct tui_options *screens)
{
	SCOPED(input) struct input *input = NULL;
	TRY(input_open(path, &view->naming, INPUT_QUIET, &input));
	if (names_standard_input(path))
		take_keys_from_terminal();
	SCOPED(walker) struct walker *walker = NULL;
	TRY(walker_new(input->reader, &view->walk, TOTALS_WALK, &walker));
	TRY(tui_run(input->reader, walker, &view->walk, screens));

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
	struct tui_command command = { 0 };
	const struct group_use groups[] = {
		{ &trace_file_group, &path },
		{ &screen_group, &command },
		{ &report_order_group, &command.columns },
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
	command.screens.style = view.replay.style;
	struct error *error = resolve_columns(invocation, &command);
	return error ? message_fail(error, STATUS_USAGE)
		     : message_fail(tui(path, &view, &command.screens), STATUS_FAILED);
}

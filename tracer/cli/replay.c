#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/option_values.h"
#include "cli/standard_streams.h"
#include "cli/viewing.h"
#include "output/diff/diff.h"

#define DEFAULT_DIFFERENCES 50

/// As diff(1) has them.
enum { STATUS_DIFFERENT = 1, STATUS_NOT_COMPARED = 2 };

struct replay_command {
	const char *path, *other_path;
	uint64_t differences;
	bool follow;
	struct view_options view;
};

static const struct argp_option follow_options[] = {
	{ "follow", KEY_SETS, NULL, 0, "Keep reading a trace that is still being recorded", 0 },
	{ 0 },
};

static const struct option_group follow_group = { "Live traces:", follow_options, NULL };

static struct error *take_count(struct invocation *invocation, void *target, int key,
				const char *value)
{
	return parse_number("-n", value, 1, INT64_MAX,
			    &((struct replay_command *)target)->differences);
}

static const struct argp_option diff_options[] = {
	{ "diff", KEEPS(replay_command, other_path), "OTHER", 0,
	  "Show where that trace's calls part from this one's; the status is 1 if they do", 0 },
	{ "count", 'n', "COUNT", 0, "Stop after this many differences (default: 50)", 0 },
	{ 0 },
};

static const struct option_group diff_group = { "Comparing:", diff_options, take_count };

static struct error *compare(const struct replay_command *command, bool *differ)
{
	struct view_options view = command->view;
	view.walk.no_event = true;
	SCOPED(viewing) struct viewing base = { 0 }, other = { 0 };
	TRY(viewing_open(&base, -1, command->path, &view, DIFF_WALK));
	TRY(viewing_open(&other, -1, command->other_path, &view, DIFF_WALK));
	const struct diff_trace traces[] = { { base.reader, base.walker },
					     { other.reader, other.walker } };
	SCOPED(destination) struct destination *destination = NULL;
	TRY(destination_open(&view.output, &destination));
	for (size_t i = 0; i < COUNT(traces); i++) {
		if (!view.replay.style.no_args)
			destination_protect_values(destination, traces[i].reader);
		if (traces[i].reader->has_partial)
			message_say(
				"%s lacks the calls of muted or counted functions, which shows as differences",
				traces[i].reader->path);
	}
	*differ = diff_print(traces, &view.replay.style,
			     command->differences ? command->differences : DEFAULT_DIFFERENCES,
			     destination_begin(destination, true));
	return destination_close(TAKE(destination));
}

static struct error *follow_stream(const struct replay_command *command)
{
	SCOPED(destination) struct destination *destination = NULL;
	TRY(destination_open(&command->view.output, &destination));
	struct arrival *arrival;
	int fd;
	TRY(arrival_open(command->path, &arrival, &fd));
	SCOPED(error)
	struct error *error =
		view_stream(fd, command->path, &command->view,
			    &(struct stream_options){ arrival_has_ended, arrival,
						      .punch_holes = true, .reads_to_end = true },
			    destination);
	bool is_trace_missing = !error && arrival_has_ended(arrival) && !view_has_header(fd);
	TRY(arrival_close(arrival));
	if (is_trace_missing)
		return error_new("%s has ended before a trace began", input_name(command->path));
	return error ? TAKE(error) : destination_close(TAKE(destination));
}

static struct error *replay(const struct replay_command *command)
{
	if (command->follow && names_stream(command->path))
		return follow_stream(command);
	SCOPED(fd) int fd = -1;
	TRY(input_open_file(command->path, &fd));
	SCOPED(destination) struct destination *destination = NULL;
	TRY(destination_open(&command->view.output, &destination));
	if (command->follow)
		TRY(view_stream(fd, command->path, &command->view, &(struct stream_options){ 0 },
				destination));
	else
		TRY(view_show(fd, command->path, &command->view, destination));
	return destination_close(TAKE(destination));
}

int run_replay(struct invocation *invocation)
{
	struct replay_command command = { DEFAULT_TRACE_PATH,
					  .view.replay.style.fields = DEFAULT_LINE_FIELDS };
	struct view_options *view = &command.view;
	const struct group_use groups[] = {
		{ &trace_file_group, &command.path },
		{ &replay_group, &view->replay },
		{ &line_fields_group, &view->replay.style.fields },
		{ &value_style_group, &view->replay.style },
		{ &source_group, &view->replay.style.srcline },
		{ &follow_group, &command.follow },
		{ &diff_group, &command },
		VIEW_GROUPS(view),
		{ 0 },
	};
	int status;
	if (!parse_view_command(invocation,
				&(struct syntax){ .summary = "Print a trace's calls in time order.",
						  .groups = groups },
				view, &status))
		return status;
	if (command.other_path ? command.follow : command.differences)
		return message_fail(error_new(command.other_path
						      ? "--diff does not go with --follow"
						      : "-n goes only with --diff"),
				    STATUS_USAGE);
	if (command.other_path && view->replay.flat)
		return message_fail(error_new("--diff does not go with --flat"), STATUS_USAGE);
	if (!command.other_path)
		return message_fail(replay(&command), STATUS_FAILED);
	bool differ = false;
	status = message_fail(compare(&command, &differ), STATUS_NOT_COMPARED);
	return status || !differ ? status : STATUS_DIFFERENT;
}

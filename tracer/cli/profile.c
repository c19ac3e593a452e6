#include "output/profile/profile.h"

#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/viewing.h"
#include "output/page/page.h"

struct profile_command {
	const char *path, *other_path;
	const char *command_line;
	bool html;
	struct view_options view;
};

static const struct argp_option profile_options[] = {
	{ "html", SETS(profile_command, html), NULL, 0,
	  "One web page, with slow calls, a flame graph and a timeline too", 0 },
	{ "diff", KEEPS(profile_command, other_path), "OTHER", 0,
	  "That trace minus this one, so that slower is plus", 0 },
	{ 0 },
};

static const struct option_group profile_group = { "Profile:", profile_options, NULL };

static void print_tables(struct viewing *base, struct viewing *other, bool on_cpu,
			 struct destination *destination)
{
	SCOPED(summary) struct summary base_summary = { 0 }, other_summary = { 0 };
	viewing_summarize(base, other->reader ? 0 : PROFILE_DETAIL, &base_summary);
	if (other->reader) {
		viewing_summarize(other, 0, &other_summary);
		profile_print_diff(&base_summary, &other_summary,
				   destination_begin(destination, true));
		return;
	}
	SCOPED(profile) struct profile profile;
	profile_init(&profile, &base_summary, on_cpu);
	profile_print(&profile, destination_begin(destination, true));
}

static struct error *print_page(const struct profile_command *command, struct viewing *viewing,
				struct destination *destination)
{
	const struct line_style *style = &command->view.replay.style;
	viewing_guard_secrets(viewing, &command->view, destination);
	const char *path = strcmp(command->path, "-") ? command->path : "FILE";
	const struct page_options options = { &command->view.walk, path, command->command_line,
					      style->no_args, style->arg_names };
	return page_print(viewing->reader, viewing->walker, &options,
			  destination_begin(destination, false));
}

static struct error *profile(struct profile_command *command)
{
	SCOPED(viewing) struct viewing base = { 0 }, other = { 0 };
	TRY(viewing_open(&base, -1, command->path, &command->view, TOTALS_WALK));
	if (command->other_path)
		TRY(viewing_open(&other, -1, command->other_path, &command->view, TOTALS_WALK));
	SCOPED(destination) struct destination *destination = NULL;
	TRY(destination_open(&command->view.output, &destination));
	command->view.walk.on_cpu &= viewing_has_waits(base.reader);
	if (command->html)
		TRY(print_page(command, &base, destination));
	else
		print_tables(&base, &other, command->view.walk.on_cpu, destination);
	return destination_close(TAKE(destination));
}

int run_profile(struct invocation *invocation)
{
	struct profile_command command = { .path = DEFAULT_TRACE_PATH,
					   .command_line = invocation->command_line };
	const struct group_use groups[] = {
		{ &trace_file_group, &command.path },
		{ &profile_group, &command },
		{ &value_style_group, &command.view.replay.style },
		VIEW_GROUPS(&command.view),
		{ 0 },
	};
	const struct syntax syntax = {
		.summary =
			"Print exclusive, inclusive, thread, class/method and method/class profiles.",
		.groups = groups
	};
	int status;
	if (!parse_view_command(invocation, &syntax, &command.view, &status))
		return status;
	if (command.html && command.other_path)
		return message_fail(error_new("--html does not go with --diff"), STATUS_USAGE);
	return message_fail(profile(&command), STATUS_FAILED);
}

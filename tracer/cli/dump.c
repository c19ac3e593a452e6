#include "output/dump/dump.h"

#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/option_values.h"
#include "cli/viewing.h"
#include "output/raw_lines.h"

/// Each format's key is KEY_FIRST_FORMAT plus its place in dump_formats.
enum { KEY_FORMAT = FIRST_LONG_KEY, KEY_SAMPLE_TIME, KEY_FIRST_FORMAT };

struct dump_command {
	const char *path;
	const struct dump_format *format;
	uint64_t sample_time;
	bool shows_inlined;
	struct view_options view;
};

static struct error *dump_plainly(const struct dump_job *job)
{
	const struct line_style style = { .no_args = job->options.no_args,
					  .arg_names = job->options.arg_names };
	raw_print_dump(job->reader, job->walker, &style, job->sink);
	return NULL;
}

/// For when none is named.
static const struct dump_format plain_format = {
	.name = "normal", .walk_mode = WALK_BY_THREAD, .has_values = true, .run = dump_plainly
};

static struct error *take_dump(struct invocation *invocation, void *target, int key,
			       const char *value)
{
	struct dump_command *command = target;
	if (key == KEY_SAMPLE_TIME) {
		TRY(parse_time("--sample-time", value, 1, &command->sample_time));
		return command->sample_time ? NULL : error_new("--sample-time must be more than 0");
	}
	unsigned index = (unsigned)(key - KEY_FIRST_FORMAT);
	if (key == KEY_FORMAT) {
		const char *names[DUMP_FORMAT_COUNT + 2] = { plain_format.name };
		for (size_t i = 0; i < DUMP_FORMAT_COUNT; i++)
			names[i + 1] = dump_formats[i].name;
		TRY(parse_format(value, names, &index));
		if (!index--)
			return NULL;
	}
	if (command->format && command->format != &dump_formats[index])
		return error_new("dump writes one format at a time, not both --%s and --%s",
				 command->format->name, dump_formats[index].name);
	command->format = &dump_formats[index];
	return NULL;
}

static struct error *dump(const struct dump_command *command)
{
	const struct view_options *view = &command->view;
	SCOPED(viewing) struct viewing viewing = { 0 };
	TRY(viewing_open(&viewing, -1, command->path, view,
			 command->format->walk_mode | (command->shows_inlined ? WALK_PLACES : 0)));
	const struct place_finder finder = input_place_finder(viewing.input);
	SCOPED(destination) struct destination *destination = NULL;
	TRY(destination_open(&view->output, &destination));
	if (destination->terminal && command->format->binary)
		return error_new("--%s is binary; send it to a file with -o",
				 command->format->name);
	if (view->replay.style.no_args || command->format->has_values)
		viewing_guard_secrets(&viewing, view, destination);
	if (!destination->path)
		viewing_end_progress(&viewing);
	const struct dump_job job = {
		.reader = viewing.reader,
		.walk = &view->walk,
		.walker = viewing.walker,
		.options = { command->sample_time, view->replay.style.no_args,
			     view->replay.style.arg_names, view->replay.style.srcline },
		.sink = destination_begin(destination, true),
		.warner = message_warner,
		.inlined = command->shows_inlined ? &finder : NULL,
	};
	TRY(command->format->run(&job));
	return destination_close(TAKE(destination));
}

int run_dump(struct invocation *invocation)
{
	struct argp_option options[DUMP_FORMAT_COUNT + 4] = {
		{ "format", KEY_FORMAT, "FORMAT", 0, "The same as --FORMAT", 1 },
		{ "sample-time", KEY_SAMPLE_TIME, "TIME", 0,
		  "What one count of --flame-graph stands for (default: 1ns)", 1 },
		{ "inline", SETS(dump_command, shows_inlined), NULL, 0,
		  "Give sampled time to inlined functions, in a flame graph or pprof", 1 },
	};
	for (int i = 0; i < DUMP_FORMAT_COUNT; i++)
		options[3 + i] = (struct argp_option){ .name = dump_formats[i].name,
						       .key = KEY_FIRST_FORMAT + i,
						       .doc = dump_formats[i].summary,
						       .group = 1 };
	struct dump_command command = { .path = DEFAULT_TRACE_PATH };
	const struct group_use groups[] = {
		{ &trace_file_group, &command.path },
		{ &(struct option_group){ "Format:", options, take_dump }, &command },
		{ &value_style_group, &command.view.replay.style },
		{ &source_group, &command.view.replay.style.srcline },
		VIEW_GROUPS(&command.view),
		{ 0 },
	};
	const struct syntax syntax = {
		.summary =
			"Export a trace for another tool. With no format, list its entries and returns.",
		.groups = groups
	};
	int status;
	if (!parse_view_command(invocation, &syntax, &command.view, &status))
		return status;
	if (!command.format)
		command.format = &plain_format;
	if (command.shows_inlined && !command.format->has_paths)
		return message_fail(
			error_new("--inline goes only with --flame-graph, --svg and --pprof"),
			STATUS_USAGE);
	return message_fail(dump(&command), STATUS_FAILED);
}

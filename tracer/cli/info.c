#include "output/info.h"

#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/viewing.h"
#include "target/machine.h"

struct info_command {
	const char *path;
	struct output_options output;
	bool shows_tasks, shows_system;
};

static const struct argp_option info_options[] = {
	{ "task", SETS(info_command, shows_tasks), NULL, 0,
	  "Only the threads: when each started, and its share of the file", 0 },
	{ "system", SETS(info_command, shows_system), NULL, 0,
	  "This machine and its settings for tracing, in place of a trace", 0 },
	{ 0 },
};

static const struct option_group info_group = { "Info:", info_options, NULL };

static void print_fact(void *sink, const char *key, const char *value)
{
	info_print_fact(sink, key, value);
}

static struct error *describe_system(const struct info_command *command)
{
	struct destination *destination;
	TRY(destination_open(&command->output, &destination));
	machine_describe(print_fact, destination_begin(destination, true));
	return destination_close(destination);
}

static struct error *info(const struct info_command *command, const char *program)
{
	SCOPED(input) struct input *input = NULL;
	TRY(input_open(command->path, &(struct naming_options){ .demangle = DEMANGLE_NO },
		       INPUT_QUIET, &input));
	TRY(destination_check_apart(&command->output, input->fd));
	struct destination *destination;
	TRY(destination_open(&command->output, &destination));
	viewing_warn_of_program(input->reader, program);
	if (command->shows_tasks)
		info_print_tasks(input->reader, destination_begin(destination, true));
	else
		info_print(input->reader, destination_begin(destination, true));
	return destination_close(destination);
}

int run_info(struct invocation *invocation)
{
	struct info_command command = { .path = DEFAULT_TRACE_PATH };
	const struct group_use groups[] = {
		{ &trace_file_group, &command.path },
		{ &info_group, &command },
		{ &output_group, &command.output },
		{ 0 },
	};
	const struct syntax syntax = {
		.summary = "Print what a trace holds, how it was recorded and what was left out.",
		.groups = groups
	};
	int status;
	if (!parse_command(invocation, &syntax, &status))
		return status;
	if (command.shows_system && command.shows_tasks)
		return message_fail(error_new("--system does not go with --task"), STATUS_USAGE);
	return message_fail(command.shows_system ? describe_system(&command)
						 : info(&command, invocation->viewed_program),
			    STATUS_FAILED);
}

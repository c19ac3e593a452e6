#include "output/info.h"

#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/input.h"
#include "cli/message.h"

struct info_command {
	const char *path;
	struct output_options output;
};

static struct error *info(const struct info_command *command)
{
	SCOPED(input) struct input *input = NULL;
	TRY(input_open(command->path, &(struct naming_options){ .demangle = DEMANGLE_NO },
		       INPUT_QUIET, &input));
	TRY(destination_check_apart(&command->output, input->fd));
	struct destination *destination;
	TRY(destination_open(&command->output, &destination));
	info_print(input->reader, destination_begin(destination, true));
	return destination_close(destination);
}

int run_info(struct invocation *invocation)
{
	struct info_command command = { .path = DEFAULT_TRACE_PATH };
	const struct group_use groups[] = {
		{ &trace_file_group, &command.path },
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
	return message_fail(info(&command), STATUS_FAILED);
}

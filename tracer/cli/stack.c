/// The stack command. The controller writes its text to a file in memory, which is shown once that
/// has ended, so that a pager holds nothing up.
#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/option_values.h"
#include "control/front.h"
#include "output/stacks.h"
#include "values/recipe.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { KEY_FORMAT = FIRST_LONG_KEY };

struct stack_command {
	struct record_config config;
	struct stacks_options stacks;
	struct output_options output;
	bool no_args, no_python;
	int text;
};

static struct error *take_stack(struct invocation *invocation, void *target, int key,
				const char *value)
{
	unsigned format;
	TRY(parse_choice("--format", value, (const char *const[]){ "text", "json", NULL },
			 &format));
	((struct stack_command *)target)->stacks.is_json = format;
	return NULL;
}

static const struct argp_option stack_options[] = {
	{ "format", KEY_FORMAT, "text|json", 0, "The form of the output", 0 },
	{ "no-merge", SETS(stack_command, stacks.no_merge), NULL, 0,
	  "Show equal stacks apart, each with its arguments", 0 },
	{ "no-args", SETS(stack_command, no_args), NULL, 0, "Leave out the arguments", 0 },
	{ "no-python", SETS(stack_command, no_python), NULL, 0,
	  "Show a Python interpreter's own frames in place of Python's", 0 },
	{ 0 },
};

static const struct option_group stack_group = { "Stacks:", stack_options, take_stack };

static void write_stacks(void *context, const struct stack_survey *survey)
{
	const struct stack_command *command = context;
	SCOPED(sink) struct sink sink = { .fd = command->text };
	stacks_print(survey, &command->stacks, &sink);
	sink_flush(&sink);
}

static struct error *look(const struct record_config *config)
{
	SCOPED(fd) int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	const struct front_setup setup = { .controller = { .config = config, .trace_fd = null },
					   .warnings = message_warner };
	SCOPED(front) struct front *front = NULL;
	TRY(front_open(&setup, &front));
	return front_finish(front).error;
}

static struct error *show_stacks(struct stack_command *command)
{
	SCOPED(destination) struct destination *destination = NULL;
	command->output.pids = command->config.pids.items;
	command->output.pid_count = command->config.pids.count;
	TRY(destination_open(&command->output, &destination));
	destination->holds_values = !command->no_args;
	SCOPED(fd) int text = command->text = memfd_create("stacks", MFD_CLOEXEC);
	if (text < 0)
		return error_os(errno, "cannot make a temporary file");
	TRY(look(&command->config));
	struct sink *sink = destination_begin(destination, true);
	char bytes[16384];
	ssize_t size;
	for (off_t at = 0; (size = pread(text, bytes, sizeof(bytes), at)) > 0; at += size)
		sink_write(sink, bytes, (size_t)size);
	return destination_close(TAKE(destination));
}

int run_stack(struct invocation *invocation)
{
	static const char *const every_library[] = { "", NULL };
	struct stack_command command = { .config = { .on_stacks = write_stacks,
						     .stacks_context = &command,
						     .no_sched = true,
						     .no_sample = true,
						     .command_line = "" } };
	struct naming_options naming = { 0 };
	const struct group_use groups[] = {
		{ &process_group, &command.config },
		{ &stack_group, &command },
		{ &naming_group, &naming },
		{ &output_group, &command.output },
		{ 0 },
	};
	const struct syntax syntax = { "-p PID",
				       "Print the stack of each thread of a running process.",
				       .groups = groups };
	int status;
	if (!parse_command(invocation, &syntax, &status))
		return status;
	if (!command.config.pids.count)
		return message_fail(error_new("stack needs a running process, as -p PID"),
				    STATUS_USAGE);
	command.config.selection = (struct selection){ .libraries = every_library,
						       .with_syms = naming.with_syms,
						       .names = naming.names,
						       .python = !command.no_python,
						       .no_python = command.no_python,
						       .no_libcall = true,
						       .demangle = naming.demangle,
						       .auto_args = !command.no_args,
						       .string_size = DEFAULT_STRING_SIZE };
	return message_fail(show_stacks(&command), STATUS_FAILED);
}

/// The script command, which reads a recording or makes one.
#include "cli/message.h"
#include "cli/record_options.h"
#include "cli/script.h"
#include "cli/standard_streams.h"
#include "policy/survey.h"

#include <unistd.h>

static const struct argp_option script_run_options[] = {
	{ "record", KEY_SETS, NULL, 0, "Record PROGRAM or the process first, and keep the trace",
	  0 },
	{ 0 },
};

static const struct option_group script_run_group = { NULL, script_run_options, NULL };

/// Whether the words after the options are a command to run, rather than words for the script or
/// the name of the program that was recorded.
static bool is_meant_to_run(char *const *words, const char *trace)
{
	if (access(trace, F_OK) && !names_standard_stream(trace))
		return true;
	return words[1] && strchr(words[0], '/') && survey_is_program(words[0]);
}

/// Refuses what could only have changed a recording.
static struct error *script_over_recording(struct record_options *options,
					   const struct walk_options *filters)
{
	const struct record_config *config = &options->config;
	const struct selection *selection = &config->selection;
	const char *path = options->path ? options->path : DEFAULT_TRACE_PATH;
	if (config->program && is_meant_to_run(config->program, path))
		return error_new("without --record, script reads a recording; add that to run %s",
				 config->program[0]);
	if (config->duration || config->last || config->limit_calls || config->summary ||
	    config->max_overhead != OVERHEAD_NOT_GIVEN || config->no_follow || config->children)
		return error_new("an option that limits a recording needs --record or -p");
	if (selection->auto_args || selection->argument_specs || selection->return_specs ||
	    selection->libraries || selection->nest_libcall || selection->probes ||
	    config->syscalls)
		message_say(
			"options for recording take effect only with --record or -p; the script gets what was recorded");
	struct walk_options *walk = &options->view.walk, range = *walk;
	*walk = *filters;
	walk->tids = range.tids;
	walk->from = range.from;
	walk->to = range.to;
	walk->on_cpu = range.on_cpu;
	walk->no_sched |= range.no_sched;
	options->path = path;
	TRY(check_clocks(walk));
	return check_patterns(walk);
}

static int run_script_over_recording(struct record_options *options,
				     const struct walk_options *filters)
{
	if (message_fail(script_over_recording(options, filters), STATUS_USAGE))
		return STATUS_USAGE;
	char *const *program = options->config.program;
	SCOPED(heap) char *found = program ? survey_find_program(program[0]) : NULL;
	struct view_options view = options->view;
	view.program = found && !program[1] && survey_is_program(found) ? found : NULL;
	const struct script_options script = { options->script, &view,
					       .match = filters->filter.match, .program = program };
	return message_fail(script_run(&script, options->path), STATUS_FAILED);
}

int run_script(struct invocation *invocation)
{
	struct record_options options = { .is_for_script = true,
					  .config.max_overhead = OVERHEAD_NOT_GIVEN };
	struct view_options *view = &options.view;
	struct walk_options filters = { 0 };
	bool records = false;
	const struct group_use groups[] = {
		{ &script_group, &options.script },
		{ &script_run_group, &records },
		{ &trace_file_group, &options.path },
		RECORD_GROUPS(&options, &filters),
		{ &range_group, &view->walk },
		{ &naming_group, &view->naming },
		{ &value_style_group, &view->replay.style },
		{ &output_group, &view->output },
		{ 0 },
	};
	const struct syntax syntax = {
		"-S FILE [WORDS...]\n-S FILE --record [--] PROGRAM [ARGS...]\n-S FILE -p PID",
		"Run a Python script, written for uftrace, at each call.", groups,
		.program = &options.config.program
	};
	int status;
	if (!parse_command(invocation, &syntax, &status))
		return status;
	if (!options.script)
		return message_fail(
			error_new(
				"script needs -S FILE.py; to trace the program of that name, write `ptr-trace -- script`"),
			STATUS_USAGE);
	if (!records && !options.config.pids.count)
		return run_script_over_recording(&options, &filters);
	if (!script_parse_options(options.script, invocation, &syntax, &options.config.selection,
				  &status))
		return status;
	struct error *error = complete_recording(invocation, &filters, &view->naming, &options);
	options.live = !records;
	options.stream = options.live && !options.config.last;
	if (records || options.path)
		choose_places(&options.config);
	leave_filters_to_recording(&filters, view);
	if (!error)
		error = check_clocks(&view->walk);
	return error ? message_fail(error, STATUS_USAGE) : command_record(&options);
}

/// The options of the commands that work on a program: live, record, top and list.
#include "cli/record_options.h"
#include "cli/advice.h"

#include "cli/message.h"
#include "cli/option_values.h"
#include "cli/report_columns.h"
#include "cli/script.h"
#include "policy/survey.h"
#include "values/recipe.h"

#include <signal.h>
#include <unistd.h>

#define DEFAULT_MAX_OVERHEAD 0.2
#define TOP_MAX_OVERHEAD 0.05
#define SMALLEST_LAST (64u << 10)

enum {
	KEY_LIB = FIRST_LONG_KEY,
	KEY_FORCE,
	KEY_DURATION,
	KEY_STRING_SIZE,
	KEY_SIGNAL,
	KEY_LAST,
	KEY_LIMIT_CALLS,
	KEY_MAX_OVERHEAD,
	KEY_MAX_STACK,
	KEY_RECORD,
};

static struct error *take_pids(struct invocation *invocation, void *target, int key,
			       const char *value)
{
	struct record_config *config = target;
	static const char separators[] = ", \t\r\n"; // As pidof and pgrep print them too.
	SCOPED(heap) char *list = text_copy(value);
	int *pids = invocation_keep(
		invocation, mem_zeroed(config->pids.count + strlen(value) + 1, sizeof(int)));
	for (size_t i = 0; i < config->pids.count; i++)
		pids[i] = config->pids.items[i];
	config->pids.items = pids;
	char *rest, *word = strtok_r(list, separators, &rest);
	do {
		uint64_t pid;
		TRY(parse_number("-p", word ? word : value, 1, INT32_MAX, &pid));
		pids[config->pids.count++] = (int)pid;
	} while ((word = strtok_r(NULL, separators, &rest)));
	return NULL;
}

static const struct argp_option process_options[] = {
	{ "pid", 'p', "PID,...", 0, "Running processes, by their ids", 0 },
	{ "children", SETS(record_config, children), NULL, 0,
	  "With -p, their running descendants too", 0 },
	{ 0 },
};

const struct option_group process_group = { "Target:", process_options, take_pids };

static struct error *take_target(struct invocation *invocation, void *target, int key,
				 const char *value)
{
	struct record_config *config = target;
	switch (key) {
	case KEY_LIB:
		if (!*value)
			return error_new("--lib needs part of a library's file name");
		list_append(invocation, &config->selection.libraries, value);
		break;
	default:
		config->selection.nest_libcall = true;
	}
	return NULL;
}

static const struct argp_option target_options[] = {
	{ "lib", KEY_LIB, "NAME", 0, "Also trace inside libraries whose file name contains NAME",
	  0 },
	{ "nest-libcall", 'l', NULL, 0, "Library calls made by other libraries too", 0 },
	{ 0 },
};

const struct option_group target_group = { "Libraries:", target_options, take_target };

static struct error *take_events(struct invocation *invocation, struct record_options *options,
				 const char *text)
{
	const char *const *events = NULL;
	for (list_append_each(invocation, &events, text); *events; events++) {
		const char *at = strrchr(*events, '@');
		if (at && (!strcmp(at, "@kernel") || !strcmp(at, "@k")))
			return error_new(
				"-E %s: the kernel's tracepoints are not built; " FOR_THE_KERNEL,
				*events);
		// These are uftrace's names for what is recorded anyway.
		if (starts_with(*events, "linux:sched") || !strcmp(*events, "linux:*"))
			options->wants_waits = true;
		else if (!starts_with(*events, "linux:task-"))
			list_append(invocation, &options->config.selection.probes, *events);
	}
	return NULL;
}

static struct error *take_recording(struct invocation *invocation, void *target, int key,
				    const char *value)
{
	struct record_options *options = target;
	switch (key) {
	case 'E':
		return take_events(invocation, options, value);
	case KEY_DURATION:
		TRY(parse_time("--duration", value, NS_PER_S, &options->config.duration));
		return options->config.duration ? NULL
						: error_new("--duration must be more than 0");
	default:
		options->quiet |= key == 'q';
	}
	return NULL;
}

static const struct argp_option recording_options[] = {
	{ "fast", SETS(record_options, config.fast), NULL, 0,
	  "Use jumps and ring buffers in place of breakpoints", 0 },
	{ "summary", SETS(record_options, config.summary), NULL, 0,
	  "Only count the calls that are hot and short; implies --fast, and for live --report", 0 },
	{ "no-sample", SETS(record_options, config.no_sample), NULL, 0,
	  "Take no samples of the pc, and correct times by calibrated costs", 0 },
	{ "syscalls", SETS(record_options, config.syscalls), NULL, 0,
	  "Show system calls, with their results", 0 },
	{ "locks", SETS(record_options, config.selection.locks), NULL, 0,
	  "Show waits for mutexes and read-write locks; with no -F, -P, -T or -a, only those", 0 },
	{ "python", SETS(record_options, config.selection.python), NULL, 0,
	  "Trace Python's functions in place of the interpreter's; implied for a script", 0 },
	{ "no-python", SETS(record_options, config.selection.no_python), NULL, 0,
	  "Trace a Python interpreter as native code", 0 },
	{ "Event", 'E', "PROVIDER:NAME", 0, "Show the program's own USDT probes", 0 },
	{ "event", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0 },
	{ "list-event", SETS(record_options, lists_events), NULL, 0,
	  "List those probes, and run nothing", 0 },
	{ "no-randomize-addr", SETS(record_options, config.no_randomize_addr), NULL, 0,
	  "Launch the program at the same addresses each time", 0 },
	{ "time", SETS(record_options, prints_times), NULL, 0,
	  "Print the program's elapsed, system and user time", 0 },
	{ "force", KEY_FORCE, NULL, 0, "Accepted; nothing needs forcing", 0 },
	{ "no-follow", SETS(record_options, config.no_follow), NULL, 0, "Let child processes go",
	  0 },
	{ "duration", KEY_DURATION, "TIME", 0, "Detach after this long, such as 10s", 0 },
	{ "quiet", 'q', NULL, 0, "No summary, unless something was lost", 0 },
	{ 0 },
};

const struct option_group recording_group = { "Recording:", recording_options, take_recording };

static struct error *add_signal_trigger(struct signal_triggers *triggers, const char *text)
{
	static const unsigned actions[] = { ACTION_TRACE_ON, ACTION_TRACE_OFF, ACTION_FINISH };
	uint64_t *const sets[] = { &triggers->trace_on, &triggers->trace_off, &triggers->finish };
	SCOPED(heap) char *name = text_copy_n(text, strcspn(text, "@"));
	if (!text[strlen(name)])
		return error_new("--signal takes SIGNAL@ACTION, such as SIGUSR1@finish, not '%s'",
				 text);
	int signal;
	TRY(parse_signal("--signal", name, &signal));
	const char *word = text + strlen(name) + 1;
	unsigned action = trigger_action_named(word);
	if (!(action & (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH)))
		return error_new("--signal SIGNAL@ takes trace_on, trace_off or finish, not '%s'",
				 word);
	if (signal == SIGKILL || signal == SIGSTOP || signal == SIGTRAP)
		return error_new("--signal cannot use %s; try SIGUSR1", name);
	uint64_t bit = UINT64_C(1) << (signal - 1);
	for (size_t i = 0; i < COUNT(sets); i++)
		*sets[i] = actions[i] == action ? *sets[i] | bit : *sets[i] & ~bit;
	return NULL;
}

static struct error *take_long_run(struct invocation *invocation, void *target, int key,
				   const char *value)
{
	struct record_config *config = target;
	const char *const *triggers = NULL;
	uint64_t depth;
	switch (key) {
	case KEY_SIGNAL:
		for (list_append_each(invocation, &triggers, value); *triggers; triggers++)
			TRY(add_signal_trigger(&config->signals, *triggers));
		return NULL;
	case KEY_MAX_STACK:
		TRY(parse_number("--max-stack", value, 1, TRACE_MAX_DEPTH, &depth));
		config->selection.filter.max_stack = (uint32_t)depth;
		return NULL;
	case KEY_LAST:
		TRY(parse_size("--last", value, &config->last));
		return config->last >= SMALLEST_LAST
			       ? NULL
			       : error_new("--last takes at least 64K, not '%s'", value);
	case KEY_LIMIT_CALLS:
		return parse_number("--limit-calls", value, 1, INT64_MAX, &config->limit_calls);
	default:
		return parse_percentage("--max-overhead", value, &config->max_overhead);
	}
}

static const struct argp_option long_run_options[] = {
	{ "last", KEY_LAST, "SIZE", 0,
	  "Keep only the newest events, such as 64M of them, and write them at the end", 0 },
	{ "signal", KEY_SIGNAL, "SIGNAL@ACTION", 0,
	  "When the program gets SIGNAL: trace_on, trace_off or finish", 0 },
	{ "max-stack", KEY_MAX_STACK, "DEPTH", 0,
	  "Record nothing deeper than this, whatever -F and depth= say", 0 },
	{ "limit-calls", KEY_LIMIT_CALLS, "COUNT", 0, "Mute a function after this many calls", 0 },
	{ "max-overhead", KEY_MAX_OVERHEAD, "PERCENT|none", 0,
	  "Mute the hottest functions until the slowdown is under this (default: 20% with -p and no -F or -P)",
	  0 },
	{ 0 },
};

const struct option_group long_run_group = { "Long runs:", long_run_options, take_long_run };

static struct error *take_values(struct invocation *invocation, void *target, int key,
				 const char *value)
{
	struct selection *selection = target;
	uint64_t size;
	if (key == 'a') {
		selection->auto_args = true;
	} else if (key == KEY_STRING_SIZE) {
		TRY(parse_number("--string-size", value, 1, MAX_STRING_SIZE, &size));
		selection->string_size = (uint32_t)size;
	} else {
		list_append(invocation,
			    key == 'A' ? &selection->argument_specs : &selection->return_specs,
			    value);
	}
	return NULL;
}

static const struct argp_option value_options[] = {
	{ "auto-args", 'a', NULL, 0,
	  "Record arguments and return values, with types from DWARF and for libc", 0 },
	{ "argument", 'A', "FUNCTION[@SPECS]", 0,
	  "Record these arguments or paths, as in f@arg1/x,r->peer->name", 0 },
	{ "retval", 'R', "FUNCTION[@SPECS]", 0,
	  "Record these at the return, as in f@retval/d,r->status", 0 },
	{ "deref", SETS(selection, deref), NULL, 0,
	  "As -a, and show what each pointer to a struct points at", 0 },
	{ "callsite", SETS(selection, call_sites), NULL, 0, "Record where each call came from", 0 },
	{ "string-size", KEY_STRING_SIZE, "BYTES", 0, "Cut strings here (default: 96)", 0 },
	{ 0 },
};

const struct option_group values_group = { "Values:", value_options, take_values };

static struct error *take_live(struct invocation *invocation, void *target, int key,
			       const char *value)
{
	struct record_options *options = target;
	options->path = options->path ? options->path : DEFAULT_TRACE_PATH;
	return NULL;
}

static const struct argp_option live_options[] = {
	{ "record", KEY_RECORD, NULL, 0, "Keep the trace, as -d " DEFAULT_TRACE_PATH " does", 0 },
	{ "report", SETS(record_options, view.report), NULL, 0,
	  "Print a report at the end, in place of the replay", 0 },
	{ "stream", SETS(record_options, stream), NULL, 0,
	  "Print calls as they happen (the default with -p)", 0 },
	{ 0 },
};

static const struct option_group live_group = { "Showing:", live_options, take_live };

static struct error *take_live_fields(struct invocation *invocation, void *target, int key,
				      const char *value)
{
	list_append(invocation, &((struct report_columns *)target)->fields, value);
	return NULL;
}

static const struct argp_option live_fields_options[] = {
	{ "output-fields", 'f', "[+]FIELDS", 0,
	  "Columns: " LINE_FIELDS_HELP "; with --report, as for report", 0 },
	{ 0 },
};

static const struct option_group live_fields_group = { NULL, live_fields_options,
						       take_live_fields };

static struct error *resolve_columns(struct invocation *invocation, struct report_columns *columns,
				     struct view_options *view)
{
	if (!view->report)
		return parse_field_lists("-f", columns->fields, line_field_names,
					 &view->replay.style.fields);
	view->table.srcline = view->replay.style.srcline;
	report_columns_forget_replay_fields(invocation, columns, report_field_names);
	return report_columns_resolve(columns, &view->table);
}

static struct error *take_display(struct invocation *invocation, void *target, int key,
				  const char *value)
{
	return error_new("record prints no results; name the trace file with -d, not -o");
}

static const struct argp_option display_options[] = {
	{ "output", 'o', "FILE", OPTION_HIDDEN, NULL, 0 },
	{ 0 },
};

static const struct option_group display_group = { NULL, display_options, take_display };

/// A trigger's argN and retval are a way to write -A and -R.
static struct error *add_trigger_values(struct invocation *invocation, struct selection *selection)
{
	SCOPED(filter) struct filter filter;
	TRY(filter_init(&filter, &selection->filter));
	VEC_EACH(rule, &filter.rules) {
		struct trigger *trigger = &rule->trigger;
		if (trigger->actions & ACTION_ARGUMENTS)
			list_append(invocation, &selection->argument_specs,
				    invocation_keep(invocation,
						    text_format("%s%s", trigger->pattern,
								buffer_text(&trigger->arguments))));
		if (trigger->actions & ACTION_RESULT)
			list_append(invocation, &selection->return_specs,
				    invocation_keep(invocation,
						    text_format("%s%s", trigger->pattern,
								buffer_text(&trigger->results))));
	}
	return NULL;
}

/// Checks the options as a whole, and moves those that views take too into `config`.
static struct error *complete_config(struct invocation *invocation,
				     const struct walk_options *filters,
				     const struct naming_options *naming,
				     struct record_config *config)
{
	if (config->program && config->pids.count)
		return error_new("give either a program (%s) or -p PID, not both",
				 config->program[0]);
	if (!config->program && !config->pids.count)
		return error_new(
			"name a program to run, or a process with -p PID; see `ptr-trace --help`");
	TRY(check_patterns(filters));
	struct selection *selection = &config->selection;
	selection->only = filters->only;
	selection->except = filters->except;
	if (selection->locks && !filters->only && !filters->filter.show &&
	    !filters->filter.triggers && !selection->auto_args)
		list_append(invocation, &selection->except,
			    filters->filter.match == MATCH_GLOB ? "*" : ".");
	if (selection->python && selection->no_python)
		return error_new("give either --python or --no-python, not both");
	selection->python |= config->program && !selection->no_python &&
			     survey_is_python_script(config->program[0]);
	selection->no_libcall = filters->no_libcall;
	uint32_t max_stack = selection->filter.max_stack;
	selection->filter = filters->filter;
	selection->filter.max_stack = max_stack;
	TRY(add_trigger_values(invocation, selection));
	selection->with_syms = naming->with_syms;
	selection->names = naming->names;
	selection->call_sites &= !naming->no_callsite;
	selection->auto_args |=
		selection->deref && !selection->argument_specs && !selection->return_specs;
	selection->demangle = naming->demangle;
	if (!selection->string_size)
		selection->string_size = DEFAULT_STRING_SIZE;
	TRY(value_options_check(&(struct value_options){ .arguments = selection->argument_specs,
							 .results = selection->return_specs,
							 .match = filters->filter.match }));
	if (config->max_overhead == OVERHEAD_NOT_GIVEN) {
		config->overhead_by_default =
			config->pids.count && !filters->only && !filters->filter.show;
		config->max_overhead = config->overhead_by_default ? DEFAULT_MAX_OVERHEAD : 0;
	}
	config->fast |= config->summary;
	config->no_event = filters->no_event;
	config->no_sched = filters->no_sched || filters->no_event;
	config->raw_time = filters->raw_time;
	config->min_duration = filters->min_duration;
	config->command_line = invocation->command_line;
	return NULL;
}

struct error *complete_recording(struct invocation *invocation, const struct walk_options *filters,
				 const struct naming_options *naming,
				 struct record_options *options)
{
	struct record_config *config = &options->config;
	TRY(complete_config(invocation, filters, naming, config));
	config->no_sched &= !options->wants_waits;
	if (!config->program && (options->prints_times || config->no_randomize_addr))
		return error_new("--%s is for a program that is launched, not for -p",
				 options->prints_times ? "time" : "no-randomize-addr");
	return NULL;
}

/// Places would make a trace grow with time, though it is meant to stay small.
void choose_places(struct record_config *config)
{
	const struct selection *selection = &config->selection;
	config->places = selection->source_lines || selection->call_sites ? PLACES_ALL
			 : config->min_duration || config->last		  ? PLACES_NONE
									  : PLACES_SOME;
}

void leave_filters_to_recording(const struct walk_options *filters, struct view_options *view)
{
	view->walk.raw_time = filters->raw_time;
	view->naming.with_syms = NULL;
	view->naming.names = NULL;
}

/// parse_command(), and then the options that any script asks for.
static bool parse_recording(struct invocation *invocation, const struct syntax *syntax,
			    struct record_options *options, int *status)
{
	return parse_command(invocation, syntax, status) &&
	       (!options->script || script_parse_options(options->script, invocation, syntax,
							 &options->config.selection, status));
}

#define PROGRAM_OPERANDS "[--] PROGRAM [ARGS...]\n-p PID"

static const char live_summary[] =
	"Trace the function calls of a program, or of a running process, and print them.";

int run_live(struct invocation *invocation)
{
	struct record_options options = { .live = true,
					  .config.max_overhead = OVERHEAD_NOT_GIVEN,
					  .view.replay.style.fields = DEFAULT_LINE_FIELDS };
	struct view_options *view = &options.view;
	struct walk_options filters = { 0 };
	struct report_columns columns = { 0 };
	const struct group_use groups[] = {
		RECORD_GROUPS(&options, &filters), { &range_group, &view->walk },
		{ &naming_group, &view->naming },  { &trace_file_group, &options.path },
		{ &live_group, &options },	   { &script_group, &options.script },
		{ &live_fields_group, &columns },  { &report_order_group, &columns },
		{ &replay_group, &view->replay },  { &value_style_group, &view->replay.style },
		{ &output_group, &view->output },  { 0 },
	};
	const struct syntax syntax = { PROGRAM_OPERANDS, live_summary, groups,
				       .program = &options.config.program };
	int status;
	if (!parse_recording(invocation, &syntax, &options, &status))
		return status;
	struct error *error = complete_recording(invocation, &filters, &view->naming, &options);
	if (error)
		return message_fail(error, STATUS_USAGE);
	if (options.path)
		choose_places(&options.config);
	view->report |= options.config.summary && !options.stream;
	if (options.stream && (view->report || options.config.last))
		return message_fail(error_new("--stream does not go with --%s",
					      view->report ? "report" : "last"),
				    STATUS_USAGE);
	options.stream |= options.config.pids.count && !view->report && !options.config.last;
	view->replay.style.srcline = options.config.selection.source_lines;
	leave_filters_to_recording(&filters, view);
	error = check_clocks(&view->walk);
	if (!error)
		error = resolve_columns(invocation, &columns, view);
	return error ? message_fail(error, STATUS_USAGE) : command_record(&options);
}

int run_record(struct invocation *invocation)
{
	struct record_options options = { .config.max_overhead = OVERHEAD_NOT_GIVEN };
	struct walk_options filters = { 0 };
	struct naming_options *naming = &options.view.naming;
	const struct group_use groups[] = {
		RECORD_GROUPS(&options, &filters),    { &naming_group, naming },
		{ &trace_file_group, &options.path }, { &script_group, &options.script },
		{ &display_group, &options },	      { 0 },
	};
	const struct syntax syntax = { PROGRAM_OPERANDS,
				       "Trace a program, or a running process, into a file.",
				       groups, .program = &options.config.program };
	int status;
	if (!parse_recording(invocation, &syntax, &options, &status))
		return status;
	struct error *error = complete_recording(invocation, &filters, naming, &options);
	choose_places(&options.config);
	leave_filters_to_recording(&filters, &options.view);
	return error ? message_fail(error, STATUS_USAGE) : command_record(&options);
}

static const struct argp_option top_options[] = {
	{ "data", 'd', "FILE", 0, "Where the key w saves a trace (default: " DEFAULT_TRACE_PATH ")",
	  0 },
	{ 0 },
};

static struct error *take_top(struct invocation *invocation, void *target, int key,
			      const char *value)
{
	((struct top_options *)target)->path = value;
	return NULL;
}

static const struct option_group top_group = { "Saving:", top_options, take_top };

int run_top(struct invocation *invocation)
{
	struct top_options top = { .path = DEFAULT_TRACE_PATH };
	struct record_options options = { .live = true,
					  .stream = true,
					  .top = &top,
					  .config = { .max_overhead = TOP_MAX_OVERHEAD,
						      .summary = true,
						      .places = PLACES_SOME } };
	struct view_options *view = &options.view;
	struct walk_options filters = { 0 };
	const struct group_use groups[] = {
		RECORD_GROUPS(&options, &filters),
		{ &naming_group, &view->naming },
		{ &top_group, &top },
		{ &output_group, &view->output },
		{ 0 },
	};
	const struct syntax syntax = {
		PROGRAM_OPERANDS, "Show a live table of the functions that a program is running.",
		groups, .program = &options.config.program
	};
	int status;
	if (!parse_command(invocation, &syntax, &status))
		return status;
	struct error *error =
		options.config.last
			? error_new("top does not go with --last; its key w saves the latest calls")
			: complete_recording(invocation, &filters, &view->naming, &options);
	if (error)
		return message_fail(error, STATUS_USAGE);
	struct selection *selection = &options.config.selection;
	selection->values_on_demand = !selection->auto_args && !selection->argument_specs &&
				      !selection->return_specs && !filters.filter.triggers;
	top.is_interactive = !view->output.path && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
	leave_filters_to_recording(&filters, view);
	return command_record(&options);
}

int run_list(struct invocation *invocation)
{
	struct list_options options = { 0 };
	struct walk_options filters = { 0 };
	struct naming_options naming = { 0 };
	const struct group_use groups[] = {
		{ &process_group, &options.config }, { &target_group, &options.config },
		{ &choice_group, &filters },	     { &naming_group, &naming },
		{ &output_group, &options.output },  { 0 },
	};
	const struct syntax syntax = { "PROGRAM\n-p PID",
				       "List the functions that would be traced.", groups,
				       .program = &options.config.program };
	int status;
	if (!parse_command(invocation, &syntax, &status))
		return status;
	struct error *error = complete_config(invocation, &filters, &naming, &options.config);
	return error ? message_fail(error, STATUS_USAGE) : command_list(&options);
}

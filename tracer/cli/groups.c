#include "cli/groups.h"

#include "cli/message.h"
#include "cli/option_file.h"
#include "cli/option_scan.h"
#include "cli/option_values.h"

#include <errno.h>
#include <unistd.h>

#define DEFAULT_COLUMN_OFFSET 8

enum {
	KEY_MATCH = FIRST_LONG_KEY,
	KEY_TRACE,
	KEY_TID,
	KEY_ON_CPU,
	KEY_DEMANGLE,
	KEY_WITH_SYMS,
	KEY_NAMES,
	KEY_COLOR,
	KEY_COLUMN_VIEW,
	KEY_COLUMN_OFFSET,
};

static struct error *take_trace_file(struct invocation *invocation, void *target, int key,
				     const char *value)
{
	*(const char **)target = value;
	return *value ? NULL : error_new("-d needs the name of a file");
}

static const struct argp_option trace_file_options[] = {
	{ "data", 'd', "FILE", 0, "The trace file, or - for a pipe (default: ptr-trace.data)", 0 },
	{ 0 },
};

const struct option_group trace_file_group = { "Trace:", trace_file_options, take_trace_file };

/// A -P overrides each -U before it.
static void take_patch(struct invocation *invocation, struct walk_options *options,
		       const char *value)
{
	const char *const *items = NULL;
	list_append_each(invocation, &items, value);
	for (; *items; items++) {
		list_append(invocation, &options->only, *items);
		if (options->except)
			list_append(invocation, &options->except,
				    invocation_keep(invocation,
						    text_format(PATTERN_TAKES_BACK "%s", *items)));
	}
}

static struct error *take_choice(struct invocation *invocation, void *target, int key,
				 const char *value)
{
	static const char *const styles[] = {
		[MATCH_REGEX] = "regex", [MATCH_GLOB] = "glob", NULL
	};
	struct walk_options *options = target;
	unsigned style;
	switch (key) {
	case 'P':
		take_patch(invocation, options, value);
		break;
	case 'U':
		list_append_each(invocation, &options->except, value);
		break;
	default:
		TRY(parse_choice("--match", value, styles, &style));
		options->filter.match = style;
	}
	return NULL;
}

static const struct argp_option choice_options[] = {
	{ "patch", 'P', "PATTERN[@MODULE]", 0, "Only these functions", 0 },
	{ "unpatch", 'U', "PATTERN[@MODULE]", 0, "Not these functions", 0 },
	{ "no-libcall", SETS(walk_options, no_libcall), NULL, 0, "No library calls", 0 },
	{ "match", KEY_MATCH, "regex|glob", 0, "How patterns are read (default: regex)", 0 },
	{ 0 },
};

const struct option_group choice_group = { "Which functions:", choice_options, take_choice };

static struct error *take_filter(struct invocation *invocation, void *target, int key,
				 const char *value)
{
	struct walk_options *options = target;
	uint64_t depth;
	unsigned choice;
	struct filter_options *filter = &options->filter;
	const char *const **const lists[] = { &filter->show, &filter->drop,    &filter->callers,
					      &filter->hide, &filter->sources, &filter->triggers };
	for (size_t i = 0; i < COUNT(lists); i++) {
		if (key == "FNCHLT"[i])
			list_append_each(invocation, lists[i], value);
	}
	switch (key) {
	case 'Z':
		return parse_size("-Z", value, &options->filter.min_size);
	case KEY_TRACE:
		TRY(parse_choice("--trace", value ? value : "off",
				 (const char *[]){ "on", "off", NULL }, &choice));
		options->filter.starts_off = choice;
		break;
	case 'D':
		TRY(parse_number("-D", value, 1, TRACE_MAX_DEPTH, &depth));
		options->filter.depth = (uint32_t)depth;
		break;
	case 't':
		return parse_time("-t", value, 1, &options->min_duration);
	default:
		break;
	}
	return NULL;
}

static const struct argp_option filter_options[] = {
	{ "filter", 'F', "PATTERN", 0, "Show this function and what runs under it", 0 },
	{ "notrace", 'N', "PATTERN", 0, "Drop this function and what runs under it", 0 },
	{ "depth", 'D', "LEVELS", 0, "Show this many levels, counted anew at each -F function", 0 },
	{ "time-filter", 't', "TIME", 0, "Drop calls shorter than this, such as 10us", 0 },
	{ "caller-filter", 'C', "PATTERN", 0, "Show only the paths that lead to this function", 0 },
	{ "hide", 'H', "PATTERN", 0, "Drop this function's own line, and keep its children", 0 },
	{ "size-filter", 'Z', "BYTES", 0, "Hide functions smaller than this", 0 },
	{ "loc-filter", 'L', "FILE[@hide]", 0,
	  "Hide functions from other source files, or from this one", 0 },
	{ "trigger", 'T', "PATTERN@ACTIONS", 0,
	  "depth=N, time=TIME, size=BYTES, trace, trace_on, trace_off, finish, backtrace, color=COLOR, read=page-fault, read=proc/statm, filter, notrace, hide, caller, callsite, argN, retval, clear, if:CONDITION",
	  0 },
	{ "trace", KEY_TRACE, "on|off", 0, "With off, show nothing until a trace_on", 0 },
	{ "disable", KEY_TRACE, NULL, OPTION_HIDDEN, NULL, 0 },
	{ "no-sched", SETS(walk_options, no_sched), NULL, 0, "No scheduler lines", 0 },
	{ "no-sched-preempt", SETS(walk_options, filter.hides_preemption), NULL, 0,
	  "No scheduler lines for being pre-empted", 0 },
	{ "no-event", SETS(walk_options, no_event), NULL, 0, "No scheduler or signal lines", 0 },
	{ "raw-time", SETS(walk_options, raw_time), NULL, 0,
	  "Durations on the wall clock, with what tracing has cost", 0 },
	{ 0 },
};

const struct option_group filter_group = { "Filters:", filter_options, take_filter };

static struct error *add_tids(struct invocation *invocation, struct walk_options *options,
			      const char *text)
{
	size_t count = 0;
	while (options->tids && options->tids[count])
		count++;
	int *tids =
		invocation_keep(invocation, mem_zeroed(count + strlen(text) + 1, sizeof(*tids)));
	for (size_t i = 0; i < count; i++)
		tids[i] = options->tids[i];
	SCOPED(heap) char *copy = text_copy(text);
	for (char *rest = copy, *item; (item = strsep(&rest, ",;"));) {
		uint64_t tid;
		TRY(parse_number("--tid", item, 1, INT32_MAX, &tid));
		tids[count++] = (int)tid;
	}
	options->tids = tids;
	return NULL;
}

static struct error *take_range(struct invocation *invocation, void *target, int key,
				const char *value)
{
	struct walk_options *options = target;
	if (key == KEY_TID)
		return add_tids(invocation, options, value);
	if (key == KEY_ON_CPU) {
		options->on_cpu = options->no_sched = true;
		return NULL;
	}
	return parse_time_range("-r", value, &options->from, &options->to);
}

static const struct argp_option range_options[] = {
	{ "tid", KEY_TID, "TID[,TID...]", 0, "Only these threads", 0 },
	{ "time-range", 'r', "FROM~TO", 0,
	  "Only this time: since the start, as in 10ms~12ms, or timestamps", 0 },
	{ "on-cpu", KEY_ON_CPU, NULL, 0, "Leave waits out of all durations", 0 },
	{ 0 },
};

const struct option_group range_group = { "Which part of the trace:", range_options, take_range };

static struct error *take_naming(struct invocation *invocation, void *target, int key,
				 const char *value)
{
	static const char *const styles[] = {
		[DEMANGLE_SIMPLE] = "simple", [DEMANGLE_FULL] = "full", [DEMANGLE_NO] = "no", NULL
	};
	struct naming_options *options = target;
	if (key == KEY_NAMES) {
		SCOPED(heap) char *text = NULL;
		TRY(text_file_read("--names", value, &text));
		list_append(invocation, &invocation->option_files, value);
		options->names = &invocation->names;
		return given_names_add(&invocation->names, value, text);
	}
	if (key == KEY_WITH_SYMS) {
		if (access(value, R_OK))
			return error_os(errno, "cannot read --with-syms %s", value);
		list_append(invocation, &options->with_syms, value);
		return NULL;
	}
	unsigned style;
	TRY(parse_choice("--demangle", value, styles, &style));
	options->demangle = style;
	return NULL;
}

static const struct argp_option naming_options[] = {
	{ "demangle", KEY_DEMANGLE, "simple|full|no", 0, "The form of C++, Rust and Go names", 0 },
	{ "with-syms", KEY_WITH_SYMS, "PATH", 0,
	  "Take names from unstripped copies in this file or folder", 0 },
	{ "names", KEY_NAMES, "FILE", 0,
	  "Name the functions of a stripped program, by lines of sub_HEX NAME", 0 },
	{ "no-callsite", SETS(naming_options, no_callsite), NULL, 0, "Hide where calls came from",
	  0 },
	{ 0 },
};

const struct option_group naming_group = { "Names:", naming_options, take_naming };

static struct error *take_output(struct invocation *invocation, void *target, int key,
				 const char *value)
{
	struct output_options *options = target;
	unsigned choice;
	switch (key) {
	case 'o':
		options->path = value;
		options->option_files = &invocation->option_files;
		break;
	default:
		TRY(parse_choice("--color", value ? value : "yes", color_choices, &choice));
		options->color = !choice ? COLOR_AUTO : choice % 2 ? COLOR_ALWAYS : COLOR_NEVER;
	}
	return NULL;
}

static const struct argp_option output_options[] = {
	{ "output", 'o', "FILE", 0, "Write results here, not to standard output", 0 },
	{ "color", KEY_COLOR, "yes|no|auto", OPTION_ARG_OPTIONAL,
	  "Use colour (default: on a terminal)", 0 },
	{ "no-pager", SETS(output_options, no_pager), NULL, 0, "Use no pager on a terminal", 0 },
	{ 0 },
};

const struct option_group output_group = { "Output:", output_options, take_output };

static struct error *take_line_fields(struct invocation *invocation, void *target, int key,
				      const char *value)
{
	return parse_fields("-f", value, line_field_names, target);
}

static const struct argp_option line_fields_options[] = {
	{ "output-fields", 'f', "[+]FIELDS", 0, "Columns: " LINE_FIELDS_HELP, 0 },
	{ 0 },
};

const struct option_group line_fields_group = { NULL, line_fields_options, take_line_fields };

static struct error *take_replay(struct invocation *invocation, void *target, int key,
				 const char *value)
{
	struct replay_options *options = target;
	uint64_t offset = options->column_offset ? options->column_offset : DEFAULT_COLUMN_OFFSET;
	if (key == KEY_COLUMN_OFFSET)
		TRY(parse_number("--column-offset", value, 1, 100, &offset));
	options->column_offset = (uint32_t)offset;
	return NULL;
}

static const struct argp_option replay_options[] = {
	{ "column-view", KEY_COLUMN_VIEW, NULL, 0, "Give each thread a column of its own", 0 },
	{ "column-offset", KEY_COLUMN_OFFSET, "LEVELS", 0,
	  "The width of those columns (default: 8)", 0 },
	{ "fold", SETS(replay_options, fold), NULL, 0,
	  "Print a run of identical calls once, with its count", 0 },
	{ "no-merge", SETS(replay_options, no_merge), NULL, 0,
	  "Give every call two lines, each at its own time", 0 },
	{ "flat", SETS(replay_options, flat), NULL, 0,
	  "A numbered line for each entry and return, with no indentation", 0 },
	{ "task-newline", SETS(replay_options, task_newline), NULL, 0,
	  "An empty line wherever the thread changes", 0 },
	{ "libname", SETS(replay_options, style.libname), NULL, 0,
	  "Show the library of each library call", 0 },
	{ "no-comment", SETS(replay_options, style.no_comment), NULL, 0,
	  "Do not name the function at its closing brace", 0 },
	{ 0 },
};

const struct option_group replay_group = { "Replay:", replay_options, take_replay };

static const struct argp_option value_style_options[] = {
	{ "no-args", SETS(line_style, no_args), NULL, 0, "Hide arguments and return values", 0 },
	{ "arg-names", SETS(line_style, arg_names), NULL, 0, "Show arguments as name=value", 0 },
	{ 0 },
};

const struct option_group value_style_group = { "Showing values:", value_style_options, NULL };

static const struct argp_option source_options[] = {
	{ "srcline", KEY_SETS, NULL, 0, "Each function's file and line, from debug information",
	  0 },
	{ 0 },
};

const struct option_group source_group = { "Source:", source_options, NULL };

static struct error *check_list(const char *option, const char *const *patterns,
				enum match_style style)
{
	SCOPED(pattern_set) struct pattern_set *set = NULL;
	return pattern_set_new(option, patterns, style, &set);
}

struct error *check_patterns(const struct walk_options *options)
{
	enum match_style style = options->filter.match;
	SCOPED(filter) struct filter filter;
	TRY(filter_init(&filter, &options->filter));
	TRY(check_list("-P", options->only, style));
	return check_list("-U", options->except, style);
}

struct error *check_clocks(const struct walk_options *options)
{
	return options->on_cpu && options->raw_time
		       ? error_new("--on-cpu and --raw-time ask for different clocks")
		       : NULL;
}

bool parse_view_command(struct invocation *invocation, const struct syntax *syntax,
			struct view_options *view, int *status)
{
	if (!parse_command(invocation, syntax, status))
		return false;
	view->program = invocation->viewed_program;
	struct error *error = check_clocks(&view->walk);
	if (!error)
		error = check_patterns(&view->walk);
	*status = message_fail(error, STATUS_USAGE);
	return *status == STATUS_OK;
}

#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/option_values.h"
#include "cli/report_columns.h"
#include "cli/viewing.h"
#include "output/grouping.h"
#include "output/locks.h"

enum { KEY_POLICY = FIRST_LONG_KEY, KEY_SORT_COLUMN, KEY_FORMAT };

struct report_command {
	const char *path, *other_path;
	struct view_options view;
	struct report_options report;
	const char *by_text;
	struct path by;
	bool shows_inlined, shows_locks;
	struct report_columns columns;
};

static struct error *take_diff_policy(struct report_options *report, const char *text)
{
	static const char *const names[] = { "abs",	"no-abs", "no-percent", "percent",
					     "compact", "full",	  NULL };
	bool *const settings[] = { &report->signed_sort, &report->percent, &report->full };
	SCOPED(heap) char *copy = text_copy(text);
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		unsigned choice;
		TRY(parse_choice("--diff-policy", name, names, &choice));
		*settings[choice / 2] = choice % 2;
	}
	return NULL;
}

static struct error *take_report(struct invocation *invocation, void *target, int key,
				 const char *value)
{
	static const char *const formats[] = {
		[FORMAT_TEXT] = "text", [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json", NULL
	};
	struct report_command *command = target;
	unsigned format;
	uint64_t column;
	switch (key) {
	case 'f':
		list_append(invocation, &command->columns.fields, value);
		break;
	case KEY_POLICY:
		return take_diff_policy(&command->report, value);
	case KEY_SORT_COLUMN:
		TRY(parse_number("--sort-column", value, 0, 2, &column));
		command->report.sort_by = column == 2 ? SORT_BY_CHANGE
					  : column    ? SORT_BY_OTHER
						      : SORT_BY_BASE;
		break;
	default:
		TRY(parse_format(value, formats, &format));
		command->report.format = format;
	}
	return NULL;
}

static const struct argp_option fields_options[] = {
	{ "output-fields", 'f', "[+]FIELDS", 0,
	  "Columns: total, self, call, size, all, partial, suffix; and total-X or self-X, where X is avg, min, max, median, p99, stdv, min-ts or max-ts",
	  0 },
	{ 0 },
};

static const struct option_group fields_group = { "Report:", fields_options, take_report };

static const struct argp_option report_options[] = {
	{ "task", SETS(report_command, report.tasks), NULL, 0,
	  "One row for each thread; fields: total, self, tid, func", 0 },
	{ "by", KEEPS(report_command, by_text), "PATH|caller|thread|line", 0,
	  "A row for each function and recorded value, caller, thread or source line", 0 },
	{ "inline", SETS(report_command, shows_inlined), NULL, 0,
	  "Give sampled time to inlined functions", 0 },
	{ "locks", SETS(report_command, shows_locks), NULL, 0,
	  "The waits for each lock, with who waited and who held it", 0 },
	{ "diff", KEEPS(report_command, other_path), "OTHER", 0,
	  "That trace minus this one, so that slower is plus", 0 },
	{ "diff-policy", KEY_POLICY, "POLICIES", 0,
	  "full, percent, no-abs; or the defaults compact, no-percent, abs", 0 },
	{ "sort-column", KEY_SORT_COLUMN, "0|1|2", 0,
	  "Sort a comparison by this trace, the other, or the change (default)", 0 },
	{ "format", KEY_FORMAT, "text|csv|json", 0, "The form of the table", 0 },
	{ 0 },
};

static const struct option_group report_group = { NULL, report_options, take_report };

static struct error *resolve_by(struct report_command *command)
{
	struct reading_place place = { command->by_text, command->by_text };
	if (command->report.tasks || command->other_path || command->shows_inlined)
		return error_new("it does not go with --task, --diff or --inline");
	TRY(path_parse(&place, &command->by));
	if (!place_accept(&place, "") || *place.at)
		return place_fail(&place, "nothing more");
	command->report.by = command->by.label;
	if (command->by.root == ROOT_LINE && (command->columns.fields || command->columns.averages))
		return error_new(
			"a line has only self time, so -f, --avg-total and --avg-self do not apply");
	return command->by.root == ROOT_TIME
		       ? error_new("`ptr-trace slow FUNCTION` parts calls by their time")
		       : NULL;
}

static struct error *resolve_columns(struct report_command *command)
{
	struct report_options *report = &command->report;
	if (report->tasks && (command->columns.averages || command->other_path))
		return error_new("--task does not go with --avg-total, --avg-self or --diff");
	if (report->tasks && command->shows_inlined)
		return error_new("--task does not go with --inline");
	if (command->by_text)
		TRY(error_wrap(resolve_by(command), "--by %.200s", command->by_text));
	if (command->by.root == ROOT_LINE) {
		report->fields = 1u << REPORT_SELF;
		report->keys[0] = REPORT_SELF;
	}
	TRY(report_columns_resolve(&command->columns, report));
	return command->other_path && report_used_fields(report) & REPORT_TIMESTAMP_FIELDS
		       ? error_new("--diff cannot compare timestamps")
		       : NULL;
}

static struct error *summarize(const struct report_command *command, struct viewing *viewing,
			       struct summary *summary)
{
	const struct place_finder finder = input_place_finder(viewing->input);
	const struct path *by = &command->by;
	bool is_by_line = by->root == ROOT_LINE;
	if (!command->by_text && !command->shows_inlined) {
		viewing_summarize(viewing, report_detail(&command->report), summary);
		return NULL;
	}
	summary_init(summary, viewing->reader, report_detail(&command->report));
	bool has_any = is_by_line ? places_summarize_lines(summary, viewing->walker, &finder)
		       : command->by_text ? grouping_collect(summary, viewing->walker, by)
					  : places_summarize_inlined(summary, viewing->reader,
								     viewing->walker, &finder);
	viewing_end_progress(viewing);
	if (!has_any && command->by_text && !is_by_line)
		return error_new(
			"--by %s: no call that is shown has it; record with %s 'FUNCTION@%s'",
			by->label, path_uses_result(by) ? "-R" : "-A", by->text);
	if (!has_any)
		message_say(PLACES_LACKING, is_by_line ? "--by line" : "--inline",
			    viewing->reader->path);
	if (summary->groups.count > SUMMARY_MOST_GROUPS)
		message_say("beyond %d rows, the rest are gathered as (others)",
			    SUMMARY_MOST_GROUPS);
	return NULL;
}

static struct error *report_locks(const struct report_command *command)
{
	SCOPED(viewing) struct viewing viewing = { 0 };
	TRY(viewing_open(&viewing, -1, command->path, &command->view, LOCKS_WALK));
	if (!reader_metadata(viewing.reader, LOCKS_FACT) && viewing.reader->complete)
		return error_new("%s was not recorded with --locks", command->path);
	SCOPED(destination) struct destination *destination = NULL;
	TRY(destination_open(&command->view.output, &destination));
	SCOPED(lock_report) struct lock_report locks = { 0 };
	lock_report_collect(&locks, viewing.reader, viewing.walker);
	viewing_end_progress(&viewing);
	lock_report_print(&locks, command->report.format, destination_begin(destination, true));
	return destination_close(TAKE(destination));
}

static struct error *report(const struct report_command *command)
{
	unsigned mode =
		command->shows_inlined || command->by.root == ROOT_LINE ? PLACES_WALK : TOTALS_WALK;
	SCOPED(viewing) struct viewing base = { 0 }, other = { 0 };
	TRY(viewing_open(&base, -1, command->path, &command->view, mode));
	if (command->other_path)
		TRY(viewing_open(&other, -1, command->other_path, &command->view, mode));
	SCOPED(destination) struct destination *destination = NULL;
	TRY(destination_open(&command->view.output, &destination));
	if (command->by_text && command->by.root < ROOT_TIME)
		destination_protect_values(destination, base.reader);

	SCOPED(summary) struct summary base_summary = { 0 }, other_summary = { 0 };
	TRY(summarize(command, &base, &base_summary));
	if (command->other_path)
		TRY(summarize(command, &other, &other_summary));
	report_print(&base_summary, command->other_path ? &other_summary : NULL, &command->report,
		     destination_begin(destination, true));
	return destination_close(TAKE(destination));
}

int run_report(struct invocation *invocation)
{
	struct report_command command = { .path = DEFAULT_TRACE_PATH };
	const struct group_use groups[] = {
		{ &trace_file_group, &command.path },
		{ &fields_group, &command },
		{ &report_order_group, &command.columns },
		{ &report_group, &command },
		{ &source_group, &command.view.replay.style.srcline },
		VIEW_GROUPS(&command.view),
		{ 0 },
	};
	const struct syntax syntax = {
		.summary = "Print the time and the calls of each function in a trace.",
		.groups = groups
	};
	int status;
	if (!parse_view_command(invocation, &syntax, &command.view, &status))
		return status;
	command.report.srcline = command.view.replay.style.srcline;
	bool has_other_rows = command.by_text || command.shows_inlined || command.other_path ||
			      command.report.tasks;
	struct error *error =
		command.shows_locks && has_other_rows
			? error_new("--locks does not go with --by, --inline, --task or --diff")
			: resolve_columns(&command);
	status = error ? message_fail(error, STATUS_USAGE)
		       : message_fail(command.shows_locks ? report_locks(&command)
							  : report(&command),
				      STATUS_FAILED);
	path_deinit(&command.by);
	return status;
}

#include "output/slow.h"

#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/option_values.h"
#include "cli/viewing.h"

#define DEFAULT_COUNT 5

struct slow_command {
	const char *path;
	const char *function; ///< A pattern.
	uint64_t count;
	struct view_options view;
};

static struct error *take_slow(struct invocation *invocation, void *target, int key,
			       const char *value)
{
	return parse_number("-n", value, 0, SLOW_MOST_CALLS,
			    &((struct slow_command *)target)->count);
}

static const struct argp_option slow_options[] = {
	{ "count", 'n', "COUNT", 0, "List this many of the slowest calls (default: 5)", 0 },
	{ 0 },
};

static const struct option_group slow_group = { "Slow calls:", slow_options, take_slow };

static struct error *slow(const struct slow_command *command, struct pattern_set *pattern)
{
	const struct view_options *view = &command->view;
	SCOPED(viewing) struct viewing viewing = { 0 };
	TRY(viewing_open(&viewing, -1, command->path, view, TOTALS_WALK));
	struct reader *reader = viewing.reader;
	SCOPED(heap) bool *chosen = mem_zeroed(reader->names.count, sizeof(*chosen));
	TRY(viewing_choose_names(reader, pattern, chosen));
	SCOPED(destination) struct destination *destination = NULL;
	TRY(destination_open(&view->output, &destination));
	if (!view->replay.style.no_args)
		destination_protect_values(destination, reader);

	struct sink *sink = NULL;
	for (uint32_t name = 0, walks = 0; name < reader->names.count && !(sink && sink->error);
	     name++) {
		if (!chosen[name])
			continue;
		SCOPED(walker) struct walker *another = NULL;
		SCOPED(slow_study)
		struct slow_study study = { reader, name, .wanted = (size_t)command->count };
		if (walks++)
			TRY(walker_new(reader, &view->walk, TOTALS_WALK, &another));
		TRY(slow_study_make(&study, another ? another : viewing.walker, &view->walk,
				    &view->replay.style));
		viewing_end_progress(&viewing);
		if (!study.spread.count)
			continue;
		if (sink)
			sink_text(sink, "\n");
		else
			sink = destination_begin(destination, true);
		slow_print_summary(&study, sink);
		sink_text(sink, study.calls.count ? "\n" : "");
		VEC_EACH(call, &study.calls)
			slow_print_call(&study, call, sink);
	}
	return sink ? destination_close(TAKE(destination))
		    : error_new("no call of %s is shown with these filters", command->function);
}

int run_slow(struct invocation *invocation)
{
	struct slow_command command = { .path = DEFAULT_TRACE_PATH, .count = DEFAULT_COUNT };
	const struct group_use groups[] = {
		{ &trace_file_group, &command.path },
		{ &slow_group, &command },
		{ &value_style_group, &command.view.replay.style },
		VIEW_GROUPS(&command.view),
		{ 0 },
	};
	const struct syntax syntax = {
		"FUNCTION", "Print how long a function's calls take, and its slowest ones.", groups,
		.operand = &command.function
	};
	int status;
	if (!parse_view_command(invocation, &syntax, &command.view, &status))
		return status;
	SCOPED(pattern_set) struct pattern_set *pattern = NULL;
	struct error *error =
		command.function
			? pattern_set_new("slow", (const char *const[]){ command.function, NULL },
					  command.view.walk.filter.match, &pattern)
			: error_new(
				  "slow needs a function; `ptr-trace report -s max` lists the likely ones");
	return error ? message_fail(error, STATUS_USAGE)
		     : message_fail(slow(&command, pattern), STATUS_FAILED);
}

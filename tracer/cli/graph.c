#include "output/graph.h"

#include "cli/commands.h"
#include "cli/groups.h"
#include "cli/message.h"
#include "cli/option_values.h"
#include "cli/viewing.h"

struct graph_command {
	const char *path;
	const char *function; ///< A pattern, or NULL.
	bool tasks;
	const char *const *fields; ///< Each -f. What they mean depends on --task.
	struct graph_options graph;
	struct view_options view;
};

static struct error *take_graph(struct invocation *invocation, void *target, int key,
				const char *value)
{
	list_append(invocation, &((struct graph_command *)target)->fields, value);
	return NULL;
}

static const struct argp_option graph_options[] = {
	{ "output-fields", 'f', "[+]FIELDS", 0,
	  "Columns: total, self, addr, or none; and total-X or self-X, where X is avg, min or max",
	  0 },
	{ "task", SETS(graph_command, tasks), NULL, 0,
	  "The tree of threads and processes; fields: total, self, tid", 0 },
	{ 0 },
};

static const struct option_group graph_group = { "Graph:", graph_options, take_graph };

static struct error *print_calls(const struct graph_command *command, struct pattern_set *pattern,
				 struct viewing *viewing, struct destination *destination)
{
	const struct reader *reader = viewing->reader;
	SCOPED(heap) bool *chosen = mem_zeroed(reader->names.count, sizeof(*chosen));
	TRY(viewing_choose_names(reader, pattern, chosen));
	SCOPED(call_tree) struct call_tree tree;
	call_tree_init(&tree);
	size_t programs = 0;
	VEC_EACH(module, &reader->modules)
		programs += module->is_program;
	tree.by_program = !command->function && programs > 1;
	tree.keeps_extremes = command->graph.fields & GRAPH_EXTREMES;
	call_tree_collect(&tree, reader, viewing->walker);
	viewing_end_progress(viewing);

	struct sink *sink = destination_begin(destination, true);
	if (!command->function) {
		graph_print(reader, &tree, &command->graph, sink);
		return NULL;
	}
	bool any = false;
	for (uint32_t name = 0; name < reader->names.count && !sink->error; name++)
		any |= chosen[name] &&
		       graph_print_function(reader, &tree, name, &command->graph, sink);
	return any || sink->error
		       ? NULL
		       : error_new("no call of %s is shown with these filters", command->function);
}

static struct error *graph(const struct graph_command *command, struct pattern_set *pattern)
{
	SCOPED(viewing) struct viewing viewing = { 0 };
	TRY(viewing_open(&viewing, -1, command->path, &command->view, TOTALS_WALK));
	SCOPED(destination) struct destination *destination = NULL;
	TRY(destination_open(&command->view.output, &destination));
	if (command->tasks) {
		SCOPED(summary) struct summary summary;
		viewing_summarize(&viewing, 0, &summary);
		graph_print_tasks(&summary, command->graph.fields,
				  destination_begin(destination, true));
	} else {
		TRY(print_calls(command, pattern, &viewing, destination));
	}
	return destination_close(TAKE(destination));
}

int run_graph(struct invocation *invocation)
{
	struct graph_command command = { .path = DEFAULT_TRACE_PATH };
	const struct group_use groups[] = {
		{ &trace_file_group, &command.path },
		{ &graph_group, &command },
		{ &source_group, &command.view.replay.style.srcline },
		VIEW_GROUPS(&command.view),
		{ 0 },
	};
	const struct syntax syntax = {
		"[FUNCTION]",
		"Print the merged call tree; for one function, the paths that lead to it too.",
		groups, .operand = &command.function
	};
	int status;
	if (!parse_view_command(invocation, &syntax, &command.view, &status))
		return status;
	command.graph.srcline = command.view.replay.style.srcline;
	command.view.naming.names_sites = true;
	if (command.tasks && command.function)
		return message_fail(error_new("graph --task takes no function"), STATUS_USAGE);
	SCOPED(pattern_set) struct pattern_set *pattern = NULL;
	command.graph.fields = command.tasks ? DEFAULT_TASK_GRAPH_FIELDS : GRAPH_TOTAL;
	struct error *error = parse_field_lists(
		"-f", command.fields, command.tasks ? task_graph_field_names : graph_field_names,
		&command.graph.fields);
	if (!error)
		error = pattern_set_new("graph", (const char *const[]){ command.function, NULL },
					command.view.walk.filter.match, &pattern);
	return error ? message_fail(error, STATUS_USAGE)
		     : message_fail(graph(&command, pattern), STATUS_FAILED);
}

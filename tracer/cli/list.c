/// The list command.
#include "cli/commands.h"
#include "cli/message.h"
#include "policy/survey.h"

#include <inttypes.h>

typedef VEC(const struct function *) row_list;

static uint64_t probe_address(const struct function *function)
{
	return function->stub ? function->stub : function_start(function);
}

static void collect(void *context, struct function *function)
{
	if (function->selected)
		VEC_PUSH((row_list *)context, function);
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(probe_address(*(const struct function *const *)a),
		       probe_address(*(const struct function *const *)b));
}

static void print_objfile(const struct inventory *inventory, const struct objfile *objfile,
			  struct sink *sink)
{
	SCOPED(vec) row_list rows = { 0 };
	inventory_each_candidate(objfile, collect, &rows);
	VEC_SORT(&rows, compare_rows);
	SCOPED(sink) struct sink module = { .fd = -1 };
	sink_escaped(&module, objfile->name);
	VEC_EACH(row, &rows) {
		const struct function *function = *row;
		const char *source = !function->is_import ? symbol_source_name(function->source)
				     : function->stub	  ? "plt"
							  : "got";
		SCOPED(heap) char *name = inventory_shown_name(inventory, function);
		sink_printf(sink, "%16" PRIx64 " %7" PRIu64 "  %-20s %-13s ",
			    probe_address(function), function->size, buffer_text(&module.buffer),
			    source);
		sink_escaped(sink, name);
		sink_text(sink, "\n");
	}
	if (objfile->traced && objfile->sparse)
		message_say(
			"%s has no table of all its functions; the rest are found as they are called",
			objfile->name);
}

static struct error *list(const struct list_options *options)
{
	const struct record_config *config = &options->config;
	SCOPED(inventory) struct inventory inventory = { 0 };
	TRY(inventory_init(&inventory, &config->selection, message_warner));
	if (config->program)
		TRY(survey_program(&inventory, config->program[0]));
	VEC_EACH(pid, &config->pids)
		TRY(survey_process(&inventory, *pid));
	inventory_warn_unmatched(&inventory);

	struct destination *destination;
	TRY(destination_open(&options->output, &destination));
	struct sink *sink = destination_begin(destination, true);
	sink_printf(sink, "# %14s %7s  %-20s %-13s %s\n", "ADDRESS", "SIZE", "MODULE", "SOURCE",
		    "FUNCTION");
	VEC_EACH(objfile, &inventory.objfiles)
		print_objfile(&inventory, *objfile, sink);
	return destination_close(destination);
}

int command_list(const struct list_options *options)
{
	return message_fail(list(options), STATUS_FAILED);
}

/// The list command.
#include "cli/commands.h"
#include "cli/message.h"
#include "policy/survey.h"
#include "symbols/usdt.h"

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

/// Each name once, though a probe may have several places.
static void print_events(const struct inventory *inventory, struct sink *sink)
{
	SCOPED(map) struct map seen = { 0 };
	VEC_EACH(objfile, &inventory->objfiles) {
		size_t count;
		const struct usdt_probe *probes = image_usdt_probes((*objfile)->image, &count);
		for (size_t i = 0; i < count; i++) {
			SCOPED(heap)
			char *name = text_format("%s:%s", probes[i].provider, probes[i].name);
			uint64_t key = hash_bytes(name, strlen(name));
			if (map_get(&seen, key))
				continue;
			map_put(&seen, key, 1);
			sink_text(sink, "[SDT event] ");
			sink_escaped(sink, name);
			sink_text(sink, "\n");
		}
	}
	if (!seen.count)
		message_say("there are no USDT probes for -E; waits and --syscalls need none");
}

static void print_functions(const struct inventory *inventory, struct sink *sink)
{
	sink_printf(sink, "# %14s %7s  %-20s %-13s %s\n", "ADDRESS", "SIZE", "MODULE", "SOURCE",
		    "FUNCTION");
	VEC_EACH(objfile, &inventory->objfiles)
		print_objfile(inventory, *objfile, sink);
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
	(options->lists_events ? print_events
			       : print_functions)(&inventory, destination_begin(destination, true));
	return destination_close(destination);
}

int command_list(const struct list_options *options)
{
	return message_fail(list(options), STATUS_FAILED);
}

/// Callgrind's format, version 1: each function's self time, and the count and time of its calls of
/// each other.
#include "output/dump/edges.h"
#include "output/function.h"

#include <inttypes.h>

enum { OBJECTS, FILES, FUNCTIONS, KINDS_OF_NAME };

struct callgrind {
	const struct reader *reader;
	struct sink *sink;
	struct map numbers[KINDS_OF_NAME]; ///< Of the texts that have been written, by address.
};

/// Writes a text once, and afterwards only its number.
static void print_name(struct callgrind *out, const char *key, unsigned kind, const char *text)
{
	struct map *numbers = &out->numbers[kind];
	uint64_t number = map_get(numbers, (uintptr_t)text);
	sink_printf(out->sink, "%s=(%" PRIu64 ")", key, number ? number : numbers->count + 1);
	if (!number) {
		map_put(numbers, (uintptr_t)text, numbers->count + 1);
		sink_text(out->sink, " ");
		sink_escaped(out->sink, *text ? text : "???");
	}
	sink_text(out->sink, "\n");
}

struct place {
	const char *object, *file, *function;
	uint32_t line;
};

/// NO_CALLER stands for the threads themselves.
static struct place place_of(const struct reader *reader, uint32_t name)
{
	if (name == NO_CALLER)
		return (struct place){ reader_program(reader), "", "(toplevel)", 0 };
	const struct trace_function *function = function_named(reader, name);
	return (struct place){ module_name(reader, function), function->file ? function->file : "",
			       reader->names.items[name].label, function->line };
}

static void print_edge(struct callgrind *out, struct place caller, const struct call_edge *edge)
{
	struct place callee = place_of(out->reader, edge->callee);
	if (strcmp(callee.object, caller.object) != 0)
		print_name(out, "cob", OBJECTS, callee.object);
	if (strcmp(callee.file, caller.file) != 0)
		print_name(out, "cfi", FILES, callee.file);
	print_name(out, "cfn", FUNCTIONS, callee.function);
	// A frame that was only running has no call, but after `calls=0` its time would be read as
	// the caller's own.
	sink_printf(out->sink, "calls=%" PRIu64 " %" PRIu32 "\n%" PRIu32 " %" PRIu64 "\n",
		    MAX(edge->calls, 1), callee.line, caller.line, edge->total);
}

/// Prints the edges from `*next` on that have this caller, and passes them.
static void print_caller(struct callgrind *out, const struct summary *summary, uint32_t name,
			 size_t *next)
{
	struct place place = place_of(out->reader, name);
	sink_text(out->sink, "\n");
	print_name(out, "ob", OBJECTS, place.object);
	print_name(out, "fl", FILES, place.file);
	print_name(out, "fn", FUNCTIONS, place.function);
	sink_printf(out->sink, "%" PRIu32 " %" PRIu64 "\n", place.line,
		    name == NO_CALLER ? 0 : summary->functions[name].self);
	while (*next < summary->edges.count && summary->edges.items[*next].caller == name)
		print_edge(out, place, &summary->edges.items[(*next)++]);
}

struct error *dump_callgrind(const struct dump_job *job)
{
	SCOPED(summary) struct summary summary;
	uint64_t total = edges_collect(job, &summary);
	sink_text(job->sink, "# callgrind format\nversion: 1\ncreator: ptr-trace\ncmd: ");
	sink_escaped(job->sink, reader_program(job->reader));
	sink_printf(job->sink,
		    "\npositions: line\nevent: ns : Nanoseconds\nevents: ns\nsummary: %" PRIu64
		    "\n",
		    total);
	struct callgrind out = { .reader = job->reader, .sink = job->sink };
	size_t next = 0;
	print_caller(&out, &summary, NO_CALLER, &next);
	for (uint32_t name = 0; name < job->reader->names.count; name++)
		if (summary.functions[name].seen)
			print_caller(&out, &summary, name, &next);
	for (size_t kind = 0; kind < KINDS_OF_NAME; kind++)
		map_deinit(&out.numbers[kind]);
	return NULL;
}

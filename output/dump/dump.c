#include "output/dump/dump.h"

#include "output/places.h"
#include "output/signal_note.h"

#include <inttypes.h>

const struct dump_format dump_formats[DUMP_FORMAT_COUNT] = {
	{ "chrome", "Trace Event JSON, for chrome://tracing and Perfetto",
	  WALK_BY_THREAD | WALK_JOIN_LEAVES, false, true, dump_chrome, false },
	{ "perfetto", "Perfetto's protobuf track events", WALK_BY_TIME, true, true, dump_perfetto,
	  false },
	{ "flame-graph", "Folded stacks, for flamegraph.pl", TOTALS_WALK, false, false,
	  dump_flame_graph, true },
	{ "svg", "A flame graph that needs only a browser", TOTALS_WALK, false, false, dump_svg,
	  true },
	{ "graphviz", "The call graph, for dot", TOTALS_WALK, false, false, dump_graphviz, false },
	{ "mermaid", "The call graph, as a Mermaid flowchart", TOTALS_WALK, false, false,
	  dump_mermaid, false },
	{ "pprof", "A profile for pprof", TOTALS_WALK, true, false, dump_pprof, true },
	{ "json", "One call on each line, for scripts", WALK_BY_TIME, false, true, dump_json,
	  false },
	{ "dmtrace", "An Android method trace", TOTALS_WALK, true, false, dump_dmtrace, false },
	{ "firefox", "A profile for the Firefox Profiler", FIREFOX_WALK, false, true, dump_firefox,
	  false },
	{ "callgrind", "The call graph, for KCachegrind and callgrind_annotate", TOTALS_WALK, false,
	  false, dump_callgrind, false },
};

void dump_collect_paths(const struct dump_job *job, uint32_t max_depth, struct call_tree *tree)
{
	tree->max_depth = max_depth;
	if (!job->inlined)
		call_tree_collect(tree, job->reader, job->walker);
	else if (!places_collect_inlined(tree, job->reader, job->walker, job->inlined))
		warner_say(&job->warner, PLACES_LACKING, "--inline", job->reader->path);
	if (tree->cut)
		dump_warn_of_depth(job, max_depth);
}

void dump_warn_of_depth(const struct dump_job *job, uint32_t max_depth)
{
	warner_say(&job->warner,
		   "calls more than %" PRIu32
		   " deep are counted as time of their ancestor at that depth",
		   max_depth);
}

const char *dump_process_name(const struct reader *reader, const struct trace_thread *thread)
{
	// A leader comes before the other threads of its process.
	for (size_t i = thread->index + 1; i--;)
		if (reader->threads.items[i]->tid == thread->pid &&
		    !reader->threads.items[i]->is_goroutine)
			return reader->threads.items[i]->name;
	return reader_program(reader);
}

char *dump_note_name(const struct reader *reader, const struct step *step)
{
	if (step->kind <= STEP_LEAF)
		return text_copy("deeper calls are left out");
	if (step->kind == STEP_SIGNAL)
		return signal_note_text(reader, step->number);
	return text_format("lost %" PRIu64 " event%s", step->number, step->number == 1 ? "" : "s");
}

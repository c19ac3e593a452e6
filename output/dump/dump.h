/// Exports for other tools. Each walks the trace itself, in the way that suits its format.
#pragma once

#include "output/sink.h"
#include "trace/read/walker.h"

struct dump_options {
	uint64_t sample_time; ///< The nanoseconds that one count of a folded stack stands for.
	bool no_args, arg_names, srcline;
};

struct place_finder;

struct dump_job {
	struct reader *reader;
	const struct walk_options *walk;
	struct walker *walker; ///< Made from those, with the format's mode.
	struct dump_options options;
	struct sink *sink;
	struct warner warner;
	const struct place_finder
		*inlined; ///< For --inline, with which the walker has WALK_PLACES. Else NULL.
};

typedef struct error *dump_function(const struct dump_job *job);

struct dump_format {
	const char *name, *summary;
	unsigned walk_mode;
	bool binary;
	bool has_values; ///< It includes arguments and results.
	dump_function *run;
	bool has_paths; ///< It uses dump_collect_paths().
};

#define DUMP_FORMAT_COUNT 11
extern const struct dump_format dump_formats[DUMP_FORMAT_COUNT];

dump_function dump_chrome, dump_perfetto, dump_flame_graph, dump_svg, dump_graphviz, dump_mermaid,
	dump_pprof, dump_json, dump_dmtrace, dump_firefox, dump_callgrind;

#define FIREFOX_WALK (WALK_BY_THREAD | WALK_SAMPLED)

/// Formats that repeat each path in full would be quadratic in a deep recursion.
#define DUMP_MAX_DEPTH 4096

/// Perfetto nests 255 slices. The last level is kept for notes.
#define PERFETTO_MAX_DEPTH 254

/// Whether a step is that of a call which a format that nests `max_depth` calls must leave out.
static inline bool dump_is_too_deep(const struct step *step, uint32_t max_depth)
{
	return UNLIKELY(step->depth >= max_depth) && step->kind <= STEP_LEAF;
}

/// Whether such a step starts what is left out, so that a note should stand in its place.
static inline bool dump_starts_cut(const struct step *step, uint32_t max_depth)
{
	return step->depth == max_depth && step->kind != STEP_LEAVE;
}

void dump_warn_of_depth(const struct dump_job *job, uint32_t max_depth);

struct call_tree;

/// Fills `tree` down to `max_depth`, and warns if calls go deeper.
void dump_collect_paths(const struct dump_job *job, uint32_t max_depth, struct call_tree *tree);

/// The name of the process that `thread` belongs to.
const char *dump_process_name(const struct reader *reader, const struct trace_thread *thread);

/// Its id, kept apart from every thread's if it is a goroutine.
static inline int64_t dump_thread_number(const struct trace_thread *thread)
{
	return thread->tid + (thread->is_goroutine ? INT64_C(100000000) : 0);
}

/// What a signal, a loss or a call that is too deep is called on a timeline. The caller frees it.
char *dump_note_name(const struct reader *reader, const struct step *step);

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

#define DUMP_FORMAT_COUNT 9
extern const struct dump_format dump_formats[DUMP_FORMAT_COUNT];

dump_function dump_chrome, dump_perfetto, dump_flame_graph, dump_svg, dump_graphviz, dump_mermaid,
	dump_pprof, dump_json, dump_dmtrace;

/// Formats that repeat each path in full would be quadratic in a deep recursion.
#define DUMP_MAX_DEPTH 4096

struct call_tree;

/// Fills `tree` down to `max_depth`, and warns if calls go deeper.
void dump_collect_paths(const struct dump_job *job, uint32_t max_depth, struct call_tree *tree);

/// The name of the process that `thread` belongs to.
const char *dump_process_name(const struct reader *reader, const struct trace_thread *thread);

/// What a signal or a loss is called on a timeline. The caller frees it.
char *dump_note_name(const struct reader *reader, const struct step *step);

/// The profile as one web page: its tables, each function's slowest calls, a flame graph and a
/// timeline. html.c writes the markup, and data.c the figures that the scripts draw.
#pragma once

#include "output/sink.h"
#include "trace/read/walker.h"

struct page_options {
	const struct walk_options *walk;
	const char *trace_path;	  ///< For the commands that the page offers.
	const char *command_line; ///< That which makes the page.
	bool no_args, arg_names;
};

/// `walker` must be new, and made from `options->walk` with TOTALS_WALK. Walks the trace twice. The
/// page's size does not grow with the number of calls.
MUST_USE struct error *page_print(struct reader *reader, struct walker *walker,
				  const struct page_options *options, struct sink *sink);

/// Shares out self time by where samples have found the code: among lines, or among inlined
/// functions.
#pragma once

#include "output/call_tree.h"
#include "output/summary.h"

/// The mode that the walker must be made with.
#define PLACES_WALK (TOTALS_WALK | WALK_PLACES)

/// A warning's format, for an option and a trace.
#define PLACES_LACKING                                                                             \
	"%s needs samples, and what is shown of %s has none; --fast and --srcline keep them"

enum { PLACE_MOST_INLINED = 32 };

/// What a module's debug information says of an address. Its texts last as long as its finder.
struct place {
	uint64_t entry;	  ///< Of the function that it lies in.
	const char *file; ///< NULL if it is not known.
	uint32_t line;
	size_t count;
	const char *inlined[PLACE_MOST_INLINED]; ///< Their symbols, outermost first.
};

struct place_finder {
	/// `out` is zeroed.
	void (*find)(void *context, const struct trace_module *module, uint64_t address,
		     struct place *out);
	void *context;
};

// These walk the trace, and return how many samples they have met.

/// As summary_collect(), with a group for each line of each function.
uint64_t places_summarize_lines(struct summary *summary, struct walker *walker,
				const struct place_finder *finder);

/// As summary_collect(), with a row for each inlined function, which `reader` gains.
uint64_t places_summarize_inlined(struct summary *summary, struct reader *reader,
				  struct walker *walker, const struct place_finder *finder);

/// As call_tree_collect(), with nodes for those.
uint64_t places_collect_inlined(struct call_tree *tree, struct reader *reader,
				struct walker *walker, const struct place_finder *finder);

/// All that the page shows, from two walks. The first takes totals, and finds which calls are slow
/// or long. The second draws the timeline, and reads those calls' values.
#pragma once

#include "output/call_tree.h"
#include "output/page/page.h"
#include "output/page/timeline.h"
#include "output/profile/profile.h"
#include "output/slow.h"

/// A zeroed one is empty.
struct page_figures {
	struct summary summary;
	struct profile profile;
	struct call_tree tree;
	struct timeline timeline;
	/// By name, or NULL for one with no call. The `text` of a slow call is its caption.
	VEC(struct slow_study *) studies;
};

/// `*figures` must be empty, and must be released even after an error.
MUST_USE struct error *page_figures_collect(struct page_figures *figures, struct reader *reader,
					    struct walker *walker,
					    const struct page_options *options);
void page_figures_deinit(struct page_figures *figures);
#define page_figures_cleanup page_figures_deinit

/// One JSON object, which is safe inside a script element. model.js reads it.
void page_figures_print(const struct page_figures *figures, const struct page_options *options,
			struct sink *sink);

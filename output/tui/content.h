/// What the tui's panes hold, and the text of their rows. It knows no terminal.
#pragma once

#include "output/slow.h"
#include "output/tui/calls.h"
#include "output/tui/options.h"

#define NO_NAME UINT32_MAX

struct content {
	struct reader *reader;
	struct summary summary;
	struct pane panes[PANE_COUNT]; ///< Those never opened have no rows.
	struct call_list calls;
	struct line_printer *printer;
	struct line_style style;
	unsigned graph_fields;
	struct report_options report;
	report_rows report_rows;       ///< One for each node of its pane but the root.
	struct table_column sorted_by; ///< Holds the text that content_sort() gives.
	/// For each pane of text, lines that end in NUL. A node's name is its offset.
	struct buffer texts[PANE_COUNT - PANE_INFO];
	struct slow_study slow; ///< A node's `calls` count its call among these from 1.
	const struct walk_options *options;
	struct walk_options one_call; ///< What the replay has in their place, for a slow call.
	bool unicode;
};

/// The pieces of one row. All are valid UTF-8 with no control characters.
struct row_text {
	struct sink figures; ///< The fixed columns at the left.
	struct sink branches;
	struct sink label;
};

void row_text_cleanup(struct row_text *text);

/// `calls` has all but its items set.
void content_init(struct content *content, struct call_list calls,
		  const struct tui_options *screens, bool unicode);
void content_deinit(struct content *content);

/// Adds steps to a content's summary and graph. content_refresh() must follow.
extern const struct collector content_collector;

/// Not if a column needs whole calls, since a part may end within one.
bool content_can_be_read_in_parts(const struct content *content);

/// Brings the graph and the report up to date, and keeps their cursors and their order.
void content_refresh(struct content *content);

/// These fill their pane anew.
void content_open_function(struct content *content, uint32_t name);
void content_open_report(struct content *content);
void content_open_replay(struct content *content);
MUST_USE struct error *content_open_slow(struct content *content, uint32_t name);

/// Fills the replay with only the slow call at this node of its pane. False if that is none.
bool content_open_slow_call(struct content *content, uint32_t node);

/// May be called once.
void content_open_info(struct content *content);

/// Goes on to the pane's next sort order, and says which that is. NULL if it has none.
const char *content_sort(struct content *content, struct pane *pane);

/// The function that a node stands for, among the reader's names, or NO_NAME.
uint32_t content_name(const struct content *content, const struct pane *pane, uint32_t node);

/// The node's total time, in percent of all threads'.
double content_share(const struct content *content, const struct pane *pane, uint32_t node);

/// How many steps the node is indented by, and how wide a step is at most.
size_t content_level(const struct content *content, const struct pane *pane, uint32_t node);
#define LEVEL_WIDTH 3

void content_header(const struct content *content, const struct pane *pane, struct sink *out);
void content_label(struct content *content, const struct pane *pane, uint32_t node,
		   struct sink *out);

/// The outermost `hidden_levels` of indentation are left out. The caller releases the result.
struct row_text content_row(struct content *content, const struct pane *pane, struct pane_row row,
			    size_t hidden_levels);

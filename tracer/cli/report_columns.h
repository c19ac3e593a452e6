/// A report's columns and their order, as `report`, `live --report` and `tui` ask for them.
#pragma once

#include "cli/parser.h"
#include "output/report.h"

/// The options as they were given, since what they mean depends on others that may come later.
struct report_columns {
	const char *const *fields; ///< Each -f, or NULL.
	const char *keys;	   ///< -s, or NULL.
	bool averages;
	unsigned time; ///< REPORT_TOTAL or REPORT_SELF: the one that `avg` and the like stand for.
};

/// -s, --avg-total and --avg-self, for a struct report_columns. It goes on under the title before
/// it.
extern const struct option_group report_order_group;

/// Sets the fields and the keys of `report`, whose `tasks` must be set. Any fields and first key
/// that it has are the defaults.
MUST_USE struct error *report_columns_resolve(const struct report_columns *columns,
					      struct report_options *report);

/// Leaves out each -f that only the replay understands, for a command whose -f takes `names`.
/// One file of options can then serve both.
void report_columns_forget_replay_fields(struct invocation *invocation,
					 struct report_columns *columns, const char *const *names);

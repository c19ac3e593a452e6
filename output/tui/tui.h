/// The terminal view: the call graph, the report, one function's callers and callees, and a
/// replay that folds.
#pragma once

#include "output/tui/options.h"

/// Takes over the terminal on standard input and output until the user quits. `walker` must have
/// been made from `options` with TOTALS_WALK. Nothing else may print meanwhile.
MUST_USE struct error *tui_run(struct reader *reader, struct walker *walker,
			       const struct walk_options *options,
			       const struct tui_options *screens);

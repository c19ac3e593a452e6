/// A line for each entry, return and event, with no indentation: `replay --flat`, and `dump` with
/// no format. The walker must not join leaves.
#pragma once

#include "output/line.h"

/// `number` counts the lines from 0.
void raw_print_flat(const struct reader *reader, const struct step *step, uint64_t number,
		    struct sink *sink);

/// Each thread in turn. The walker must have WALK_BY_THREAD.
void raw_print_dump(const struct reader *reader, struct walker *walker,
		    const struct line_style *style, struct sink *sink);

/// Whether the step has a line. A probe's two steps have one between them.
bool raw_has_line(const struct reader *reader, const struct step *step);

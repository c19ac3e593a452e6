/// -L: chooses functions by their source files.
#pragma once

#include "base/vec.h"
#include "trace/pattern.h"

struct source_rule {
	char *text;
	struct pattern_set *wild; ///< NULL if `text` is part of a path.
	bool hides, matched;
};

/// A zeroed one hides nothing.
struct source_filter {
	VEC(struct source_rule) rules;
	bool chooses; ///< Some rule has no @hide, so a function must match one of those.
	bool saw_source;
};

/// `texts` are FILE[@hide] and end in NULL. Needs source_filter_deinit() even after a failure.
MUST_USE struct error *source_filter_init(struct source_filter *filter, const char *const *texts,
					  enum match_style style);
void source_filter_deinit(struct source_filter *filter);

/// `file` is NULL for a function whose source is not known.
bool source_filter_hides(struct source_filter *filter, const char *file);

void source_filter_warn(const struct source_filter *filter, const struct warner *warner);

/// One `PATTERN[@ITEM,...]` of -T, -F, -N, -H or -C, taken apart.
#pragma once

#include "calls/filtering.h"
#include "trace/condition.h"

struct trigger {
	char *pattern;	  ///< PATTERN[@MODULE]
	unsigned actions; ///< enum trigger_action
	uint32_t depth;
	uint64_t time; ///< For ACTION_TIME, or how long a call must last for ACTION_FINISH.
	struct function_style style;
	bool keeps_site; ///< As record --callsite does.
	struct condition condition;
};

/// `actions` are those that `option` itself stands for. `out` needs trigger_deinit() after a
/// success.
MUST_USE struct error *trigger_parse(const char *option, const char *text, unsigned actions,
				     enum match_style style, struct trigger *out);
void trigger_deinit(struct trigger *trigger);

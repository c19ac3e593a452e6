/// One `PATTERN[@ITEM,...]` of -T, -F, -N, -H or -C, taken apart.
#pragma once

#include "trace/condition.h"

enum action {
	ACTION_FILTER = 1 << 0,
	ACTION_NOTRACE = 1 << 1,
	ACTION_HIDE = 1 << 2,
	ACTION_CALLER = 1 << 3, ///< -C
	ACTION_DEPTH = 1 << 4,
	ACTION_TIME = 1 << 5,
	ACTION_TRACE = 1 << 6,
	ACTION_TRACE_ON = 1 << 7,
	ACTION_TRACE_OFF = 1 << 8,
	ACTION_FINISH = 1 << 9,
};

struct trigger {
	char *pattern;	  ///< PATTERN[@MODULE]
	unsigned actions; ///< enum action
	uint32_t depth;
	uint64_t time; ///< For ACTION_TIME, or how long a call must last for ACTION_FINISH.
	struct function_style style;
	struct condition condition;
};

/// `actions` are those that `option` itself stands for. The caller frees `out->pattern`, which is
/// set only on success.
MUST_USE struct error *trigger_parse(const char *option, const char *text, unsigned actions,
				     struct trigger *out);

/// One `PATTERN[@ITEM,...]` of -T, -F, -N, -H or -C, taken apart.
#pragma once

#include "base/buffer.h"
#include "calls/filtering.h"
#include "trace/condition.h"

/// More bits beside enum trigger_action. The recorder sees none of these, so they hold for every
/// call of the function.
enum standing_action {
	ACTION_COLOR = 1 << 16,
	ACTION_BACKTRACE = 1 << 17,
	ACTION_CALLSITE = 1 << 18,
	ACTION_READ = 1 << 19,
	ACTION_ARGUMENTS = 1 << 20,
	ACTION_RESULT = 1 << 21,
	EVERY_ACTION = (1 << 22) - 1,
};

struct trigger {
	char *pattern;	  ///< PATTERN[@MODULE]
	unsigned actions; ///< enum trigger_action and enum standing_action
	unsigned clears;  ///< The actions of earlier triggers that it takes back.
	uint32_t depth;
	uint64_t time;	///< For ACTION_TIME, or how long a call must last for ACTION_FINISH.
	uint64_t size;	///< For ACTION_SIZE and ACTION_SMALL.
	uint8_t tint;	///< enum tint
	uint8_t gauges; ///< For ACTION_READ: a bit for each enum gauge.
	struct buffer arguments, results; ///< What -A and -R would have after the pattern.
	struct condition condition;
};

/// `actions` are those that `option` itself stands for. `out` needs trigger_deinit() after a
/// success.
MUST_USE struct error *trigger_parse(const char *option, const char *text, unsigned actions,
				     enum match_style style, struct trigger *out);
void trigger_deinit(struct trigger *trigger);

/// The action that is this word alone, in any of its spellings, or 0.
unsigned trigger_action_named(const char *word);

/// The replay view: calls in time order, one line for each entry and return.
#pragma once

#include "output/line.h"

/// The mode that the walker must be made with, by default.
#define REPLAY_WALK (WALK_BY_TIME | WALK_JOIN_LEAVES)

struct replay_options {
	struct line_style style;
	uint32_t column_offset; ///< --column-view: how many levels each thread lies right of the
				///< last.
	bool fold, no_merge, task_newline, flat;
	bool live; ///< The walker has WALK_FORGET.
};

static inline unsigned replay_walk_mode(const struct replay_options *options)
{
	return options->no_merge || options->flat ? WALK_BY_TIME : REPLAY_WALK;
}

struct replay;

/// The reader and the sink must outlive the replay.
struct replay *replay_new(const struct reader *reader, const struct replay_options *options,
			  struct sink *sink);
void replay_free(struct replay *replay);
DEFINE_SCOPED(replay, replay_free)

/// Prints steps until the walker has none or the sink fails. For a followed trace, call it again
/// after each refresh.
void replay_print(struct replay *replay, struct walker *walker);

/// A quick path for history_take(), for the calls that a -F with a condition on their result or
/// time turns down. On a busy server that is nearly every call.
#pragma once

#include "source/history.h"

/// Passes over the whole calls with which `batch` starts, and of which trace/verdicts.h would show
/// nothing. Returns how many words those are.
size_t skim_refused_calls(struct space *space, struct history *history,
			  const struct packet_batch *batch);

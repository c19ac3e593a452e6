/// What the exports of single calls attach to each: values, source, and why a frame opened or
/// closed.
#pragma once

#include "output/call_values.h"
#include "output/dump/dump.h"

/// Set it up with details_of().
struct details {
	const struct dump_options *options;
	struct call_values values;
	void (*add)(void *context, const char *key, const char *text);
	void *context;
};

/// `add` is called with each key that has a text.
struct details details_of(const struct dump_job *job,
			  void (*add)(void *context, const char *key, const char *text),
			  void *context);
void details_deinit(struct details *details);

/// Those of an entry, a leave, or both for a leaf.
void details_add(struct details *details, const struct step *step);

/// False if details_add() would certainly add none.
static inline bool details_are_likely(const struct details *details, const struct step *step)
{
	return (step->kind != STEP_LEAVE &&
		(step->arguments.size || step->frame->opening || details->options->srcline)) ||
	       (step->kind != STEP_ENTER && (step->result.size || step->closing));
}

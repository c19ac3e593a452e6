/// What follows a call's name, as in `(37) = -1 /* unwound */`. It is made when the
/// call ends, so the arguments of the open calls are held until then.
#pragma once

#include "output/call_values.h"
#include "trace/read/walker.h"

/// Set up `values` and `no_args`, and zero the rest. It is for a walk by thread.
struct captions {
	struct call_values values;
	bool no_args;
	struct buffer held; ///< The open calls' arguments, outermost first.
	VEC(size_t) starts; ///< Where each one's are.
};

void captions_deinit(struct captions *captions);
#define captions_cleanup captions_deinit

/// Must see each step, after any captions_make() for it.
static inline void captions_follow(struct captions *captions, const struct step *step)
{
	if (step->kind == STEP_ENTER) {
		VEC_PUSH(&captions->starts, captions->held.size);
		if (step->arguments.size)
			buffer_append(&captions->held, step->arguments.bytes, step->arguments.size);
	} else if (step->kind == STEP_LEAVE) {
		captions->held.size = captions->starts.items[--captions->starts.count];
	}
}

/// For a leave or a leaf. The arguments and the result are each cut at about `limit` bytes. The
/// caller frees it. NULL if there is nothing to say.
char *captions_make(struct captions *captions, const struct step *step, size_t limit);

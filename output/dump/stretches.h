/// One thread's time as a list of stretches, each spent at one node of its call tree. When there
/// are too many, those of one node within a window of time become one, so each node's sum stays
/// exact.
#pragma once

#include "base/vec.h"

struct stretch {
	uint64_t start;	 ///< On the wall clock.
	uint64_t length; ///< On the clock that durations use.
	uint32_t node;
};

/// Set `most`, and zero the rest.
struct stretches {
	VEC(struct stretch) list;
	size_t most;	    ///< It is raised if the nodes alone are more.
	uint64_t window;    ///< 0 while none have been merged.
	VEC(size_t) latest; ///< By node: the place of its last stretch plus one, or 0.
};

void stretches_deinit(struct stretches *stretches);

/// They must come in order of time.
void stretches_add(struct stretches *stretches, struct stretch stretch);

/// After the last: lays the merged ones of each window end to end.
void stretches_finish(struct stretches *stretches);

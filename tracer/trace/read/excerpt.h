/// The newest part of a trace that is being followed, and whose older part is thrown away. It can
/// be saved as a trace of its own, like one that --last has made.
#pragma once

#include "base/error.h"

#include <stdio.h>

/// Set `fd`, and zero the rest.
struct excerpt {
	int fd;
	uint64_t start; ///< Of the first chunk that is still needed, or 0.
	FILE *records;	///< The chunks of records before that.
};

void excerpt_deinit(struct excerpt *excerpt);
#define excerpt_cleanup excerpt_deinit

/// Lets go of the chunks that end by `offset`. Returns where those that it needs start.
uint64_t excerpt_advance(struct excerpt *excerpt, uint64_t offset);

/// Writes the chunks that end by `offset` to `out`, as a trace that ends at `time`.
MUST_USE struct error *excerpt_save(struct excerpt *excerpt, uint64_t offset, uint64_t time,
				    int out, const char *path);

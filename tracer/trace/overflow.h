/// A queue of bytes whose older part goes to a temporary file once it is large. A byte's position
/// counts all that were added before it.
#pragma once

#include "base/buffer.h"

/// How much is held in memory before it goes to the file.
#define OVERFLOW_MEMORY (256u << 10)

/// A zeroed one is empty.
struct overflow {
	uint64_t start, end; ///< The positions of its first byte, and after its last.

	struct buffer newest; ///< From `newest_at` to `end`.
	uint64_t newest_at;
	struct buffer window; ///< A part of the file, from `window_at` on.
	uint64_t window_at, file_at;
	int fd;
	bool has_file;
};

void overflow_deinit(struct overflow *queue);

void overflow_append(struct overflow *queue, const void *bytes, size_t size);

/// Moves what is in memory to the file, if that is due. False if it cannot.
bool overflow_settle(struct overflow *queue);

/// These take bytes that were added with no overflow_settle() between them. False if the file
/// fails.
bool overflow_rewrite(struct overflow *queue, uint64_t position, const void *bytes, size_t size);

/// The bytes at `start`, valid until the next call. NULL if the file fails.
const uint8_t *overflow_peek(struct overflow *queue, size_t size);

void overflow_drop_first(struct overflow *queue, uint64_t size);

/// Drops the bytes from `position` on.
void overflow_truncate(struct overflow *queue, uint64_t position);

/// Text that is worked out once and copied into the output many times.
#pragma once

#include "base/buffer.h"

#include <string.h>

#define SNIPPET_BLOCK 32

/// Its owner frees `text`, which can be read up to a whole number of blocks.
struct snippet {
	char *text;
	size_t length;
};

/// Leaves the buffer empty.
static inline struct snippet snippet_take(struct buffer *buffer)
{
	size_t length = buffer->size;
	memset(buffer_reserve(buffer, SNIPPET_BLOCK), 0, SNIPPET_BLOCK);
	return (struct snippet){ buffer_take_text(buffer), length };
}

/// Needs SNIPPET_BLOCK bytes beyond the length: whole blocks are quicker than a call of memcpy().
static inline char *put_snippet(char *at, struct snippet snippet)
{
	memcpy(at, snippet.text, SNIPPET_BLOCK);
	if (UNLIKELY(snippet.length > SNIPPET_BLOCK))
		memcpy(at, snippet.text, snippet.length);
	return at + snippet.length;
}

/// Buffered output for views. After a failed write the rest is dropped, so a view need only look
/// at `error` to stop early.
#pragma once

#include "base/buffer.h"

#include <string.h>

#define SINK_FLUSH_SIZE (64u << 10)

/// Set `fd` and `color`, and zero the rest. With a negative `fd`, everything stays in `buffer`.
struct sink {
	struct buffer buffer;
	int fd;
	int error; ///< An errno value, or 0.
	bool color;
};

void sink_flush(struct sink *sink);

/// Does not flush.
void sink_deinit(struct sink *sink);
#define sink_cleanup sink_deinit

/// Returns room for `size` bytes. sink_commit() takes the end of what was put there.
static inline char *sink_reserve(struct sink *sink, size_t size)
{
	struct buffer *buffer = &sink->buffer;
	if (UNLIKELY(buffer->capacity - buffer->size <= size))
		buffer_reserve(buffer, size + 1);
	return (char *)buffer->bytes + buffer->size;
}

/// For after appending to `buffer` directly.
static inline void sink_flush_if_full(struct sink *sink)
{
	if (UNLIKELY(sink->buffer.size >= SINK_FLUSH_SIZE))
		sink_flush(sink);
}

static inline void sink_commit(struct sink *sink, const char *end)
{
	sink->buffer.size = (size_t)(end - (const char *)sink->buffer.bytes);
	sink_flush_if_full(sink);
}

static inline void sink_write(struct sink *sink, const void *bytes, size_t size)
{
	if (size)
		sink_commit(sink, mempcpy(sink_reserve(sink, size), bytes, size));
}

static inline void sink_text(struct sink *sink, const char *text)
{
	sink_write(sink, text, strlen(text));
}

void sink_printf(struct sink *sink, const char *format, ...) PRINTF(2, 3);

/// Writes untrusted text as escape_append() makes it.
void sink_escaped(struct sink *sink, const char *text);

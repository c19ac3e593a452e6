/// The little of the protocol buffer encoding that pprof and Perfetto need.
#pragma once

#include "base/encode.h"
#include "base/escape.h"

#include <string.h>

enum wire_type { WIRE_VARINT = 0, WIRE_LENGTH = 2 };

static inline void proto_number(struct buffer *out, unsigned field, uint64_t value)
{
	encode_append_uleb(out, field << 3 | WIRE_VARINT);
	encode_append_uleb(out, value);
}

/// Starts a message, a string or a packed list. Pass the result to proto_end().
static inline size_t proto_begin(struct buffer *out, unsigned field)
{
	encode_append_uleb(out, field << 3 | WIRE_LENGTH);
	encode_append_uleb(out, 0);
	return out->size;
}

static inline void proto_end(struct buffer *out, size_t start)
{
	uint8_t length[ULEB_MAX_SIZE];
	size_t size = out->size - start, extra = (size_t)(encode_uleb(length, size) - length) - 1;
	if (extra) {
		buffer_reserve(out, extra);
		memmove(out->bytes + start + extra, out->bytes + start, size);
		out->size += extra;
	}
	memcpy(out->bytes + start - 1, length, extra + 1);
}

/// A string field must be UTF-8, and its readers print it on terminals, so `text` is escaped.
static inline void proto_text(struct buffer *out, unsigned field, const char *text)
{
	size_t start = proto_begin(out, field);
	escape_append(out, text);
	proto_end(out, start);
}

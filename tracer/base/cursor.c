#include "base/cursor.h"

#include <string.h>

const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (cursor->failed || size > cursor_left(cursor)) {
		cursor->failed = true;
		cursor->at = cursor->end;
		return NULL;
	}
	const uint8_t *bytes = cursor->at;
	if (size)
		cursor->at += size;
	return bytes;
}

uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor_bytes(cursor, size);
	uint64_t value = 0;
	for (size_t i = 0; bytes && i < size; i++)
		value |= (uint64_t)bytes[i] << (8 * i);
	return value;
}

int64_t cursor_signed(struct cursor *cursor, size_t size)
{
	return sign_extend(cursor_unsigned(cursor, size), 8 * size);
}

static uint64_t read_leb(struct cursor *cursor, size_t *bits)
{
	uint64_t value = 0;
	for (*bits = 0; *bits < 64;) {
		uint64_t byte = cursor_unsigned(cursor, 1);
		value |= (byte & 0x7f) << *bits;
		*bits += 7;
		if (!(byte & 0x80))
			return cursor->failed ? 0 : value;
	}
	cursor_bytes(cursor, UINT64_MAX);
	return 0;
}

uint64_t cursor_uleb(struct cursor *cursor)
{
	size_t bits;
	return read_leb(cursor, &bits);
}

int64_t cursor_sleb(struct cursor *cursor)
{
	size_t bits;
	uint64_t value = read_leb(cursor, &bits);
	return sign_extend(value, bits);
}

const char *cursor_text(struct cursor *cursor)
{
	size_t left = cursor_left(cursor);
	size_t length = left ? strnlen((const char *)cursor->at, left) : 0;
	const uint8_t *text = cursor_bytes(cursor, length + 1);
	return text ? (const char *)text : "";
}

#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

uint8_t *buffer_reserve(struct buffer *buffer, size_t size)
{
	if (!buffer->bytes || buffer->capacity - buffer->size < size) {
		buffer->capacity = MAX(buffer->size + size, 2 * buffer->capacity + 64);
		buffer->bytes = mem_resize(buffer->bytes, buffer->capacity, 1);
	}
	return buffer->bytes + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_reserve(buffer, size), bytes, size);
	buffer->size += size;
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_append_unsigned(struct buffer *buffer, uint64_t value)
{
	char digits[20], *end = digits + sizeof(digits), *at = end;
	do
		*--at = (char)('0' + value % 10);
	while (value /= 10);
	buffer_append(buffer, at, (size_t)(end - at));
}

void buffer_append_signed(struct buffer *buffer, int64_t value)
{
	if (value < 0)
		buffer_append(buffer, "-", 1);
	buffer_append_unsigned(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buffer_append_hex(struct buffer *buffer, uint64_t value)
{
	char digits[18], *end = digits + sizeof(digits), *at = end;
	for (; value; value >>= 4)
		*--at = "0123456789abcdef"[value % 16];
	if (at != end)
		*--at = 'x';
	*--at = '0';
	buffer_append(buffer, at, (size_t)(end - at));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
	char *room = (char *)buffer_reserve(buffer, 1);
	size_t room_size = buffer->capacity - buffer->size;
	va_list first;
	va_copy(first, arguments);
	int length = vsnprintf(room, room_size, format, first);
	va_end(first);
	if (length < 0)
		return;
	size_t needed = (size_t)length + 1;
	if (needed > room_size)
		vsnprintf((char *)buffer_reserve(buffer, needed), needed, format, arguments);
	buffer->size += (size_t)length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

const char *buffer_text(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = 0;
	return (const char *)buffer->bytes;
}

char *buffer_take_text(struct buffer *buffer)
{
	buffer_text(buffer);
	char *text = (char *)buffer->bytes;
	*buffer = (struct buffer){ 0 };
	return text;
}

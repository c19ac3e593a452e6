/// Numbers and text, written as a C programmer would. All input bytes are little-endian.
#pragma once

#include "base/buffer.h"

/// An integer of up to 16 bytes, in decimal.
void literal_decimal(struct buffer *out, const uint8_t *bytes, size_t size, bool is_signed);

/// The shortest digits that read back as the same IEEE number of 2, 4, 8 or 16 bytes.
void literal_float(struct buffer *out, const uint8_t *bytes, size_t size);

/// The same for a double, with an exponent wherever Python gives it one.
void literal_python_float(struct buffer *out, uint64_t bits);

/// The same for the x87's 10 bytes, first rounded to a float or a double if that is the size given.
void literal_x87(struct buffer *out, const uint8_t *bytes, size_t rounded_size);

/// Text with escapes for `quote` (which may be 0), backslashes, controls and bad UTF-8.
void literal_escaped(struct buffer *out, const void *text, size_t size, char quote);

/// A character in single quotes: one byte, or with `is_wide` a Unicode code point.
void literal_character(struct buffer *out, uint32_t code, bool is_wide);

/// Linux's name for an errno value, or its number.
void literal_error_number(struct buffer *out, int64_t number);

/// The length of the UTF-8 sequence at `bytes` if it is valid and safe to show, else 0.
size_t literal_character_length(const uint8_t *bytes, size_t size);

/// The bit fields of instruction words.
#pragma once

#include "base/cursor.h"

/// Bits `high` down to `low`.
static inline uint32_t field(uint32_t word, unsigned high, unsigned low)
{
	return word >> low & (UINT32_MAX >> (31 - high + low));
}

static inline bool flag(uint32_t word, unsigned bit)
{
	return word >> bit & 1;
}

static inline int64_t signed_field(uint32_t word, unsigned high, unsigned low)
{
	return sign_extend(word >> low, high - low + 1);
}

static inline bool fits_signed(int64_t value, unsigned width)
{
	return sign_extend((uint64_t)value, width) == value;
}

static inline uint32_t word_at(const uint8_t *bytes)
{
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline void put_word(uint8_t *bytes, uint32_t word)
{
	for (int i = 0; i < 4; i++)
		bytes[i] = (uint8_t)(word >> 8 * i);
}

/// The initialiser of an array that holds `word`.
#define WORD_BYTES(word)                                                                           \
	{                                                                                          \
		(word) & 255, (word) >> 8 & 255, (word) >> 16 & 255, (word) >> 24                  \
	}

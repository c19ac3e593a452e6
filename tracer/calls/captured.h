/// The parts of captured bytes whose size varies. calls/capture.c writes them and trace/values.c
/// reads them; docs/values.md describes the whole. Freestanding.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/// The most bytes that one entry or return captures.
#define CAPTURED_MAX_SIZE 4096

/// A text is a 16-bit header, then as many bytes as the header's low bits say.
enum {
	CAPTURED_TEXT_HEADER = 2,
	CAPTURED_TEXT_LENGTH = 0x3fff,
	CAPTURED_TEXT_CUT = 0x4000,
	CAPTURED_TEXT_UNREADABLE = 0x8000,
};

/// A text in a variant is empty unless the tag at `at` is one of `count` values from `low` on, or
/// with `is_negated` none of them.
struct text_guard {
	uint64_t low;
	uint16_t at, count;
	uint8_t size;
	bool is_negated;
};

static inline bool text_guard_holds(struct text_guard guard, const uint8_t *captured)
{
	uint64_t tag = 0, mask = 0;
	for (unsigned i = guard.size; i--; mask = mask << 8 | 0xff)
		tag = tag << 8 | captured[guard.at + i];
	return (((tag - guard.low) & mask) < guard.count) != guard.is_negated;
}

/// A Python object is 8 bytes of number and then one of these, and has a text.
enum captured_object {
	OBJECT_UNKNOWN,
	OBJECT_NONE,
	OBJECT_BOOL,
	OBJECT_INT,
	OBJECT_FLOAT,
	OBJECT_COMPLEX,	  ///< Its text is the imaginary part.
	OBJECT_STR,	  ///< Its number is its length, and its text is UTF-8.
	OBJECT_BYTES,	  ///< Its number is its length.
	OBJECT_OTHER,	  ///< Its text is the name of its type.
	OBJECT_LARGE_INT, ///< Its number is its sign, and its text has 30 bits in each 4 bytes.
};

enum { CAPTURED_OBJECT_KIND = 8, CAPTURED_OBJECT_SIZE = 9 };

/// Each argument that a printf format names is one of these bytes, then 8 bytes of value, widened
/// from its own size. The arguments end with the captured bytes.
enum printf_item {
	PRINTF_REST, ///< No value follows: there are more arguments, which were not captured.
	PRINTF_SIGNED,
	PRINTF_UNSIGNED,
	PRINTF_HEX,
	PRINTF_OCTAL,
	PRINTF_CHAR,
	PRINTF_POINTER,
	PRINTF_STRING, ///< A text follows the pointer.
	PRINTF_DOUBLE,
	PRINTF_X87, ///< Its value has 16 bytes, as has the next one's.
	PRINTF_QUAD,
};

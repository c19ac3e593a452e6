/// How near one word is to another, for suggesting what a mistyped one was meant to be.
#pragma once

#include "base/base.h"

/// How many letters must be added, dropped, replaced or swapped with a neighbour, ignoring case.
/// Any result over `limit` means only that. Very long words are never near.
size_t spelling_distance(const char *a, const char *b, size_t limit);

/// How many slips a word of this length can have and still be recognised.
static inline size_t spelling_tolerance(size_t length)
{
	return length < 4 ? 1 : MIN(length / 4 + 1, 4);
}

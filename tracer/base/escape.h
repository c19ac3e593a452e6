/// Makes untrusted text safe to show.
#pragma once

#include "base/buffer.h"

/// Decodes the UTF-8 character at `text` and returns its length, or 0 if it is not well formed.
size_t utf8_decode(const char *text, uint32_t *character);

/// False for controls, and for characters that break or reorder a line or that XML forbids.
bool character_is_harmless(uint32_t character);

/// Appends `text` with C escapes for control characters, for characters that reorder a line, and
/// for bytes that are not UTF-8. What it appends is one line of valid UTF-8.
void escape_append(struct buffer *out, const char *text);

/// The same, owned by the caller.
char *escape_copy(const char *text);

#include "base/escape.h"

size_t utf8_decode(const char *text, uint32_t *character)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	*character = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t value = bytes[0] & (0x7fu >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 0;
	*character = value;
	return length;
}

bool character_is_harmless(uint32_t character)
{
	bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
	bool breaks_or_reorders = (character >= 0x2028 && character <= 0x202e) ||
				  (character >= 0x2066 && character <= 0x2069);
	bool forbidden_in_xml = character == 0xfffe || character == 0xffff;
	return !control && !breaks_or_reorders && !forbidden_in_xml;
}

void escape_append(struct buffer *out, const char *text)
{
	while (*text) {
		uint32_t character;
		size_t length = utf8_decode(text, &character);
		if (length && character_is_harmless(character)) {
			buffer_append(out, text, length);
			text += length;
			continue;
		}
		char byte = *text++;
		if (byte == '\n' || byte == '\t' || byte == '\r')
			buffer_append_text(out, byte == '\n'   ? "\\n"
						: byte == '\t' ? "\\t"
							       : "\\r");
		else
			buffer_printf(out, "\\x%02x", (uint8_t)byte);
	}
}

char *escape_copy(const char *text)
{
	struct buffer out = { 0 };
	escape_append(&out, text);
	return buffer_take_text(&out);
}

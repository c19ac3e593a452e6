#include "output/quote.h"

#include "base/escape.h"

#include <stdlib.h>

void quote_json(struct sink *sink, const char *text)
{
	sink_text(sink, "\"");
	while (*text) {
		size_t plain = 0;
		while (text[plain] >= ' ' && text[plain] <= '~' && !strchr("\"\\<", text[plain]))
			plain++;
		sink_write(sink, text, plain);
		text += plain;
		if (!*text)
			break;
		uint32_t character;
		size_t length = utf8_decode(text, &character);
		if (!length)
			sink_printf(sink, "\\\\x%02x", (uint8_t)*text);
		else if (character == '"' || character == '\\')
			sink_write(sink, (char[]){ '\\', *text }, 2);
		else if (character == '<' || !character_is_harmless(character))
			sink_printf(sink, "\\u%04x", character);
		else
			sink_write(sink, text, length);
		text += MAX(length, 1);
	}
	sink_text(sink, "\"");
}

/// Escapes `text` as for a terminal, then has `replace` write each byte that is in `special`.
static void quote_with(struct sink *sink, const char *text, const char *special,
		       void (*replace)(struct sink *sink, char byte))
{
	SCOPED(heap) char *safe = escape_copy(text);
	for (const char *at = safe; *at;) {
		size_t plain = strcspn(at, special);
		sink_write(sink, at, plain);
		at += plain;
		if (*at)
			replace(sink, *at++);
	}
}

static void put_xml_entity(struct sink *sink, char byte)
{
	sink_printf(sink, "&#%d;", byte);
}

void quote_xml(struct sink *sink, const char *text)
{
	quote_with(sink, text, "<>&\"'", put_xml_entity);
}

static void put_doubled(struct sink *sink, char byte)
{
	sink_write(sink, (char[]){ byte, byte }, 2);
}

void quote_csv(struct sink *sink, const char *text)
{
	const char *quote = strpbrk(text, "\",;") ? "\"" : "";
	char first = text[strspn(text, " ")];
	sink_text(sink, quote);
	bool is_number = first == '-' && !text[1 + strspn(text + 1, "0123456789.")];
	if (first && strchr("=+-@", first) && !is_number)
		sink_text(sink, "'");
	quote_with(sink, text, "\"", put_doubled);
	sink_text(sink, quote);
}

/// Graphviz expands entities in plain labels too.
static void put_dot_escape(struct sink *sink, char byte)
{
	if (byte == '&')
		sink_text(sink, "&amp;");
	else
		sink_write(sink, (char[]){ '\\', byte }, 2);
}

void quote_dot(struct sink *sink, const char *text)
{
	quote_with(sink, text, "\"\\&", put_dot_escape);
}

static void put_mermaid_entity(struct sink *sink, char byte)
{
	sink_printf(sink, "#%d;", byte);
}

void quote_mermaid(struct sink *sink, const char *text)
{
	quote_with(sink, text, "\"#&<>`%\\;$*{}", put_mermaid_entity);
}

static void put_hex_escape(struct sink *sink, char byte)
{
	sink_printf(sink, "\\x%02x", byte);
}

void quote_folded(struct sink *sink, const char *text)
{
	// flamegraph.pl takes a number after a space at a name's end as a second count.
	const char *last_word = strrchr(text, ' ');
	bool ends_in_number = last_word && !last_word[1 + strspn(last_word + 1, "0123456789.")];
	quote_with(sink, text, ends_in_number ? "; " : ";", put_hex_escape);
}

char *text_shortened(const char *text, size_t limit)
{
	size_t length = strnlen(text, limit);
	while (length && length + 3 > limit && ((uint8_t)text[length] & 0xc0) == 0x80)
		length--;
	return text_format("%.*s%s", (int)length, text, text[length] ? "..." : "");
}

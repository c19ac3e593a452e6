/// Python's objects, as its repr() writes them.
#include "base/escape.h"
#include "output/values/literal.h"
#include "output/values/printer.h"

#include <inttypes.h>
#include <string.h>

static size_t size_of(struct text text)
{
	return text.header & CAPTURED_TEXT_LENGTH;
}

static void put_large_int(struct printer *printer, struct text text, bool is_negative)
{
	enum { DIGIT_BITS = 30, BILLION = 1000000000 };
	SCOPED(vec) VEC(uint32_t) groups = { 0 }; // Of nine decimal digits, from the lowest.
	for (size_t i = size_of(text) / 4; i--;) {
		uint64_t carry =
			values_unsigned_at((struct values){ text.bytes, size_of(text) }, 4 * i, 4);
		for (size_t at = 0; at < groups.count || carry; at++, carry /= BILLION) {
			if (at == groups.count)
				VEC_PUSH(&groups, 0);
			carry += (uint64_t)groups.items[at] << DIGIT_BITS;
			groups.items[at] = (uint32_t)(carry % BILLION);
		}
	}
	put(printer, is_negative ? "-" : "");
	for (size_t i = groups.count; i--;)
		buffer_printf(printer->out, "%0*" PRIu32, i + 1 < groups.count ? 9 : 1,
			      groups.items[i]);
}

static void put_float(struct printer *printer, uint64_t bits)
{
	size_t start = printer->out->size;
	literal_python_float(printer->out, bits);
	if (!strpbrk(buffer_text(printer->out) + start, ".en"))
		put(printer, ".0");
}

static void put_complex(struct printer *printer, uint64_t real, uint64_t imaginary)
{
	SCOPED(buffer) struct buffer second = { 0 };
	literal_python_float(&second, imaginary);
	if (real) {
		put(printer, "(");
		literal_python_float(printer->out, real);
	}
	buffer_printf(printer->out, "%s%sj%s", real && second.bytes[0] != '-' ? "+" : "",
		      buffer_text(&second), real ? ")" : "");
}

/// Python also escapes what Unicode has not assigned, which this does not know.
static bool is_printable(uint32_t code)
{
	static const uint32_t hidden[][2] = {
		{ 0x7f, 0xa0 },	      { 0xad, 0xad },	       { 0x1680, 0x1680 },
		{ 0x2000, 0x200f },   { 0x2028, 0x202f },      { 0x205f, 0x206f },
		{ 0x3000, 0x3000 },   { 0xd800, 0xf8ff },      { 0xfeff, 0xfeff },
		{ 0xe0000, 0xe00ff }, { 0xf0000, UINT32_MAX },
	};
	for (size_t i = 0; i < COUNT(hidden); i++) {
		if (code >= hidden[i][0] && code <= hidden[i][1])
			return false;
	}
	return code >= ' ' && character_is_harmless(code);
}

/// Returns its length. A surrogate counts as a character, and so does any byte that starts none.
static size_t read_character(const uint8_t *bytes, size_t size, uint32_t *code)
{
	char piece[5] = { 0 };
	memcpy(piece, bytes, MIN(size, sizeof(piece) - 1));
	size_t length = utf8_decode(piece, code);
	bool is_surrogate = !length && size >= 3 && bytes[0] == 0xed;
	if (!length)
		*code = is_surrogate ? 0xd000 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f)
				     : bytes[0];
	return length ? length : is_surrogate ? 3 : 1;
}

static void put_string(struct printer *printer, struct text text, bool is_bytes)
{
	struct buffer *out = printer->out;
	size_t size = size_of(text);
	bool prefers_double = memchr(text.bytes, '\'', size) && !memchr(text.bytes, '"', size);
	char quote = prefers_double ? '"' : '\'';
	buffer_printf(out, "%s%c", is_bytes ? "b" : "", quote);
	for (size_t at = 0, length = 1; at < size; at += length) {
		uint32_t code = text.bytes[at];
		if (!is_bytes)
			length = read_character(text.bytes + at, size - at, &code);
		if (code == '\\' || code == (uint8_t)quote)
			buffer_printf(out, "\\%c", (char)code);
		else if (code == '\t' || code == '\n' || code == '\r')
			buffer_printf(out, "\\%c", "tn..r"[code - '\t']);
		else if (is_printable(code) && (code < 0x80 || length > 1))
			buffer_append(out, text.bytes + at, length);
		else if (code <= UINT16_MAX)
			buffer_printf(out, code <= UINT8_MAX ? "\\x%02x" : "\\u%04x",
				      (unsigned)code);
		else
			buffer_printf(out, "\\U%08" PRIx32, code);
	}
	buffer_printf(out, "%c%s", quote, text.header & CAPTURED_TEXT_CUT ? "..." : "");
}

void printer_put_object(struct printer *printer, const uint8_t *object, struct text text)
{
	uint64_t number = values_unsigned_at((struct values){ object, sizeof(number) }, 0, 8);
	bool is_cut = text.header & CAPTURED_TEXT_CUT;
	unsigned kind = text.header & CAPTURED_TEXT_UNREADABLE ? OBJECT_UNKNOWN
							       : object[CAPTURED_OBJECT_KIND];
	if (kind == OBJECT_NONE || kind == OBJECT_BOOL) {
		put(printer, kind == OBJECT_NONE ? "None" : number ? "True" : "False");
	} else if (kind == OBJECT_INT) {
		buffer_append_signed(printer->out, (int64_t)number);
	} else if (kind == OBJECT_FLOAT) {
		put_float(printer, number);
	} else if (kind == OBJECT_STR || kind == OBJECT_BYTES) {
		put_string(printer, text, kind == OBJECT_BYTES);
	} else if (kind == OBJECT_OTHER) {
		put(printer, "<");
		literal_escaped(printer->out, text.bytes, size_of(text), 0);
		put(printer, is_cut ? "...>" : ">");
	} else if (kind == OBJECT_LARGE_INT && !is_cut) {
		put_large_int(printer, text, (int64_t)number < 0);
	} else if (kind == OBJECT_COMPLEX && !is_cut) {
		put_complex(printer, number,
			    values_unsigned_at((struct values){ text.bytes, size_of(text) }, 0, 8));
	} else {
		put(printer, kind == OBJECT_LARGE_INT ? "<int>"
			     : kind == OBJECT_COMPLEX ? "<complex>"
						      : "?");
	}
}

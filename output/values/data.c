#include "output/values/data.h"

#include "output/values/printer.h"

#include <string.h>

static bool find_text(const struct value_layout *layout, size_t index, struct values values,
		      struct text *out)
{
	struct text texts[SIGNATURE_MAX_TEXTS];
	values_read_texts(layout, values, texts);
	VEC_EACH(slot, &layout->texts) {
		if (slot->start != layout->offsets[index])
			continue;
		*out = texts[slot - layout->texts.items];
		return !(out->header & CAPTURED_TEXT_UNREADABLE);
	}
	return false;
}

static void append_text(struct buffer *out, struct text text)
{
	size_t size = text.header & CAPTURED_TEXT_LENGTH;
	buffer_append(out, text.bytes, size ? strnlen((const char *)text.bytes, size) : 0);
	buffer_append_text(out, text.header & CAPTURED_TEXT_CUT ? "..." : "");
}

static enum datum_kind append_integer(struct buffer *out, const struct type *type, uint64_t value)
{
	unsigned bits = 8 * type->size;
	value &= type->shape == SHAPE_BIT ? 1 : UINT64_MAX;
	if (type->kind == TYPE_CHAR && value <= UINT8_MAX) {
		buffer_append(out, &(uint8_t){ (uint8_t)value }, !!value);
		return DATUM_TEXT;
	}
	if (type->kind == TYPE_WORD || type->kind == TYPE_DECIMAL_WORD)
		buffer_append_signed(out, word_as_number(value, bits));
	else if (type->kind == TYPE_SIGNED || type->kind == TYPE_ERROR_NUMBER || type->is_signed)
		buffer_append_signed(out, sign_extend(value, bits));
	else
		buffer_append_unsigned(out, value);
	return DATUM_INTEGER;
}

/// Replaces what views show of a value, which `out` has from `start` on, where there is better.
static enum datum_kind refine(const struct type *type, const struct value_layout *layout,
			      size_t index, struct values values, struct buffer *out, size_t start)
{
	struct text text;
	bool is_quoted = out->bytes[start] == '"';
	if (is_quoted && (type->kind == TYPE_STRING || type->kind == TYPE_TEXT) &&
	    find_text(layout, index, values, &text)) {
		out->size = start;
		append_text(out, text);
		return DATUM_TEXT;
	}
	if (type->kind == TYPE_FLOAT || type->kind == TYPE_X87)
		return DATUM_REAL;
	// As under uftrace, a null string is the word NULL.
	bool is_string = type_has_text(type) && type->shape != SHAPE_BUFFER;
	if (!type_is_integer(type) || is_string)
		return DATUM_TEXT;
	if (type->size > sizeof(uint64_t))
		return DATUM_INTEGER;
	out->size = start;
	return append_integer(out, type,
			      values_unsigned_at(values, layout->offsets[index], type->size));
}

bool values_format_datum(const struct signature *signature, enum value_side side, size_t index,
			 struct values values, struct buffer *out, enum datum_kind *kind)
{
	const struct parameter *value = signature_value(signature, side, index);
	if (side == VALUES_ARGUMENTS ? !argument_is_shown(signature, values, index)
				     : value->is_hidden)
		return false;
	size_t start = out->size;
	values_format_part(signature,
			   &(struct found_value){ side, (uint32_t)index, .type = value->type },
			   values, &(struct value_style){ 0 }, out);
	bool is_unknown =
		out->size == start || (out->size == start + 1 && out->bytes[start] == '?');
	*kind = is_unknown ? DATUM_UNKNOWN
			   : refine(signature_type(signature, value->type),
				    signature_layout(signature, side), index, values, out, start);
	return true;
}

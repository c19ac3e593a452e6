/// Single numbers, names, pointers and texts.
#include "output/values/literal.h"
#include "output/values/printer.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

void printer_put_name(struct printer *printer, const char *name)
{
	literal_escaped(printer->out, name, strlen(name), 0);
}

void printer_put_address(struct printer *printer, uint64_t address)
{
	if (address && !printer->style->hides_addresses)
		buffer_append_hex(printer->out, address);
	else
		put(printer, address ? "0x" : "NULL");
}

const char *printer_find_symbol(const struct printer *printer, uint64_t address, uint64_t *offset)
{
	const struct value_style *style = printer->style;
	return address && style->find_symbol ? style->find_symbol(style->context, address, offset)
					     : NULL;
}

void printer_put_pointer(struct printer *printer, uint64_t address)
{
	uint64_t offset = 0;
	const char *name = printer_find_symbol(printer, address, &offset);
	if (!name) {
		printer_put_address(printer, address);
		return;
	}
	put(printer, "&");
	printer_put_name(printer, name);
	if (offset)
		buffer_printf(printer->out, "+%" PRIu64, offset);
}

void printer_put_quoted(struct printer *printer, const uint8_t *bytes, size_t size, bool is_cut)
{
	put(printer, "\"");
	literal_escaped(printer->out, bytes, size, '"');
	put(printer, is_cut ? "\"..." : "\"");
}

void printer_put_text(struct printer *printer, struct text text, uint64_t address)
{
	if (text.header & CAPTURED_TEXT_UNREADABLE)
		printer_put_address(printer, address);
	else
		printer_put_quoted(printer, text.bytes, text.header & CAPTURED_TEXT_LENGTH,
				   text.header & CAPTURED_TEXT_CUT);
}

bool text_is_printable(struct text text)
{
	size_t size = text.header & CAPTURED_TEXT_LENGTH;
	for (size_t at = 0, length; at < size; at += length) {
		uint8_t byte = text.bytes[at];
		length = byte >= 0x80 ? literal_character_length(text.bytes + at, size - at)
				      : isprint(byte) || isspace(byte);
		// A cut may fall within a character.
		if (!length)
			return at && text.header & CAPTURED_TEXT_CUT && size - at < 4 &&
			       byte >= 0xc0;
	}
	return size;
}

static void put_word(struct printer *printer, uint64_t value, unsigned bits, bool is_decimal)
{
	int64_t number = word_as_number(value, bits);
	if (is_decimal || (number >= -SMALL_NUMBER && number <= SMALL_NUMBER))
		buffer_append_signed(printer->out, number);
	else
		printer_put_address(printer, value);
}

static void put_number(struct printer *printer, uint64_t value, unsigned bits, bool is_signed)
{
	if (is_signed)
		buffer_append_signed(printer->out, sign_extend(value, bits));
	else
		buffer_append_unsigned(printer->out, value);
}

/// Returns false if no constant has just this value.
static bool put_constant(struct printer *printer, const struct type *type, uint64_t value,
			 unsigned bits)
{
	// A bit-field is narrower than its type's constants.
	uint64_t mask = type->size < 8 ? (UINT64_C(1) << 8 * type->size) - 1 : UINT64_MAX;
	uint64_t wanted = type->is_signed ? (uint64_t)sign_extend(value, bits) : value;
	for (uint32_t i = 0; i < type->count; i++) {
		const struct constant *constant =
			&printer->signature->constants.items[type->first + i];
		if (!((constant->value ^ wanted) & mask) && !(~constant->mask & mask)) {
			printer_put_name(printer, constant->name);
			return true;
		}
	}
	return false;
}

static void put_flags(struct printer *printer, const struct type *type, uint64_t value,
		      unsigned bits)
{
	uint64_t named = 0;
	for (uint32_t i = 0; i < type->count; i++) {
		const struct constant *flag = &printer->signature->constants.items[type->first + i];
		if (!flag->mask || (value & flag->mask) != flag->value || flag->mask & named)
			continue;
		if (named)
			put(printer, "|");
		printer_put_name(printer, flag->name);
		named |= flag->mask;
	}
	if (!named)
		put_number(printer, value, bits, type->is_signed);
	else if (value & ~named)
		buffer_printf(printer->out, "|%#" PRIx64, value & ~named);
}

void printer_put_integer(struct printer *printer, const struct type *type, uint64_t value,
			 unsigned bits)
{
	value &= type->shape == SHAPE_BIT ? 1 : UINT64_MAX;
	switch (type->kind) {
	case TYPE_HEX:
		buffer_append_hex(printer->out, value);
		break;
	case TYPE_OCTAL:
		buffer_printf(printer->out, "%#" PRIo64, value);
		break;
	case TYPE_WORD:
	case TYPE_DECIMAL_WORD:
		put_word(printer, value, bits, type->kind == TYPE_DECIMAL_WORD);
		break;
	case TYPE_BOOL:
		if (value <= 1)
			put(printer, value ? "true" : "false");
		else
			put_number(printer, value, bits, false);
		break;
	case TYPE_CHAR:
		// The C library passes characters as int, with -1 for none.
		if (bits > 8 && value > (type->is_signed ? UINT8_MAX : 0x10ffff))
			put_number(printer, value, bits, true);
		else
			literal_character(printer->out, (uint32_t)value,
					  bits > 8 && !type->is_signed);
		break;
	case TYPE_ERROR_NUMBER:
		literal_error_number(printer->out, sign_extend(value, bits));
		break;
	case TYPE_ENUM:
		if (put_constant(printer, type, value, bits))
			break;
		if (type->shape == SHAPE_HEX)
			buffer_append_hex(printer->out, value);
		else
			put_number(printer, value, bits, type->is_signed);
		break;
	case TYPE_FLAGS:
		if (!put_constant(printer, type, value, bits))
			put_flags(printer, type, value, bits);
		break;
	case TYPE_POINTER:
		if (type->shape == SHAPE_HANDLER && value <= 1)
			put(printer, value ? "SIG_IGN" : "SIG_DFL");
		else
			printer_put_pointer(printer, value);
		break;
	case TYPE_STRING:
		printer_put_address(printer, value);
		break;
	default:
		put_number(printer, value, bits, type->kind == TYPE_SIGNED);
	}
}

#include "output/values/text.h"

#include "output/values/literal.h"
#include "output/values/printer.h"

#include <string.h>

enum {
	MAX_LEAVES = 16, ///< Shown of one value.
	MAX_DEPTH = 16,
	X87_SIZE = 10,
};

/// `size` bytes of the current value. If they were not captured, writes why and returns NULL.
static const uint8_t *take(struct printer *printer, uint64_t offset, uint64_t size)
{
	if (!size || offset + size > printer->size) {
		put(printer, size && offset + size > VALUE_MAX_SIZE ? "..." : "?");
		return NULL;
	}
	if (printer->absent_bytes >> offset & UINT64_MAX >> (64 - size)) {
		put(printer, "?");
		return NULL;
	}
	return printer->values.bytes + printer->start + offset;
}

static void put_bit_field(struct printer *printer, const struct member *member, uint64_t offset)
{
	const struct type *type = signature_type(printer->signature, member->type);
	unsigned skipped = member->bit_offset % 8, bits = member->bit_size;
	bool fits = type_is_integer(type) && type->size && type->size <= 8;
	const uint8_t *bytes = take(printer, offset, fits ? (skipped + bits + 7) / 8 : 0);
	if (!bytes)
		return;
	uint64_t value = 0;
	for (unsigned i = 0; i < bits; i++)
		value |= (uint64_t)(bytes[(skipped + i) / 8] >> (skipped + i) % 8 & 1) << i;
	printer_put_integer(printer, type, value, bits);
}

static void put_number_bytes(struct printer *printer, const struct type *type, const uint8_t *bytes)
{
	if (type->kind == TYPE_FLOAT)
		literal_float(printer->out, bytes, type->size);
	else if (type->size > 8)
		literal_decimal(printer->out, bytes, type->size, type->kind == TYPE_SIGNED);
	else
		printer_put_integer(
			printer, type,
			values_unsigned_at((struct values){ bytes, type->size }, 0, type->size),
			8 * type->size);
}

static bool is_number(const struct type *type)
{
	return (type_is_integer(type) || type->kind == TYPE_FLOAT) && type->size &&
	       type->size <= 16;
}

static void put_value(struct printer *printer, uint32_t index, uint64_t offset, unsigned depth);

/// Writes the element at `offset` of a container's captured contents.
static void put_content(struct printer *printer, const struct type *type, struct text text,
			size_t offset, unsigned depth)
{
	static const struct value_layout no_texts;
	struct printer inner = { printer->signature,
				 &no_texts,
				 printer->style,
				 printer->out,
				 .values = { text.bytes, text.header & CAPTURED_TEXT_LENGTH },
				 .start = offset,
				 .leaves = printer->leaves };
	inner.size = MIN(inner.values.size - offset,
			 signature_captured_size(printer->signature, type->element));
	put_value(&inner, type->element, 0, depth + 1);
	printer->leaves = inner.leaves;
}

static void put_container(struct printer *printer, const struct type *type, struct text text,
			  uint64_t address, unsigned depth)
{
	const struct type *element = signature_type(printer->signature, type->element);
	bool is_bytes = element->size == 1 && type->shape != SHAPE_BOX &&
			(element->kind == TYPE_UNSIGNED || element->kind == TYPE_CHAR);
	if (!address && type->shape == SHAPE_SLICE) {
		put(printer, "nil");
	} else if (text.header & CAPTURED_TEXT_UNREADABLE || !element->size || is_bytes) {
		printer_put_text(printer, text, address);
	} else if (type->shape == SHAPE_BOX) {
		put(printer, "&");
		put_content(printer, type, text, 0, depth);
	} else {
		size_t held = (text.header & CAPTURED_TEXT_LENGTH) / element->size, shown = 0;
		// A list counts as one of the scalars around it.
		unsigned leaves = printer->leaves;
		put(printer, "[");
		for (printer->leaves = 0; shown < held && printer->leaves < MAX_LEAVES; shown++) {
			put(printer, shown ? ", " : "");
			put_content(printer, type, text, shown * element->size, depth);
		}
		if (shown < held || text.header & CAPTURED_TEXT_CUT)
			put(printer, shown ? ", ..." : "...");
		put(printer, "]");
		printer->leaves = leaves;
	}
}

/// Its first word is named after the type that it describes.
static void put_interface(struct printer *printer, uint64_t offset)
{
	size_t word = printer->signature->word_size;
	if (!take(printer, offset, 2 * word))
		return;
	uint64_t type = values_unsigned_at(printer->values, printer->start + offset, word),
		 skipped = 0;
	if (!type) {
		put(printer, "nil");
		return;
	}
	const char *name = printer_find_symbol(printer, type, &skipped);
	put(printer, "{");
	if (name && !skipped)
		printer_put_name(printer, name);
	else
		printer_put_address(printer, type);
	put(printer, ", ");
	printer_put_pointer(
		printer, values_unsigned_at(printer->values, printer->start + offset + word, word));
	put(printer, "}");
}

static bool is_live(const struct printer *printer, const struct text_slot *slot)
{
	for (size_t i = 0; i < slot->guard_count; i++) {
		if (!text_guard_holds(slot->guards[i], printer->values.bytes))
			return false;
	}
	return true;
}

/// Returns false if no text was captured for the object at `offset`.
static bool put_text_object(struct printer *printer, const struct type *type, uint64_t offset,
			    unsigned depth)
{
	VEC_EACH(slot, &printer->layout->texts) {
		if (slot->start != printer->start + offset || !is_live(printer, slot))
			continue;
		const uint8_t *object = printer->values.bytes + slot->start;
		struct text text = printer->texts[slot - printer->layout->texts.items];
		if (type->kind == TYPE_INLINE_TEXT && !(object[0] & 1)) {
			size_t length = object[0] >> 1;
			if (take(printer, offset, length + 1))
				printer_put_quoted(printer, object + 1, length, false);
			return true;
		}
		if (type->kind == TYPE_OBJECT) {
			if (take(printer, offset, CAPTURED_OBJECT_SIZE))
				printer_put_object(printer, object, text);
			return true;
		}
		uint64_t address = values_unsigned_at(printer->values, slot->pointer,
						      printer->signature->word_size);
		if (type_is_container(type))
			put_container(printer, type, text, address, depth);
		else if (type->shape == SHAPE_BUFFER && !text_is_printable(text))
			printer_put_pointer(printer, address);
		else
			printer_put_text(printer, text, address);
		return true;
	}
	return false;
}

/// Starts the next item between braces. Returns false, having written `...`, if it is left out.
static bool begin_item(struct printer *printer, bool is_first, uint64_t offset, uint64_t size)
{
	if (!is_first)
		put(printer, ", ");
	if (printer->leaves < MAX_LEAVES && offset + size <= VALUE_MAX_SIZE)
		return true;
	put(printer, "...");
	return false;
}

/// How much of a part must have been captured for it to be worth starting.
static uint64_t least_size(const struct printer *printer, uint32_t index)
{
	const struct type *type = signature_type(printer->signature, index);
	return (type->kind >= TYPE_VECTOR && type->kind <= TYPE_UNION) ||
			       type->kind == TYPE_VARIANTS
		       ? 1
		       : signature_captured_size(printer->signature, index);
}

static void put_members(struct printer *printer, const struct type *type, uint64_t offset,
			unsigned depth)
{
	put(printer, type->shape == SHAPE_TUPLE ? "(" : "{");
	uint32_t i = 0;
	for (; i < type->count; i++) {
		const struct member *member = &printer->signature->members.items[type->first + i];
		uint64_t at = offset + member->bit_offset / 8;
		if (!begin_item(printer, !i, at,
				member->bit_size ? 1 : least_size(printer, member->type)))
			break;
		if (member->name[0]) {
			printer_put_name(printer, member->name);
			put(printer, "=");
		}
		if (member->bit_size) {
			printer->leaves++;
			put_bit_field(printer, member, at);
		} else {
			put_value(printer, member->type, at, depth + 1);
		}
	}
	if (i == type->count && type->is_cut)
		put(printer, i ? ", ..." : "...");
	printer->leaves += !type->count;
	put(printer, type->shape == SHAPE_TUPLE ? ")" : "}");
}

static void put_variant(struct printer *printer, const struct type *type, uint64_t offset,
			unsigned depth)
{
	const struct signature *signature = printer->signature;
	const struct type *tag_type = signature_type(signature, type->element);
	size_t size = MIN(tag_type->size, 8);
	const uint8_t *bytes =
		size ? take(printer, offset + type->pointer_offset, tag_type->size) : NULL;
	if (size && !bytes)
		return;
	// A tag that lies in a 128-bit number's spare values has an upper half of zero.
	bool is_payload = false;
	for (uint32_t i = 0; tag_type->size == 16 && i < type->count; i++)
		is_payload |= !signature->constants.items[type->first_tag + i].mask &&
			      values_unsigned_at((struct values){ bytes, 16 }, 8, 8);
	uint64_t tag = values_unsigned_at((struct values){ bytes, size }, 0, size);
	uint64_t mask = tag_type->shape == SHAPE_BIT ? 1 : size ? UINT64_MAX >> (64 - 8 * size) : 0;
	const struct member *chosen = NULL;
	for (uint32_t i = 0; i < type->count; i++) {
		const struct constant *own = &signature->constants.items[type->first_tag + i];
		if (own->mask ? !is_payload && !((own->value ^ tag) & mask)
			      : !chosen && (size || type->count == 1))
			chosen = &signature->members.items[type->first + i];
	}
	printer_put_name(printer, chosen ? chosen->name : "?");
	if (chosen && (!chosen->name[0] || signature_type(signature, chosen->type)->count ||
		       signature_type(signature, chosen->type)->is_cut))
		put_value(printer, chosen->type, offset, depth + 1);
	else
		printer->leaves++;
}

static void put_characters(struct printer *printer, const struct type *type, uint64_t offset)
{
	uint64_t size = offset < printer->size ? MIN(type->size, printer->size - offset) : 0;
	const uint8_t *bytes = take(printer, offset, size);
	if (!bytes)
		return;
	size_t length = strnlen((const char *)bytes, (size_t)size);
	printer_put_quoted(printer, bytes, length, length == size && size < type->size);
}

static void put_elements(struct printer *printer, const struct type *type, uint64_t offset,
			 unsigned depth)
{
	const struct type *element = signature_type(printer->signature, type->element);
	if (type->kind == TYPE_ARRAY && element->kind == TYPE_CHAR && element->size == 1) {
		printer->leaves++;
		put_characters(printer, type, offset);
		return;
	}
	put(printer, "{");
	printer->leaves += !element->size || !type->size;
	for (uint64_t at = 0; element->size && at < type->size; at += element->size) {
		if (!begin_item(printer, !at, offset + at, least_size(printer, type->element)))
			break;
		put_value(printer, type->element, offset + at, depth + 1);
	}
	put(printer, "}");
}

static void put_scalar(struct printer *printer, const struct type *type, uint64_t offset)
{
	uint32_t size = type->kind == TYPE_X87 ? X87_SIZE : is_number(type) ? type->size : 0;
	const uint8_t *bytes = take(printer, offset, size);
	if (bytes && type->kind == TYPE_X87)
		literal_x87(printer->out, bytes,
			    type->shape == SHAPE_FLOAT	  ? 4
			    : type->shape == SHAPE_DOUBLE ? 8
							  : X87_SIZE);
	else if (bytes)
		put_number_bytes(printer, type, bytes);
}

static void put_complex(struct printer *printer, const struct type *type, uint64_t offset)
{
	const struct type *part = signature_type(printer->signature, type->element);
	put_scalar(printer, part, offset);
	put(printer, "+");
	struct buffer *out = printer->out;
	size_t sign = out->size;
	put_scalar(printer, part, offset + part->size);
	if (out->size > sign && out->bytes[sign] == '-') {
		memmove(out->bytes + sign - 1, out->bytes + sign, out->size - sign);
		out->size--;
	}
	put(printer, "i");
}

static void put_value(struct printer *printer, uint32_t index, uint64_t offset, unsigned depth)
{
	const struct type *type = signature_type(printer->signature, index);
	if (type_is_followed(type) && !depth) {
		put(printer, "&");
		put_value(printer, printer->signature->members.items[type->first + 1].type,
			  printer->signature->word_size, 1);
		return;
	}
	if (type->shape == SHAPE_INTERFACE) {
		printer->leaves++;
		put_interface(printer, offset);
		return;
	}
	if (depth < MAX_DEPTH && (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION)) {
		put_members(printer, type, offset, depth);
		return;
	}
	if (depth < MAX_DEPTH && (type->kind == TYPE_ARRAY || type->kind == TYPE_VECTOR)) {
		put_elements(printer, type, offset, depth);
		return;
	}

	if (depth < MAX_DEPTH && type->kind == TYPE_VARIANTS) {
		put_variant(printer, type, offset, depth);
		return;
	}

	printer->leaves++;
	if (depth >= MAX_DEPTH || type->kind == TYPE_OPAQUE)
		put(printer, "{...}");
	else if (type->kind == TYPE_COMPLEX)
		put_complex(printer, type, offset);
	else if (!type_has_text(type) || offset >= printer->size ||
		 !put_text_object(printer, type, offset, depth))
		put_scalar(printer, type, offset);
}

static bool is_missing(const struct value_layout *layout, struct values values, size_t index)
{
	return values.size < layout->fixed_size || values.bytes[index / 8] >> index % 8 & 1;
}

/// Writes the part of a value that has `part`'s type and offset.
static void put_part(struct printer *printer, const struct found_value *part)
{
	const struct signature *signature = printer->signature;
	const struct parameter *value = signature_value(signature, part->side, part->index);
	printer->start = printer->layout->offsets[part->index];
	printer->size = signature_captured_size(signature, value->type);
	printer->absent_bytes = value->absent_bytes;
	printer->leaves = 0;
	if (!is_missing(printer->layout, printer->values, part->index) && part->bit_size)
		put_bit_field(printer,
			      &(struct member){ NULL, part->type, part->skipped, part->bit_size },
			      part->offset);
	else if (!is_missing(printer->layout, printer->values, part->index))
		put_value(printer, part->type, part->offset, 0);
	else if (type_is_followed(signature_type(signature, part->type)) &&
		 printer->values.size >= printer->layout->fixed_size)
		printer_put_pointer(printer, values_unsigned_at(printer->values, printer->start,
								signature->word_size));
	else
		put(printer, "?");
}

static void put_parameter(struct printer *printer, enum value_side side, size_t index)
{
	const struct parameter *value = signature_value(printer->signature, side, index);
	if (value->is_path ||
	    (printer->style->names && side == VALUES_ARGUMENTS && value->name[0])) {
		printer_put_name(printer, value->name);
		put(printer, "=");
	}
	put_part(printer, &(struct found_value){ side, (uint32_t)index, .type = value->type });
}

static void put_printf_arguments(struct printer *printer, struct cursor cursor)
{
	static const uint8_t kinds[] = {
		[PRINTF_SIGNED] = TYPE_SIGNED,	 [PRINTF_UNSIGNED] = TYPE_UNSIGNED,
		[PRINTF_HEX] = TYPE_HEX,	 [PRINTF_OCTAL] = TYPE_OCTAL,
		[PRINTF_POINTER] = TYPE_POINTER,
	};
	for (struct printf_argument argument; values_next_printf_argument(&cursor, &argument);) {
		put(printer, ", ");
		if (argument.item == PRINTF_REST) {
			put(printer, "...");
			return;
		}
		if (argument.item == PRINTF_STRING)
			printer_put_text(printer, argument.text, argument.value);
		else if (argument.item == PRINTF_DOUBLE || argument.item == PRINTF_QUAD)
			literal_float(printer->out, argument.bytes,
				      argument.item == PRINTF_QUAD ? 16 : 8);
		else if (argument.item == PRINTF_X87)
			literal_x87(printer->out, argument.bytes, X87_SIZE);
		else if (argument.item == PRINTF_CHAR)
			literal_character(printer->out, (uint8_t)argument.value, false);
		else
			printer_put_integer(printer, &(struct type){ .kind = kinds[argument.item] },
					    argument.value, 64);
	}
}

bool argument_is_shown(const struct signature *signature, struct values values, size_t index)
{
	const struct parameter *parameter = &signature->parameters.items[index];
	if (!parameter->only_with || !index)
		return !parameter->is_hidden;
	uint32_t size = signature_captured_size(signature, parameter[-1].type);
	return values_unsigned_at(values, signature->entry.offsets[index - 1], MIN(size, 8)) &
	       parameter->only_with;
}

void values_format_arguments(const struct signature *signature, struct values values,
			     const struct value_style *style, struct buffer *out)
{
	struct printer printer = { signature, &signature->entry, style, out, .values = values };
	struct cursor rest = values_read_texts(printer.layout, values, printer.texts);
	size_t start = out->size;
	for (size_t i = 0; i < signature->parameters.count; i++) {
		if (!argument_is_shown(signature, values, i))
			continue;
		put(&printer, out->size > start ? ", " : "");
		put_parameter(&printer, VALUES_ARGUMENTS, i);
	}
	if (signature->variadic == VARIADIC_PRINTF)
		put_printf_arguments(&printer, rest);
	else if (signature->variadic == VARIADIC_UNKNOWN)
		put(&printer, out->size > start ? ", ..." : "...");
}

static bool has_failed(const struct signature *signature, struct values values)
{
	uint32_t size = MIN(signature_captured_size(signature, signature->result.type), 8);
	if (!signature->has_result || !signature->failure || !size ||
	    is_missing(&signature->exit, values, 0))
		return false;
	uint64_t result = values_unsigned_at(values, signature->exit.offsets[0], size);
	return signature->failure == FAILS_WITH_NULL ? !result
						     : sign_extend(result, 8 * size) == -1;
}

void values_format_result(const struct signature *signature, struct values values,
			  const struct value_style *style, struct buffer *out)
{
	size_t start = out->size;
	struct printer printer = { signature, &signature->exit, style, out, .values = values };
	values_read_texts(printer.layout, values, printer.texts);

	bool failed = has_failed(signature, values);
	if (failed && signature->failure == FAILS_WITH_MINUS_ONE)
		put(&printer, "-1");
	else if (signature->has_result)
		put_parameter(&printer, VALUES_RESULT, 0);

	uint64_t cause = failed ? values_unsigned_at(values, signature->exit.errno_offset, 4) : 0;
	if (cause) {
		put(&printer, " ");
		literal_error_number(out, sign_extend(cause, 32));
	}
	for (size_t i = signature->has_result; i < signature_value_count(signature, VALUES_RESULT);
	     i++) {
		if (signature_value(signature, VALUES_RESULT, i)->is_hidden)
			continue;
		put(&printer, out->size > start ? ", " : "");
		put_parameter(&printer, VALUES_RESULT, i);
	}
}

void values_format_part(const struct signature *signature, const struct found_value *part,
			struct values values, const struct value_style *style, struct buffer *out)
{
	struct printer printer = { signature, signature_layout(signature, part->side), style, out,
				   .values = values };
	values_read_texts(printer.layout, values, printer.texts);
	put_part(&printer, part);
}

#include "trace/values.h"

uint64_t values_unsigned_at(struct values values, uint64_t offset, size_t size)
{
	struct cursor cursor = cursor_from(values.bytes, values.size, offset);
	return cursor_unsigned(&cursor, size);
}

static struct text read_text(struct cursor *cursor)
{
	struct text text = { .header = (uint16_t)cursor_unsigned(cursor, CAPTURED_TEXT_HEADER) };
	text.bytes = cursor_bytes(cursor, text.header & CAPTURED_TEXT_LENGTH);
	if (cursor->failed)
		text.header = CAPTURED_TEXT_UNREADABLE;
	return text;
}

struct cursor values_read_texts(const struct value_layout *layout, struct values values,
				struct text *texts)
{
	struct cursor cursor = cursor_from(values.bytes, values.size, layout->fixed_size);
	for (size_t i = 0; i < layout->texts.count; i++) {
		struct text text = read_text(&cursor);
		if (texts)
			texts[i] = text;
	}
	return cursor;
}

bool values_next_printf_argument(struct cursor *cursor, struct printf_argument *out)
{
	if (!cursor_left(cursor))
		return false;
	out->item = (enum printf_item)cursor_unsigned(cursor, 1);
	out->bytes = cursor->at;
	out->value = cursor_unsigned(cursor, 8);
	if (out->item >= PRINTF_X87)
		cursor_bytes(cursor, 8);
	if (out->item == PRINTF_STRING)
		out->text = read_text(cursor);
	if (cursor->failed || out->item > PRINTF_QUAD)
		out->item = PRINTF_REST;
	return true;
}

void values_each_pointer(const struct signature *signature, enum value_side side,
			 struct values values, void (*visit)(void *context, uint64_t address),
			 void *context)
{
	const struct value_layout *layout = signature_layout(signature, side);
	VEC_EACH(offset, &layout->pointers) {
		uint64_t address = values_unsigned_at(values, *offset, signature->word_size);
		if (address)
			visit(context, address);
	}
	if (side == VALUES_RESULT || signature->variadic != VARIADIC_PRINTF)
		return;
	struct cursor rest = values_read_texts(layout, values, NULL);
	for (struct printf_argument argument; values_next_printf_argument(&rest, &argument);)
		if (argument.item == PRINTF_POINTER && argument.value)
			visit(context, argument.value);
}

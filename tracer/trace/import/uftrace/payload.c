#include "trace/import/uftrace/payload.h"

#include "base/encode.h"

#include <string.h>

enum { VALUE_ALIGNMENT = 4, X87_SIZE = 10, ENUM_SIZE = 4 };

/// uftrace cuts a string at this length, with the mark in its last bytes.
#define LONGEST_STRING 98
#define CUT_MARK "..."
#define NULL_STRING "NULL"

static bool is_string(const struct value_spec *spec)
{
	return spec->format == 's' || spec->format == 'S';
}

/// What follows the brace in `enum NAME {...}`, or NULL.
static const char *find_enum(struct enum_sources sources, const char *name)
{
	SCOPED(heap) char *start = text_format("enum %s {", name);
	VEC_EACH(text, &sources.module->enums) {
		if (starts_with(*text, start))
			return *text + strlen(start);
	}
	const char *found = strstr(sources.of_libc, start);
	return found ? found + strlen(start) : NULL;
}

/// It is taken for flags if it is mostly single bits, and does not just count.
static uint32_t add_enum(struct signature *signature, const char *body)
{
	struct type type = { .kind = TYPE_ENUM,
			     .size = ENUM_SIZE,
			     .is_signed = true,
			     .first = (uint32_t)signature->constants.count };
	SCOPED(heap) char *list = text_copy_n(body, strcspn(body, "}"));
	uint32_t value = 0, largest = 0, single_bits = 0;
	for (char *rest = list, *item; (item = strsep(&rest, ","));) {
		item += strspn(item, " ");
		const char *given = strchr(item, '=');
		value = given ? (uint32_t)strtoll(given + 1, NULL, 0) : value;
		item[strcspn(item, " =")] = 0;
		if (!*item)
			continue;
		signature_add_constant(signature, item, value, UINT64_MAX);
		single_bits += __builtin_popcount(value) == 1;
		largest = MAX(largest, value);
		value++;
	}
	type.count = (uint32_t)signature->constants.count - type.first;
	if (2 * single_bits > type.count && largest >= type.count) {
		type.kind = TYPE_FLAGS;
		for (uint32_t i = type.first; i < signature->constants.count; i++) {
			struct constant *flag = &signature->constants.items[i];
			flag->mask = flag->value ? flag->value : flag->mask;
		}
	}
	return signature_add_type(signature, type);
}

static uint32_t add_type(struct signature *signature, const struct value_spec *spec,
			 struct enum_sources enums)
{
	static const uint8_t integers[128] = {
		[0] = TYPE_WORD,       ['d'] = TYPE_WORD,    ['i'] = TYPE_SIGNED,
		['u'] = TYPE_UNSIGNED, ['x'] = TYPE_HEX,     ['o'] = TYPE_OCTAL,
		['c'] = TYPE_CHAR,     ['p'] = TYPE_POINTER, ['e'] = TYPE_WORD,
	};
	if (is_string(spec))
		return signature_scalar(signature, TYPE_STRING, signature->word_size);
	// The bytes that uftrace keeps of a struct are often not the struct's.
	if (spec->format == 't')
		return signature_scalar(signature, TYPE_OPAQUE, 0);
	if (spec->format == 'f' && (spec->size == 4 || spec->size == 8 || spec->size == X87_SIZE))
		return signature_scalar(signature, spec->size == X87_SIZE ? TYPE_X87 : TYPE_FLOAT,
					spec->size);
	const char *body = spec->format == 'e' ? find_enum(enums, spec->enum_name) : NULL;
	if (body)
		return add_enum(signature, body);
	enum type_kind kind = integers[spec->format & 0x7f];
	if (!kind || spec->size > 8 || __builtin_popcount(spec->size) != 1)
		return 0;
	if (kind == TYPE_WORD && spec->size < signature->word_size)
		kind = TYPE_SIGNED;
	return signature_scalar(signature, kind, kind == TYPE_CHAR ? 1 : spec->size);
}

struct signature *payload_signature(const value_specs specs[2], uint8_t word_size,
				    struct enum_sources enums)
{
	struct signature *signature = signature_new(word_size);
	VEC_EACH(spec, &specs[VALUES_ARGUMENTS]) {
		if (signature->parameters.count == SIGNATURE_MAX_PARAMETERS) {
			signature->variadic = VARIADIC_UNKNOWN;
			break;
		}
		VEC_PUSH(&signature->parameters,
			 (struct parameter){ text_copy(""),
					     .type = add_type(signature, spec, enums) });
	}
	signature->has_result = specs[VALUES_RESULT].count;
	if (signature->has_result)
		signature->result =
			(struct parameter){ text_copy(""),
					    .type = add_type(signature, specs[VALUES_RESULT].items,
							     enums) };
	signature_lay_out(signature);
	return signature;
}

/// uftrace keeps no pointer, and writes the word NULL for a null one.
static void append_text(struct buffer *out, const uint8_t *bytes, size_t size)
{
	bool is_null = size == strlen(NULL_STRING) && !memcmp(bytes, NULL_STRING, size);
	bool is_marked = size == LONGEST_STRING &&
			 !memcmp(bytes + size - strlen(CUT_MARK), CUT_MARK, strlen(CUT_MARK));
	size_t kept = is_null ? 0 : is_marked ? size - strlen(CUT_MARK) : size;
	kept = MIN(kept, CAPTURED_TEXT_LENGTH);
	size_t header =
		is_null ? CAPTURED_TEXT_UNREADABLE : kept | (kept < size ? CAPTURED_TEXT_CUT : 0);
	encode_append_unsigned(out, header, CAPTURED_TEXT_HEADER);
	buffer_append(out, bytes, kept);
}

void payload_convert(const struct signature *signature, enum value_side side,
		     const value_specs *specs, struct cursor *in, struct buffer *out)
{
	const struct value_layout *layout = signature_layout(signature, side);
	out->size = 0;
	memset(buffer_reserve(out, layout->fixed_size + 1U), 0, layout->fixed_size);
	out->size = layout->fixed_size;
	for (size_t i = 0; i < specs->count; i++) {
		const struct value_spec *spec = &specs->items[i];
		size_t heading = is_string(spec) ? sizeof(uint16_t) : 0;
		size_t size = heading ? (size_t)cursor_unsigned(in, heading) : spec->size;
		const uint8_t *bytes =
			cursor_bytes(in, align_up(heading + size, VALUE_ALIGNMENT) - heading);
		if (in->failed || i >= signature_value_count(signature, side))
			continue;
		uint32_t type = signature_value(signature, side, i)->type;
		if (heading)
			append_text(out, bytes, size);
		else
			memcpy(out->bytes + layout->offsets[i], bytes,
			       MIN(size, signature_captured_size(signature, type)));
	}
}

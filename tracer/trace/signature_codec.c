/// Signatures as bytes: LEB128 numbers and NUL-terminated names, in the order of docs/values.md.
#include "base/cursor.h"
#include "base/encode.h"
#include "trace/signature.h"

#include <string.h>

enum { FLAG_SIGNED = 1, FLAG_CUT = 2, SHAPE_SHIFT = 2, MAX_MEMBERS = 1 << 20, MAX_BIT_FIELD = 64 };

static void put_name(struct buffer *out, const char *name)
{
	if (!name)
		name = "";
	buffer_append(out, name, strlen(name) + 1);
}

static bool has_members(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION || type->kind == TYPE_VARIANTS;
}

static bool has_constants(const struct type *type)
{
	return type->kind == TYPE_ENUM || type->kind == TYPE_FLAGS;
}

static bool has_element(const struct type *type)
{
	return type->kind == TYPE_COMPLEX || type->kind == TYPE_VECTOR ||
	       type->kind == TYPE_ARRAY || type->kind == TYPE_VARIANTS || type_is_container(type);
}

static bool has_offsets(const struct type *type)
{
	return type->kind == TYPE_TEXT || type->kind == TYPE_INLINE_TEXT ||
	       type->kind == TYPE_VARIANTS;
}

static void put_type(struct buffer *out, const struct signature *signature, const struct type *type)
{
	ENCODE_ULEBS(out, type->kind,
		     (type->is_signed ? FLAG_SIGNED : 0) | (type->is_cut ? FLAG_CUT : 0) |
			     type->shape << SHAPE_SHIFT,
		     type->size);
	if (has_element(type))
		encode_append_uleb(out, type->element);
	if (has_offsets(type)) {
		ENCODE_ULEBS(out, type->pointer_offset, type->length_offset);
	}
	if (has_members(type) || has_constants(type))
		encode_append_uleb(out, type->count);
	for (uint32_t i = 0; has_members(type) && i < type->count; i++) {
		const struct member *member = &signature->members.items[type->first + i];
		put_name(out, member->name);
		ENCODE_ULEBS(out, member->type, member->bit_offset, member->bit_size);
	}
	for (uint32_t i = 0; type->kind == TYPE_VARIANTS && i < type->count; i++) {
		const struct constant *tag = &signature->constants.items[type->first_tag + i];
		ENCODE_ULEBS(out, tag->value, !!tag->mask);
	}
	for (uint32_t i = 0; has_constants(type) && i < type->count; i++) {
		const struct constant *constant = &signature->constants.items[type->first + i];
		put_name(out, constant->name);
		encode_append_uleb(out, constant->value);
		if (type->kind == TYPE_FLAGS)
			encode_append_uleb(out, constant->mask);
	}
}

static void put_parameter(struct buffer *out, const struct parameter *parameter)
{
	put_name(out, parameter->name);
	ENCODE_ULEBS(out, parameter->type, parameter->absent_bytes, parameter->only_with,
		     parameter->length_from);
}

/// Nothing, for a signature that has none.
static void put_paths(struct buffer *out, const struct signature *signature)
{
	uint64_t paths = 0, hidden = 0;
	for (size_t i = 0; i < signature->parameters.count; i++) {
		paths |= (uint64_t)signature->parameters.items[i].is_path << i;
		hidden |= (uint64_t)signature->parameters.items[i].is_hidden << i;
	}
	if (!paths && !signature->at_return.count)
		return;
	ENCODE_ULEBS(out, paths, hidden, signature->at_return.count);
	VEC_EACH(value, &signature->at_return) {
		put_parameter(out, value);
		encode_append_uleb(out, value->is_hidden);
	}
}

void signature_encode(const struct signature *signature, struct buffer *out)
{
	ENCODE_ULEBS(out, signature->word_size, signature->variadic, signature->failure,
		     signature->types.count - 1);
	for (size_t i = 1; i < signature->types.count; i++)
		put_type(out, signature, &signature->types.items[i]);
	encode_append_uleb(out, signature->parameters.count);
	VEC_EACH(parameter, &signature->parameters)
		put_parameter(out, parameter);
	encode_append_uleb(out, signature->has_result);
	if (signature->has_result)
		put_parameter(out, &signature->result);
	put_paths(out, signature);
}

/// A number above `most` fails the cursor and reads as 0.
static uint32_t get_at_most(struct cursor *in, size_t most)
{
	uint64_t number = cursor_uleb(in);
	if (number > most)
		in->failed = true;
	return in->failed ? 0 : (uint32_t)number;
}

static uint32_t get_type_index(struct cursor *in, const struct signature *signature)
{
	return get_at_most(in, signature->types.count - 1);
}

static void get_members(struct cursor *in, struct signature *signature, struct type *type)
{
	type->first = (uint32_t)signature->members.count;
	type->count = get_at_most(in, MAX_MEMBERS - signature->members.count);
	for (uint32_t i = 0; i < type->count && !in->failed; i++) {
		struct member member = { .name = text_copy(cursor_text(in)) };
		member.type = get_type_index(in, signature);
		member.bit_offset = get_at_most(in, UINT32_MAX);
		member.bit_size = get_at_most(in, MAX_BIT_FIELD);
		VEC_PUSH(&signature->members, member);
	}
}

static void get_constants(struct cursor *in, struct signature *signature, struct type *type)
{
	type->first = (uint32_t)signature->constants.count;
	type->count = get_at_most(in, SIGNATURE_MAX_CONSTANTS - signature->constants.count);
	for (uint32_t i = 0; i < type->count && !in->failed; i++) {
		const char *name = cursor_text(in);
		uint64_t value = cursor_uleb(in);
		uint64_t mask = type->kind == TYPE_FLAGS ? cursor_uleb(in) : UINT64_MAX;
		signature_add_constant(signature, name, value, mask);
	}
}

static void get_tags(struct cursor *in, struct signature *signature, struct type *type)
{
	type->first_tag = (uint32_t)signature->constants.count;
	in->failed |= type->count > SIGNATURE_MAX_CONSTANTS - type->first_tag;
	for (uint32_t i = 0; i < type->count && !in->failed; i++) {
		uint64_t value = cursor_uleb(in);
		signature_add_constant(signature, "", value, get_at_most(in, 1) ? UINT64_MAX : 0);
	}
}

static void get_type(struct cursor *in, struct signature *signature)
{
	struct type type = { .kind = (uint8_t)get_at_most(in, TYPE_KIND_COUNT - 1) };
	uint32_t flags = get_at_most(in, (SHAPE_COUNT << SHAPE_SHIFT) - 1);
	type.shape = (uint8_t)(flags >> SHAPE_SHIFT);
	type.is_signed = flags & FLAG_SIGNED;
	type.is_cut = flags & FLAG_CUT;
	type.size = get_at_most(in, UINT32_MAX);
	if (has_element(&type))
		type.element = get_type_index(in, signature);
	if (has_offsets(&type)) {
		type.pointer_offset = get_at_most(in, VALUE_MAX_SIZE);
		type.length_offset = get_at_most(in, VALUE_MAX_SIZE);
	}
	if (has_members(&type))
		get_members(in, signature, &type);
	if (type.kind == TYPE_VARIANTS)
		get_tags(in, signature, &type);
	if (has_constants(&type))
		get_constants(in, signature, &type);
	signature_add_type(signature, type);
}

static struct parameter get_parameter(struct cursor *in, const struct signature *signature,
				      uint32_t sibling_count)
{
	struct parameter parameter = { .name = text_copy(cursor_text(in)) };
	parameter.type = get_type_index(in, signature);
	parameter.absent_bytes = cursor_uleb(in);
	parameter.only_with = cursor_uleb(in);
	parameter.length_from = get_at_most(in, sibling_count);
	return parameter;
}

static void get_paths(struct cursor *in, struct signature *signature)
{
	uint64_t paths = cursor_uleb(in), hidden = cursor_uleb(in);
	for (size_t i = 0; i < signature->parameters.count; i++) {
		signature->parameters.items[i].is_path = paths >> i & 1;
		signature->parameters.items[i].is_hidden = hidden >> i & 1;
	}
	for (uint32_t left = get_at_most(in, SIGNATURE_MAX_PARAMETERS - signature->has_result);
	     left; left--) {
		struct parameter value = get_parameter(in, signature, 0);
		value.is_path = true;
		value.is_hidden = get_at_most(in, 1);
		VEC_PUSH(&signature->at_return, value);
	}
}

struct error *signature_decode(const void *bytes, size_t size, struct signature **out)
{
	struct cursor in = cursor_over(bytes, size);
	SCOPED(signature) struct signature *signature = signature_new((uint8_t)get_at_most(&in, 8));
	signature->variadic = (uint8_t)get_at_most(&in, VARIADIC_PRINTF);
	signature->failure = (uint8_t)get_at_most(&in, FAILS_WITH_NULL);
	for (uint32_t left = get_at_most(&in, SIGNATURE_MAX_TYPES - 1); left && !in.failed; left--)
		get_type(&in, signature);

	uint32_t count = get_at_most(&in, SIGNATURE_MAX_PARAMETERS);
	for (uint32_t i = 0; i < count; i++)
		VEC_PUSH(&signature->parameters, get_parameter(&in, signature, count));
	signature->has_result = get_at_most(&in, 1);
	if (signature->has_result)
		signature->result = get_parameter(&in, signature, 0);
	if (cursor_left(&in))
		get_paths(&in, signature);

	if (in.failed || cursor_left(&in) ||
	    (signature->word_size != 4 && signature->word_size != 8))
		return error_new("a function's signature is damaged");
	signature_lay_out(signature);
	*out = TAKE(signature);
	return NULL;
}

#include "trace/signature.h"

/// Types share their parts, so a small signature can describe a huge tree.
enum { MAX_VISITS = 1024, MAX_DEPTH = 16 };

struct signature *signature_new(uint8_t word_size)
{
	struct signature *signature = NEW(struct signature);
	signature->word_size = word_size;
	VEC_PUSH(&signature->types, (struct type){ .kind = TYPE_UNKNOWN, .alignment = 1 });
	return signature;
}

void signature_drop_parameters(struct signature *signature)
{
	VEC_EACH(parameter, &signature->parameters)
		free(parameter->name);
	VEC_FREE(&signature->parameters);
	signature->variadic = VARIADIC_NONE;
}

static void layout_deinit(struct value_layout *layout)
{
	VEC_FREE(&layout->texts);
	VEC_FREE(&layout->pointers);
}

void signature_free(struct signature *signature)
{
	if (!signature)
		return;
	signature_drop_parameters(signature);
	VEC_EACH(member, &signature->members)
		free(member->name);
	VEC_EACH(constant, &signature->constants)
		free(constant->name);
	VEC_FREE(&signature->members);
	VEC_FREE(&signature->constants);
	VEC_FREE(&signature->types);
	free(signature->result.name);
	VEC_EACH(value, &signature->at_return)
		free(value->name);
	VEC_FREE(&signature->at_return);
	layout_deinit(&signature->entry);
	layout_deinit(&signature->exit);
	free(signature);
}

uint32_t signature_add_type(struct signature *signature, struct type type)
{
	if (signature->types.count == SIGNATURE_MAX_TYPES)
		return 0;
	VEC_PUSH(&signature->types, type);
	return (uint32_t)signature->types.count - 1;
}

uint32_t signature_scalar(struct signature *signature, enum type_kind kind, uint32_t size)
{
	VEC_EACH(type, &signature->types)
		if (type->kind == kind && type->size == size && !type->shape &&
		    !type->is_passing_doubtful)
			return (uint32_t)(type - signature->types.items);
	return signature_add_type(
		signature, (struct type){ .kind = (uint8_t)kind, .size = size, .alignment = size });
}

void signature_add_constant(struct signature *signature, const char *name, uint64_t value,
			    uint64_t mask)
{
	if (signature->constants.count < SIGNATURE_MAX_CONSTANTS)
		VEC_PUSH(&signature->constants, (struct constant){ text_copy(name), value, mask });
}

uint32_t signature_captured_size(const struct signature *signature, uint32_t index)
{
	const struct type *type = signature_type(signature, index);
	uint32_t size = type->size;
	if (type->kind == TYPE_UNKNOWN || type->kind == TYPE_OPAQUE)
		size = 0;
	else if (type->kind == TYPE_OBJECT)
		size = CAPTURED_OBJECT_SIZE;
	else if (type->kind == TYPE_TEXT)
		size = MAX(type->pointer_offset, type->length_offset) + signature->word_size;
	return MIN(size, VALUE_MAX_SIZE);
}

/// Looks through one value for what it points to.
struct value_scan {
	const struct signature *signature;
	struct value_layout *layout;
	const struct parameter *parameter;
	uint8_t index;
	uint32_t start, size;
	unsigned visits;
	struct text_slot guarded; ///< Has the guards of the variants around the present part.
};

static bool has_word(const struct value_scan *scan, uint64_t offset)
{
	unsigned word = scan->signature->word_size;
	return offset + word <= scan->size &&
	       !(scan->parameter->absent_bytes >> offset & ((1U << word) - 1));
}

static void add_text(struct value_scan *scan, const struct type *type, uint64_t offset)
{
	uint64_t pointer = offset + type->pointer_offset, length = offset + type->length_offset;
	if (scan->layout->texts.count == SIGNATURE_MAX_TEXTS || !has_word(scan, pointer) ||
	    !has_word(scan, length))
		return;
	struct text_slot slot = scan->guarded;
	slot.kind = type->kind == TYPE_POINTER ? TYPE_TEXT : type->kind;
	slot.value = scan->index;
	slot.unit = (uint8_t)(type_is_container(type)
				      ? MIN(signature_type(scan->signature, type->element)->size,
					    VALUE_MAX_SIZE)
				      : 1);
	slot.shape = type->shape;
	slot.start = (uint16_t)(scan->start + offset);
	slot.pointer = (uint16_t)(scan->start + pointer);
	slot.length = (uint16_t)(scan->start + length);
	if (type->kind == TYPE_STRING && scan->parameter->length_from) {
		slot.kind = TYPE_TEXT;
		slot.length = scan->layout->offsets[scan->parameter->length_from - 1];
	}
	VEC_PUSH(&scan->layout->texts, slot);
}

/// False if the variant's tags are no range of values.
static bool find_guard(const struct signature *signature, const struct type *type, uint32_t variant,
		       struct text_guard *out)
{
	const struct constant *tags = &signature->constants.items[type->first_tag];
	uint64_t low = tags[variant].mask ? tags[variant].value : UINT64_MAX,
		 high = tags[variant].mask ? low : 0;
	for (uint32_t i = 0; i < type->count && !tags[variant].mask; i++) {
		low = tags[i].mask ? MIN(low, tags[i].value) : low;
		high = tags[i].mask ? MAX(high, tags[i].value) : high;
	}
	out->low = low;
	out->count = (uint16_t)(low <= high ? high - low + 1 : 0);
	out->size = (uint8_t)MIN(signature_type(signature, type->element)->size, 8);
	out->is_negated = !tags[variant].mask;
	return low > high || high - low < UINT16_MAX;
}

static void scan_type(struct value_scan *scan, uint32_t index, uint64_t offset, unsigned depth);

static void scan_variants(struct value_scan *scan, const struct type *type, uint64_t offset,
			  unsigned depth)
{
	const struct signature *signature = scan->signature;
	uint64_t tag = offset + type->pointer_offset;
	if (scan->guarded.guard_count == TEXT_MAX_GUARDS)
		return;
	struct text_guard *guard = &scan->guarded.guards[scan->guarded.guard_count++];
	guard->at = (uint16_t)(scan->start + tag);
	for (uint32_t i = 0; i < type->count && scan->visits < MAX_VISITS; i++) {
		if (find_guard(signature, type, i, guard) && tag + guard->size <= scan->size &&
		    !(scan->parameter->absent_bytes >> MIN(tag, 63) & ((1U << guard->size) - 1)))
			scan_type(scan, signature->members.items[type->first + i].type, offset,
				  depth + 1);
		scan->visits++;
	}
	scan->guarded.guard_count--;
}

/// In a union, which member is live is not known, so nothing in one is followed.
static void scan_type(struct value_scan *scan, uint32_t index, uint64_t offset, unsigned depth)
{
	const struct signature *signature = scan->signature;
	const struct type *type = signature_type(signature, index);
	if (offset >= scan->size || depth > MAX_DEPTH || ++scan->visits > MAX_VISITS)
		return;
	if ((type->kind == TYPE_POINTER || type->shape == SHAPE_BUFFER) && has_word(scan, offset))
		VEC_PUSH(&scan->layout->pointers, (uint16_t)(scan->start + offset));
	if (type_has_text(type)) {
		add_text(scan, type, offset);
	} else if (type->kind == TYPE_VARIANTS) {
		scan_variants(scan, type, offset, depth);
	} else if (type->kind == TYPE_STRUCT) {
		for (uint32_t i = 0; i < type->count && scan->visits < MAX_VISITS; i++) {
			const struct member *member = &signature->members.items[type->first + i];
			scan_type(scan, member->type, offset + member->bit_offset / 8, depth + 1);
		}
	} else if (type->kind == TYPE_ARRAY) {
		uint32_t step = signature_type(signature, type->element)->size;
		for (uint64_t at = 0; step && at < MIN(type->size, scan->size); at += step)
			scan_type(scan, type->element, offset + at, depth + 1);
	}
}

static void lay_out(const struct signature *signature, enum value_side side,
		    struct value_layout *layout)
{
	size_t count = signature_value_count(signature, side);
	layout_deinit(layout);
	// First comes a bit for each value, set if it could not be read.
	uint32_t size = (uint32_t)(count + 7) / 8;
	for (size_t i = 0; i < count; i++) {
		layout->offsets[i] = (uint16_t)size;
		size += signature_captured_size(signature,
						signature_value(signature, side, i)->type);
	}
	layout->fixed_size = (uint16_t)size;

	for (size_t i = 0; i < count; i++) {
		const struct parameter *value = signature_value(signature, side, i);
		struct value_scan scan = {
			.signature = signature,
			.layout = layout,
			.parameter = value,
			.index = (uint8_t)i,
			.start = layout->offsets[i],
			.size = signature_captured_size(signature, value->type),
		};
		scan_type(&scan, value->type, 0, 0);
	}
}

void signature_lay_out(struct signature *signature)
{
	lay_out(signature, VALUES_ARGUMENTS, &signature->entry);
	lay_out(signature, VALUES_RESULT, &signature->exit);
	signature->exit.errno_offset = 0;
	if (signature->has_result && signature->failure) {
		signature->exit.errno_offset = signature->exit.fixed_size;
		signature->exit.fixed_size += sizeof(int32_t);
	}
}

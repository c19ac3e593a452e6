/// Go's own convention, as its "Go internal ABI specification" gives it. A value is wholly in
/// registers, a scalar in each, or wholly on the stack.
#include "arch/placing.h"

struct go_supply {
	const struct convention *convention;
	const struct signature *signature;
	unsigned general_count, vector_count;
	unsigned general_used, vector_used;
	uint32_t stack_used;
	uint32_t spilled; ///< The room that arguments in registers would take on the stack.
};

/// Nothing in Go is aligned to more than a word.
static uint32_t alignment_of(const struct go_supply *supply, const struct leaves *leaves)
{
	uint32_t largest = leaves->has_more ? leaves->alignment : 1;
	for (size_t i = 0; i < leaves->count; i++)
		largest = MAX(largest, leaves->of[i].size & -leaves->of[i].size);
	return MIN(largest, supply->convention->word_size);
}

static bool fits_registers(const struct go_supply *supply, const struct leaves *leaves)
{
	unsigned floats = 0;
	for (size_t i = 0; i < leaves->count; i++)
		floats += leaves->of[i].kind == TYPE_FLOAT;
	return leaves->count && !leaves->has_long_array && !leaves->has_more &&
	       supply->vector_used + floats <= supply->vector_count &&
	       supply->general_used + leaves->count - floats <= supply->general_count;
}

/// Adds to `out` a value that lies at `offset` in what is shown. False if its type is not known.
static bool assign(struct go_supply *supply, uint32_t index, uint32_t offset, struct placement *out)
{
	const struct convention *convention = supply->convention;
	uint32_t size = signature_type(supply->signature, index)->size;
	struct leaves leaves = leaves_of(supply->signature, index);
	uint32_t alignment = alignment_of(supply, &leaves);
	if (!fits_registers(supply, &leaves)) {
		// With a link register, the word at the caller's stack pointer is its own.
		uint32_t start = (uint32_t)align_up(supply->stack_used, alignment);
		uint32_t reserved = convention->pushed_by_call ? 0 : convention->word_size;
		placement_add(out, piece_of(PIECE_STACK, offset, size, reserved + start));
		supply->stack_used = start + size;
		return !leaves.is_unknown;
	}

	supply->spilled = (uint32_t)align_up(supply->spilled, alignment) + size;
	for (const struct leaf *leaf = leaves.of; leaf < leaves.of + leaves.count; leaf++) {
		// Only the vector registers that C uses are captured, and DWARF numbers those in a
		// row.
		unsigned number = leaf->kind != TYPE_FLOAT
					  ? convention->go.general[supply->general_used++]
				  : supply->vector_used++ < convention->vector_argument_count
					  ? convention->first_vector + supply->vector_used - 1
					  : UINT16_MAX;
		placement_add(out,
			      piece_of(PIECE_REGISTER, offset + leaf->offset, leaf->size, number));
	}
	return !leaves.is_unknown;
}

static bool assign_results(struct go_supply *supply, struct placement *out)
{
	const struct signature *signature = supply->signature;
	const struct type *type = signature_type(signature, signature->result.type);
	if (type->shape != SHAPE_TUPLE)
		return assign(supply, signature->result.type, 0, out);
	for (uint32_t i = 0; i < type->count; i++) {
		const struct member *member = &signature->members.items[type->first + i];
		if (!assign(supply, member->type, member->bit_offset / 8, out))
			return false;
	}
	return true;
}

static void assign_dictionary(struct go_supply *supply)
{
	uint32_t word = supply->convention->word_size;
	bool is_in_register = supply->general_used < supply->general_count;
	uint32_t *used = is_in_register ? &supply->spilled : &supply->stack_used;
	*used = (uint32_t)align_up(*used, word) + word;
	supply->general_used += is_in_register;
}

uint32_t convention_place_go(const struct convention *convention, const struct prototype *prototype,
			     struct call_placement *out)
{
	const struct signature *signature = prototype->signature;
	struct go_supply supply = { convention, signature, .stack_used = 0 };
	if (!prototype->go_release || prototype->go_release >= convention->go.first_release) {
		supply.general_count = convention->go.general_count;
		supply.vector_count = convention->go.vector_count;
	}

	*out = (struct call_placement){ 0 };
	bool is_sure = true;
	for (size_t i = 0; is_sure && i <= signature->parameters.count; i++) {
		if (prototype->dictionary == i + 1)
			assign_dictionary(&supply);
		if (i < signature->parameters.count)
			is_sure = out->parameters[i].is_known =
				assign(&supply, signature->parameters.items[i].type, 0,
				       &out->parameters[i]);
	}

	uint32_t word = convention->word_size, spilled = (uint32_t)align_up(supply.spilled, word);
	supply.stack_used = (uint32_t)align_up(supply.stack_used, word);
	supply.general_used = supply.vector_used = 0;
	if (signature->has_result)
		out->result.is_known = assign_results(&supply, &out->result);
	return is_sure ? (uint32_t)align_up(supply.stack_used, word) + spilled : UINT32_MAX;
}

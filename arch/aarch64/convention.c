/// The Procedure Call Standard for the Arm 64-bit Architecture: "Parameter passing".
#include "arch/placing.h"

enum { X0 = 0, X8 = 8, SP = 31, V0 = 64, MAX_IN_REGISTERS = 16 };

static bool place_argument(struct supply *supply, const struct type *type,
			   const struct leaves *leaves, struct placement *out)
{
	uint32_t part = leaves_homogeneous_size(leaves, type->size);
	if (part && type->size / part <= supply_vectors_left(supply)) {
		for (uint32_t offset = 0; offset < type->size; offset += part)
			supply_take_vector(supply, offset, part, out);
	} else if (part) {
		supply->vector_used = supply->convention->vector_argument_count;
		supply_take_stack(supply, 0, type->size, leaves->alignment, out);
	} else if (type->size > MAX_IN_REGISTERS) {
		supply_take_pointer(supply, out);
	} else {
		// A value is never split between registers and the stack.
		supply->general_used += leaves->alignment == 16 && supply->general_used % 2;
		if (type->size > 8 * supply_general_left(supply))
			supply->general_used = supply->convention->general_argument_count;
		supply_take_words(supply, type->size, leaves->alignment, out);
	}
	// The standard has no vectors this small, and compilers differ on them.
	return type->kind != TYPE_VECTOR || type->size >= 8;
}

/// A hidden pointer comes in x8, which holds no argument.
static bool place_result(struct supply *arguments, const struct type *type,
			 const struct leaves *leaves, struct placement *out)
{
	struct supply supply = { arguments->convention, .stack_used = 0 };
	if (type->by_reference || !place_argument(&supply, type, leaves, out) || out->is_indirect)
		*out = placement_hidden(arguments->convention, X8);
	return true;
}

static void place(const struct prototype *prototype, struct call_placement *out)
{
	static const struct placing_rules rules = { place_argument, place_result,
						    .llvm_skips_empty = false };
	place_by_rules(&aarch64_convention, &rules, prototype, out);
}

static const struct register_name names[] = {
	{ "x w", X0, .count = 31 },
	{ "sp", .number = SP },
	{ "v q d s", V0, .count = 8 },
	{ 0 },
};

const struct convention aarch64_convention = {
	.word_size = 8,
	.general_count = 32,
	.stack_pointer = SP,
	.max_alignment = 16,
	.general_arguments = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.general_argument_count = 8,
	.first_vector = V0,
	.vector_argument_count = 8,
	.variadic_uses_vectors = true,
	.names = names,
	.go = { 18, { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 }, 16, 16 },
	.place = place,
};

/// The RISC-V psABI's integer and hardware floating-point calling conventions: LP64 and LP64D.
#include "arch/placing.h"

enum { RA = 1, SP = 2, T0 = 5, S0 = 8, A0 = 10, S2 = 18, T3 = 28, FA0 = 42 };
enum { WORD = 8, MAX_IN_REGISTERS = 16 };

/// One or two floats, or a float and an integer, each get a register if there are enough.
static bool take_by_member(struct supply *supply, const struct type *type,
			   const struct leaves *leaves, struct placement *out)
{
	unsigned floats = 0, integers = 0;
	for (const struct leaf *leaf = leaves->of; leaf < leaves->of + leaves->count; leaf++) {
		floats += leaf->size <= WORD && leaf->kind == TYPE_FLOAT;
		integers += leaf->size <= WORD && leaf->kind < TYPE_POINTER;
	}
	if (!floats || leaves->count > 2 || floats + integers < leaves->count ||
	    leaves->has_union || leaves->has_more || floats > supply_vectors_left(supply) ||
	    integers > supply_general_left(supply))
		return false;
	for (const struct leaf *leaf = leaves->of; leaf < leaves->of + leaves->count; leaf++) {
		if (leaf->kind == TYPE_FLOAT)
			supply_take_vector(supply, leaf->offset, leaf->size, out);
		else // A bit-field may be narrower than its type, and have the float within that.
			supply_take_general(
				supply, leaf->offset,
				MIN(leaf->size, (leaf == leaves->of ? leaf[1].offset : type->size) -
							leaf->offset),
				out);
	}
	return true;
}

static bool place_argument(struct supply *supply, const struct type *type,
			   const struct leaves *leaves, struct placement *out)
{
	if (take_by_member(supply, type, leaves, out))
		return true;
	if (type->size > MAX_IN_REGISTERS)
		supply_take_pointer(supply, out);
	else
		supply_take_words(supply, type->size, type->alignment, out);
	return true;
}

/// A hidden pointer is the first argument.
static bool place_result(struct supply *arguments, const struct type *type,
			 const struct leaves *leaves, struct placement *out)
{
	struct supply supply = { arguments->convention, .stack_used = 0 };
	place_argument(&supply, type, leaves, out);
	if (type->by_reference || out->is_indirect) {
		*out = placement_hidden(arguments->convention, A0);
		arguments->general_used++;
	}
	return true;
}

static const struct placing_rules rules = { place_argument, place_result,
					    .llvm_skips_empty = true };

static void place_hard(const struct prototype *prototype, struct call_placement *out)
{
	place_by_rules(&riscv64_convention, &rules, prototype, out);
}

static void place_soft(const struct prototype *prototype, struct call_placement *out)
{
	place_by_rules(&riscv64_soft_convention, &rules, prototype, out);
}

static const struct register_name names[] = {
	{ "x", 0, .count = 32 },
	{ "ra", .number = RA },
	{ "sp", .number = SP },
	{ "fp", .number = S0 },
	{ "t", T0, .count = 3 },
	{ "t", T3, 4, .first_index = 3 },
	{ "s", S0, .count = 2 },
	{ "a", A0, .count = 8 },
	{ "s", S2, 10, .first_index = 2 },
	{ "fa", FA0, .count = 8 },
	{ 0 },
};

#define COMMON                                                                                     \
	.word_size = WORD, .general_count = 32, .stack_pointer = SP, .max_alignment = 16,          \
	.general_arguments = { 10, 11, 12, 13, 14, 15, 16, 17 }, .general_argument_count = 8,      \
	.first_vector = FA0, .names = names

const struct convention riscv64_convention = {
	COMMON,
	.vector_argument_count = 8,
	.go = { 19, { 10, 11, 12, 13, 14, 15, 16, 17, 8, 9, 18, 19, 20, 21, 22, 23 }, 16, 16 },
	.place = place_hard,
};

const struct convention riscv64_soft_convention = { COMMON, .place = place_soft };

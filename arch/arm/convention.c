/// The Procedure Call Standard for the Arm Architecture: the base standard, and its VFP variant.
#include "arch/placing.h"

enum { R0 = 0, FP = 11, IP = 12, SP = 13, LR = 14, S0 = 64, D0 = 256, SINGLES = 16 };

/// The size of the parts in which the value goes in VFP registers, or 0 if it does not.
static uint32_t vfp_part(const struct supply *supply, const struct type *type,
			 const struct leaves *leaves)
{
	const struct prototype *prototype = supply->prototype;
	bool is_variadic = prototype->signature->variadic && !prototype->is_cut;
	return supply->convention->vector_argument_count && !is_variadic
		       ? leaves_homogeneous_size(leaves, type->size)
		       : 0;
}

/// Takes the lowest free run, which may be a gap that an earlier double has left.
static bool take_vfp(struct supply *supply, uint32_t size, uint32_t part, struct placement *out)
{
	uint32_t step = MAX(part / 4, 1), count = size / part * step, run = (1U << count) - 1;
	for (uint32_t first = 0; first + count <= SINGLES; first += step) {
		if (supply->singles_used & run << first)
			continue;
		supply->singles_used |= (uint16_t)(run << first);
		uint32_t piece_size = MIN(part, 8);
		for (uint32_t at = 0; at < size; at += piece_size, first += MIN(step, 2)) {
			struct piece piece = piece_of(PIECE_REGISTER, at, piece_size, S0 + first);
			convention_widen_register(supply->convention, &piece);
			placement_add(out, piece);
		}
		return true;
	}
	supply->singles_used = UINT16_MAX;
	return false;
}

/// LLVM takes vectors apart unless it may use NEON, and DWARF does not say whether it could.
static bool needs_neon(const struct supply *supply, const struct leaves *leaves)
{
	for (size_t i = 0; supply->prototype->is_llvm && i < leaves->count; i++)
		if (leaves->of[i].kind == TYPE_VECTOR)
			return true;
	return false;
}

static bool place_argument(struct supply *supply, const struct type *type,
			   const struct leaves *leaves, struct placement *out)
{
	uint32_t part = vfp_part(supply, type, leaves);
	if (needs_neon(supply, leaves))
		return false;
	if (part) {
		if (!take_vfp(supply, type->size, part, out))
			supply_take_stack(supply, 0, type->size, leaves->alignment, out);
		return true;
	}
	// A value is split between registers and the stack only while the stack is empty.
	supply->general_used += leaves->alignment >= 8 && supply->general_used % 2;
	if (supply->stack_used && type->size > 4 * supply_general_left(supply))
		supply->general_used = supply->convention->general_argument_count;
	supply_take_words(supply, type->size, leaves->alignment, out);
	return true;
}

/// A hidden pointer is the first argument.
static bool place_result(struct supply *arguments, const struct type *type,
			 const struct leaves *leaves, struct placement *out)
{
	struct supply supply = { arguments->convention, arguments->prototype, .stack_used = 0 };
	bool is_fundamental = type_is_integer(type) || type->kind == TYPE_FLOAT ||
			      (type->kind == TYPE_VECTOR && type->size <= 16);
	if (!type->by_reference &&
	    (is_fundamental || type->size <= 4 || vfp_part(&supply, type, leaves)))
		return place_argument(&supply, type, leaves, out);
	*out = placement_hidden(arguments->convention, R0);
	arguments->general_used++;
	return true;
}

static const struct placing_rules rules = { place_argument, place_result,
					    .llvm_skips_empty = true };

static void place_hard(const struct prototype *prototype, struct call_placement *out)
{
	place_by_rules(&arm_convention, &rules, prototype, out);
}

static void place_soft(const struct prototype *prototype, struct call_placement *out)
{
	place_by_rules(&arm_soft_convention, &rules, prototype, out);
}

static const struct register_name names[] = {
	{ "r", R0, .count = 15 },      { "sl", .number = 10 },	{ "fp", .number = FP },
	{ "ip", .number = IP },	       { "sp", .number = SP },	{ "lr", .number = LR },
	{ "s", S0, .count = SINGLES }, { "d", D0, .count = 8 }, { 0 },
};

#define COMMON                                                                                     \
	.word_size = 4, .general_count = 16, .stack_pointer = SP, .max_alignment = 8,              \
	.general_arguments = { 0, 1, 2, 3 }, .general_argument_count = 4, .first_vector = D0,      \
	.first_single = S0, .names = names

const struct convention arm_convention = { COMMON, .vector_argument_count = 8,
					   .place = place_hard };
const struct convention arm_soft_convention = { COMMON, .place = place_soft };

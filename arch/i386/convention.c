/// The System V i386 calling convention: section 2.2.3 of its psABI, "Parameter Passing and
/// Returning Values".
#include "arch/placing.h"

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, ST0 = 11, XMM0 = 21, X87_SIZE = 10 };

/// Where these go depends on whether the compiler could use SSE, which DWARF does not say.
static bool needs_sse(const struct leaves *leaves)
{
	for (const struct leaf *leaf = leaves->of; leaf < leaves->of + leaves->count; leaf++)
		if (leaf->kind == TYPE_VECTOR || (leaf->kind == TYPE_FLOAT && leaf->size == 16))
			return true;
	return false;
}

static bool place_argument(struct supply *supply, const struct type *type,
			   const struct leaves *leaves, struct placement *out)
{
	supply_take_stack(supply, 0, type->size, 1, out);
	return !needs_sse(leaves);
}

static bool place_result(struct supply *arguments, const struct type *type,
			 const struct leaves *leaves, struct placement *out)
{
	bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_X87;
	if ((type->kind == TYPE_VECTOR || is_real) && (needs_sse(leaves) || type->size < 4))
		return false;
	if (is_real) {
		placement_add(out, piece_of(PIECE_REGISTER, 0, MIN(type->size, X87_SIZE), ST0));
	} else if (!type->by_reference && type->size <= 8 &&
		   (type_is_integer(type) || type->kind == TYPE_COMPLEX)) {
		struct supply supply = { arguments->convention, .stack_used = 0 };
		supply_take_words(&supply, type->size, 1, out);
	} else {
		// The callee gives the hidden pointer back.
		arguments->stack_used += 4;
		placement_add(out, piece_of(PIECE_REGISTER, 0, 4, EAX));
		out->is_indirect = true;
	}
	return true;
}

static void place(const struct prototype *prototype, struct call_placement *out)
{
	static const struct placing_rules rules = { place_argument, place_result,
						    .llvm_skips_empty = true };
	place_by_rules(&i386_convention, &rules, prototype, out);
}

static const struct register_name names[] = {
	{ "eax ax al", .number = EAX },
	{ "ecx cx cl", .number = ECX },
	{ "edx dx dl", .number = EDX },
	{ "ebx bx bl", .number = EBX },
	{ "esp", .number = ESP },
	{ "ebp bp", .number = EBP },
	{ "esi si", .number = ESI },
	{ "edi di", .number = EDI },
	{ 0 },
};

const struct convention i386_convention = {
	.word_size = 4,
	.general_count = 8,
	.stack_pointer = ESP,
	.pushed_by_call = 4,
	.max_alignment = 4,
	.general_arguments = { EAX, EDX, ECX },
	.general_argument_count = 3,
	.passes_on_stack = true,
	.first_vector = XMM0,
	.first_x87 = ST0,
	.names = names,
	.place = place,
};

/// The DWARF operations that unwind rules use: in signal trampolines, PLTs, and functions that
/// realign their stack. Compilers write no branches there.
#include "symbols/frame_private.h"

#include <dwarf.h>

struct machine_stack {
	uint64_t items[16];
	size_t count;
	bool failed;
};

static void push(struct machine_stack *stack, uint64_t value)
{
	if (stack->count < COUNT(stack->items))
		stack->items[stack->count++] = value;
	else
		stack->failed = true;
}

static uint64_t pop(struct machine_stack *stack)
{
	stack->failed |= !stack->count;
	return stack->count ? stack->items[--stack->count] : 0;
}

static void run_binary(struct machine_stack *stack, uint8_t opcode)
{
	uint64_t right = pop(stack), left = pop(stack);
	switch (opcode) {
	case DW_OP_plus:
		return push(stack, left + right);
	case DW_OP_minus:
		return push(stack, left - right);
	case DW_OP_mul:
		return push(stack, left * right);
	case DW_OP_and:
		return push(stack, left & right);
	case DW_OP_or:
		return push(stack, left | right);
	case DW_OP_shl:
		return push(stack, right < 64 ? left << right : 0);
	case DW_OP_shr:
		return push(stack, right < 64 ? left >> right : 0);
	case DW_OP_ge:
		return push(stack, (int64_t)left >= (int64_t)right);
	case DW_OP_lt:
		return push(stack, (int64_t)left < (int64_t)right);
	default:
		stack->failed = true;
	}
}

static void run_operation(struct unwinding *unwinding, struct cursor *code,
			  struct machine_stack *stack)
{
	uint8_t opcode = (uint8_t)cursor_unsigned(code, 1);
	if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
		push(stack, opcode - DW_OP_lit0);
	} else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
		push(stack, unwinding_register(unwinding, opcode - DW_OP_breg0) +
				    (uint64_t)cursor_sleb(code));
	} else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
		// They come in pairs, unsigned then signed, of 1, 2, 4 and 8 bytes.
		unsigned index = opcode - DW_OP_const1u, size = 1U << index / 2;
		push(stack,
		     index % 2 ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size));
	} else if (opcode == DW_OP_constu || opcode == DW_OP_consts) {
		push(stack,
		     opcode == DW_OP_constu ? cursor_uleb(code) : (uint64_t)cursor_sleb(code));
	} else if (opcode == DW_OP_plus_uconst) {
		push(stack, pop(stack) + cursor_uleb(code));
	} else if (opcode == DW_OP_deref) {
		push(stack,
		     unwinding_read(unwinding, pop(stack), unwinding->image->header.word_size));
	} else if (opcode == DW_OP_drop) {
		pop(stack);
	} else if (opcode == DW_OP_dup) {
		uint64_t top = pop(stack);
		push(stack, top);
		push(stack, top);
	} else {
		run_binary(stack, opcode);
	}
}

uint64_t unwinding_evaluate(struct unwinding *unwinding, struct cursor code, const uint64_t *first)
{
	struct machine_stack stack = { 0 };
	if (first)
		push(&stack, *first);
	while (cursor_left(&code) && !stack.failed)
		run_operation(unwinding, &code, &stack);
	uint64_t result = pop(&stack);
	unwinding->is_lost |= stack.failed || code.failed;
	return result;
}

/// Code that does at another address what an instruction does at its own.
#include "arch/x86_64/x86_64.h"

static void move_plain(struct code *code, const struct insn *insn)
{
	code_mark(code, 0);
	if (!insn->pc_relative || insn->legacy) {
		code_bytes(code, insn->bytes, insn->size);
		return;
	}
	size_t before = insn->operand_at + 1u, after = before + 4;
	uint32_t displacement = x86_displacement(code, code_here(code) + insn->size, insn->target);
	code_bytes(code, insn->bytes, before);
	code_integer(code, displacement, 4);
	code_bytes(code, insn->bytes + after, insn->size - after);
}

/// LOOP and JRCXZ have no long form, so they branch to a long jump.
static void move_counting_branch(struct code *code, const struct insn *insn, uint64_t target)
{
	code_mark(code, 0);
	code_bytes(code, insn->bytes, insn->size - 1u);
	code_integer(code, X86_SHORT_JUMP_SIZE, 1);

	code_stand_for(code, insn_end(insn), false);
	code_mark(code, 0);
	code_integer(code, X86_JMP_SHORT, 1);
	code_integer(code, X86_LONG_JUMP_SIZE, 1);

	code_stand_for(code, insn->target, false);
	x86_emit_jump(code, target);
}

/// Pushes the original return address. The real call before it keeps the processor's return
/// predictor in step; without one, every later return on this stack would be mispredicted.
static void emit_push_return_address(struct code *code, uint64_t address)
{
	uint64_t literal = code_here(code) + X86_LONG_JUMP_SIZE;
	x86_emit_relative(code, 0, X86_CALL, literal + sizeof(address));
	code_integer(code, address, sizeof(address));

	struct x86_operand above = {
		.in_memory = true, .base = X86_SP, .index = -1, .displacement = 8
	};
	x86_emit_operation(code, X86_PUSHED, X86_REX_W, X86_LEA, X86_SP, above);
	struct x86_operand stored = { .in_memory = true, .pc_relative = true };
	stored.displacement = (int64_t)literal;
	x86_emit_operation(code, 0, 0, X86_GROUP5, X86_GROUP5_PUSH, stored);
}

static void emit_push_legacy_return_address(struct code *code, uint64_t address)
{
	// Processors do not count a call of the very next byte.
	x86_emit_relative(code, 0, X86_CALL, code_here(code) + X86_LONG_JUMP_SIZE + 1);
	code_integer(code, X86_NOP, 1);
	struct x86_operand top = { .in_memory = true, .base = X86_SP, .index = -1 };
	x86_emit_operation(code, X86_PUSHED, 0, X86_MOV_IMMEDIATE_SIGNED, 0, top);
	code_integer(code, address, 4);
}

static void emit_start_of_call(struct code *code, const struct insn *insn)
{
	if (insn->legacy)
		emit_push_legacy_return_address(code, insn_end(insn));
	else
		emit_push_return_address(code, insn_end(insn));
}

static void move_indirect_call(struct code *code, const struct insn *insn)
{
	struct x86_operand operand = x86_operand(insn);
	if (operand.base == X86_SP)
		operand.displacement += insn->legacy ? 4 : 8;
	emit_start_of_call(code, insn);
	x86_emit_operation(code, X86_PUSHED, 0, X86_GROUP5, X86_GROUP5_JMP, operand);
}

void x86_emit_moved(struct code *code, const struct insn *insn, uint64_t target)
{
	uint8_t opcode = insn->bytes[insn->opcode_at];
	code->failed |= insn->unmovable;
	code->wraps = insn->legacy;
	switch (insn->kind) {
	case INSN_JUMP:
		x86_emit_jump(code, target);
		break;
	case INSN_BRANCH:
		if (opcode >= X86_LOOPNE)
			move_counting_branch(code, insn, target);
		else
			x86_emit_jcc(code, opcode & 15, target);
		break;
	case INSN_CALL:
		emit_start_of_call(code, insn);
		x86_emit_relative(code, X86_PUSHED, X86_JMP, target);
		break;
	case INSN_CALL_INDIRECT:
		move_indirect_call(code, insn);
		break;
	default:
		move_plain(code, insn);
	}
}

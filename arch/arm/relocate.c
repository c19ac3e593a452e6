/// Code that does at another address what an instruction does at its own. A thread that is taken
/// out of it runs the whole instruction again, so what that only writes may meanwhile hold
/// anything.
#include "arch/arm/arm.h"

unsigned arm_scratch(const struct arm_op *op)
{
	unsigned reg = 0;
	while (reg == op->rd || reg == op->rd2 || reg == op->rn || reg == op->rm)
		reg++;
	return reg;
}

static void emit_pop_pc(struct arm_writer *writer)
{
	arm_emit_either(writer, A32_POP_PC, T16_POP_PC);
}

/// Puts the sum of an operation that reads the pc in `rd`, by way of `scratch`.
static void emit_pc_sum(struct arm_writer *writer, const struct arm_op *op, unsigned rd,
			unsigned scratch)
{
	arm_emit_constant(writer, op->rm == ARM_NONE ? rd : scratch, op->imm);
	if (op->rm != ARM_NONE)
		arm_emit_add_index(writer, rd, scratch, op);
}

/// Adds to a register whose value is not known here. Changes lr.
static void emit_add_constant(struct arm_writer *writer, unsigned rd, unsigned rn, unsigned shift,
			      uint32_t value)
{
	if (rn == ARM_LR) {
		arm_emit_move(writer, rd, rn);
		rn = rd;
	}
	arm_emit_constant(writer, ARM_LR, value);
	arm_emit_add_index(writer, rd, ARM_LR, &(struct arm_op){ .rm = rn, .shift = shift });
}

void arm_emit_destination(struct arm_writer *writer, const struct insn *insn, unsigned scratch)
{
	struct arm_op op = arm_op_of(insn);
	unsigned base = op.rn == ARM_NONE || op.rm != ARM_NONE ? scratch : op.rn;
	uint32_t offset = op.rn == ARM_NONE ? 0 : op.imm + arm_pc_offset(&op);
	if (op.rn == ARM_SP)
		offset += 4 * (uint32_t)__builtin_popcount(writer->state >> 8);
	if (op.rn == ARM_NONE)
		emit_pc_sum(writer, &op, scratch, scratch);
	else if (op.rm != ARM_NONE)
		arm_emit_add_index(writer, scratch, op.rn, &op);

	if (op.kind == OP_TABLE) {
		arm_emit(writer, (op.size == 1 ? T32_LDRB : T32_LDRH) | base << 16 | scratch << 12);
		emit_add_constant(writer, scratch, scratch, 1, (uint32_t)insn_end(insn));
	} else if (op.kind == OP_LOAD || op.kind == OP_LOAD_MANY) {
		arm_emit_load(writer, scratch, base, (int32_t)offset);
	} else if (offset) {
		emit_add_constant(writer, scratch, base, 0, offset);
	} else if (op.stays_thumb) {
		arm_emit(writer, T32_ORR_1 | base << 16 | scratch << 8);
	} else if (base != scratch) {
		arm_emit_move(writer, scratch, base);
	}
}

static void move_computed_jump(struct arm_writer *writer, const struct insn *insn, unsigned scratch)
{
	unsigned pushed = PUSHED_R0 << scratch | PUSHED_LR;
	arm_emit_either(writer, A32_SUB_SP_4, T16_SUB_SP_4);
	writer->state |= PUSHED_SPARE;
	arm_emit_push(writer, pushed);
	arm_emit_destination(writer, insn, scratch);
	arm_emit_either(writer, A32_STR_SP | 8 | scratch << 12, T16_STR_SP | 8 / 4 | scratch << 8);
	arm_emit_pop(writer, pushed);
	emit_pop_pc(writer);
}

static void move_pc_user(struct arm_writer *writer, const struct insn *insn,
			 const struct arm_op *op)
{
	bool spills = op->kind == OP_STORE || op->rd == ARM_NONE || op->rd == op->rm;
	unsigned scratch = spills ? arm_scratch(op) : op->rd;
	if (spills)
		arm_emit_push(writer, PUSHED_R0 << scratch);
	emit_pc_sum(writer, op, op->kind == OP_SUM ? op->rd : scratch, scratch);
	if (op->kind != OP_SUM)
		arm_emit(writer, op->rebased | scratch << 16);
	if (!spills)
		return;
	code_stand_for(writer->code, insn_end(insn), false);
	writer->state = PUSHED_R0 << scratch | insn->next_guard;
	arm_emit_pop(writer, PUSHED_R0 << scratch);
}

static void move_register_call(struct arm_writer *writer, const struct insn *insn, unsigned reg)
{
	if (reg == ARM_LR)
		arm_emit_push(writer, PUSHED_LR);
	arm_emit_constant(writer, ARM_LR, (uint32_t)insn_end(insn));
	if (reg == ARM_LR)
		emit_pop_pc(writer);
	else
		arm_emit_either(writer, A32_BX | reg, T16_BX | reg << 3);
}

static void move_unchanged(struct arm_writer *writer, const struct insn *insn,
			   const struct arm_op *op)
{
	// Each instruction of a block gets an IT of its own, so that stubs can come between.
	if (op->kind == OP_IT) {
		arm_emit(writer, T16_NOP);
		return;
	}
	if (insn->guard)
		arm_emit(writer, T16_IT_ONE | (uint32_t)op->condition << 4);
	code_mark(writer->code, writer->state);
	code_bytes(writer->code, insn->bytes, insn->size);
}

void arm_emit_moved(struct code *code, const struct insn *insn, uint64_t target)
{
	struct arm_op op = arm_op_of(insn);
	struct arm_writer writer = { code, insn->guard };
	code->failed |= insn->unmovable;
	if (!op.from_pc && (op.kind < OP_JUMP || op.kind > OP_TABLE)) {
		move_unchanged(&writer, insn, &op);
		return;
	}
	size_t skip = arm_emit_skip(code, insn);
	if (op.kind == OP_CALL)
		arm_emit_constant(&writer, ARM_LR, (uint32_t)insn_end(insn));
	if (op.kind == OP_CALL || op.kind == OP_JUMP || op.kind == OP_JUMP_ON_ZERO)
		arm_emit_jump_to(&writer, target);
	else if (op.kind == OP_CALL_REGISTER)
		move_register_call(&writer, insn, op.rn);
	else if (insn->kind == INSN_JUMP_INDIRECT)
		move_computed_jump(&writer, insn, arm_scratch(&op));
	else
		move_pc_user(&writer, insn, &op);
	arm_end_skip(code, skip);
}

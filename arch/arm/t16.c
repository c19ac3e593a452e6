/// Thumb's 16-bit instructions, as section A6.2 of the ARMv7-A manual divides them.
#include "arch/arm/encodings.h"
#include "arch/arm/op.h"

static void read_shift_or_add(uint32_t half, struct arm_op *op)
{
	unsigned rd = field(half, 2, 0), rn = field(half, 5, 3), third = field(half, 8, 6);
	bool subtracts = flag(half, 9);
	if (!half) {
		op->kind = OP_INVALID;
	} else if (!field(half, 12, 6)) {
		arm_set_sum(op, rd, rn, 0);
	} else if (field(half, 12, 11) != 3) {
		arm_clobber(op, rd);
	} else if (flag(half, 10)) {
		arm_set_sum(op, rd, rn, subtracts ? -third : third);
	} else {
		arm_set_sum(op, rd, rn, 0);
		arm_set_index(op, third, 0, subtracts);
	}
}

static void read_with_byte(uint32_t half, struct arm_op *op)
{
	enum { MOV, CMP, ADD, SUB };
	unsigned opcode = field(half, 12, 11), reg = field(half, 10, 8), imm = field(half, 7, 0);
	arm_set_sum(op, reg, opcode == MOV ? ARM_NONE : reg, opcode == SUB ? -imm : imm);
	if (opcode == CMP)
		op->kind = OP_COMPARE;
}

static void read_high_registers(uint32_t half, uint32_t pc, struct arm_op *op)
{
	enum { ADD, CMP, MOV, EXCHANGE, OLD_NOP = 0x46c0 };
	unsigned opcode = field(half, 9, 8), rm = field(half, 6, 3);
	unsigned rd = field(half, 7, 7) << 3 | field(half, 2, 0);
	op->stays_thumb = opcode != EXCHANGE && rd == ARM_PC;
	if (half == OLD_NOP) {
		op->kind = OP_NOP;
	} else if (opcode == CMP) {
		op->unmovable = rd == ARM_PC || rm == ARM_PC;
	} else if (opcode == ADD) {
		arm_set_sum(op, rd, rm == ARM_PC ? rm : rd, 0);
		arm_set_index(op, rm == ARM_PC ? rd : rm, 0, false);
	} else if (opcode == MOV) {
		arm_set_sum(op, rd, rm, 0);
	} else if (field(half, 2, 0) || (flag(half, 7) && rm == ARM_PC)) {
		op->kind = OP_INVALID;
	} else if (flag(half, 7)) {
		op->kind = OP_CALL_REGISTER;
		op->rn = rm;
	} else {
		arm_set_sum(op, ARM_PC, rm, 0);
	}
	arm_fold_pc(op, pc);
}

static void read_data_processing(uint32_t half, struct arm_op *op)
{
	enum { TST = 8, CMP = 10, CMN = 11 };
	unsigned opcode = field(half, 9, 6);
	if (opcode != TST && opcode != CMP && opcode != CMN)
		arm_clobber(op, field(half, 2, 0));
}

static void read_access(uint32_t half, struct arm_op *op)
{
	// STR, STRH, STRB, LDRSB, LDR, LDRH, LDRB and LDRSH.
	static const uint8_t sizes[] = { 4, 2, 1, 1, 4, 2, 1, 2 };
	unsigned group = field(half, 15, 12), rt = field(half, 2, 0), rn = field(half, 5, 3);
	if (group == 5) {
		unsigned opcode = field(half, 11, 9);
		arm_set_access(op, opcode >= 3, sizes[opcode], rt, rn);
		arm_set_index(op, field(half, 8, 6), 0, false);
	} else if (group == 9) {
		arm_set_access(op, flag(half, 11), 4, field(half, 10, 8), ARM_SP);
		op->imm = 4 * field(half, 7, 0);
	} else {
		arm_set_access(op, flag(half, 11), group == 6 ? 4 : group == 7 ? 1 : 2, rt, rn);
		op->imm = op->size * field(half, 10, 6);
	}
}

static void read_miscellaneous(uint32_t half, uint32_t pc, struct arm_op *op)
{
	enum { PUSH = 0x092d0000, POP = 0x08bd0000 };
	unsigned opcode = field(half, 11, 8), byte = field(half, 7, 0);
	if (!opcode) {
		uint32_t size = 4 * field(half, 6, 0);
		arm_set_sum(op, ARM_SP, ARM_SP, flag(half, 7) ? -size : size);
	} else if ((opcode & 5) == 1) {
		arm_set_branch(op, OP_JUMP_ON_ZERO,
			       pc + (field(half, 9, 9) << 6 | field(half, 7, 3) << 1 | 1));
	} else if (opcode == 2 || opcode == 10) {
		arm_clobber(op, field(half, 2, 0));
	} else if ((opcode & 6) == 4) {
		bool pops = flag(half, 11);
		arm_read_many((pops ? POP : PUSH) | byte |
				      field(half, 8, 8) << (pops ? ARM_PC : ARM_LR),
			      op);
	} else if (opcode == 14) {
		op->kind = OP_FAULT;
	} else if (opcode != 15 || (byte % 16 && byte >> 4 == 15)) {
		op->kind = OP_INVALID;
	} else if (byte % 16) {
		op->kind = OP_IT;
		op->imm = byte;
	} else if (half == T16_NOP) {
		op->kind = OP_NOP;
	}
}

static void read_conditional(uint32_t half, uint32_t pc, struct arm_op *op)
{
	unsigned condition = field(half, 11, 8);
	if (condition > ARM_ALWAYS) {
		op->kind = OP_SYSCALL;
	} else if (condition == ARM_ALWAYS) {
		op->kind = half == THUMB_BREAKPOINT ? OP_BREAKPOINT : OP_FAULT;
	} else {
		op->condition = condition;
		arm_set_branch(op, OP_JUMP, pc + 2 * signed_field(half, 7, 0) + 1);
	}
}

void t16_read(uint32_t half, uint32_t pc, struct arm_op *op)
{
	const uint32_t increment_after = 0x00800000;
	unsigned group = field(half, 15, 12), reg = field(half, 10, 8), byte = field(half, 7, 0);
	bool upper = flag(half, 11);
	if (group <= 1) {
		read_shift_or_add(half, op);
	} else if (group <= 3) {
		read_with_byte(half, op);
	} else if (group == 4 && upper) {
		arm_set_access(op, true, 4, reg, ARM_PC);
		op->rebased = T32_LDR_UP | reg << 12;
		arm_fold_pc(op, (pc & ~3u) + 4 * byte);
	} else if (group == 4 && flag(half, 10)) {
		read_high_registers(half, pc, op);
	} else if (group == 4) {
		read_data_processing(half, op);
	} else if (group <= 9) {
		read_access(half, op);
	} else if (group == 10) {
		arm_set_sum(op, reg, upper ? ARM_SP : ARM_PC, 4 * byte);
		arm_fold_pc(op, pc & ~3u);
	} else if (group == 11) {
		read_miscellaneous(half, pc, op);
	} else if (group == 12) {
		uint32_t writes_back = !upper || !flag(half, reg);
		arm_read_many(increment_after | writes_back << 21 | (upper ? 1u << 20 : 0) |
				      reg << 16 | byte,
			      op);
	} else if (group == 13) {
		read_conditional(half, pc, op);
	} else {
		arm_set_branch(op, OP_JUMP, pc + 2 * signed_field(half, 10, 0) + 1);
	}
}

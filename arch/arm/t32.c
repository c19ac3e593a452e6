/// Thumb's 32-bit instructions, as section A6.3 of the ARMv7-A manual divides them.
#include "arch/arch.h"
#include "arch/arm/op.h"

enum { ORR = 2, ORN = 3, ADD = 8, SUB = 13 };

static unsigned rn_of(uint32_t word)
{
	return field(word, 19, 16);
}

static unsigned rt_of(uint32_t word)
{
	return field(word, 15, 12);
}

static unsigned rd_of(uint32_t word)
{
	return field(word, 11, 8);
}

/// The pc as a destination means that there is none.
static void clobber(struct arm_op *op, unsigned reg)
{
	if (reg != ARM_PC)
		arm_clobber(op, reg);
}

static void read_dual_or_exclusive(uint32_t word, uint32_t pc, struct arm_op *op)
{
	bool loads = flag(word, 20), is_word = !flag(word, 23);
	if (flag(word, 24) || flag(word, 21)) {
		arm_set_access(op, loads, 8, rt_of(word), rn_of(word));
		arm_set_indexing(op, 4 * field(word, 7, 0), flag(word, 24), flag(word, 23),
				 flag(word, 21));
		op->rd2 = rd_of(word);
		op->rebased = (word & 0xfff0ff00) | 1 << 23;
		arm_fold_pc(op, pc & ~3u);
		if (op->rd == ARM_PC || op->rd2 == ARM_PC)
			op->kind = OP_INVALID;
	} else if (!is_word && loads && field(word, 15, 5) == 0x780) {
		op->kind = OP_TABLE;
		op->rn = rn_of(word);
		op->size = flag(word, 4) ? 2 : 1;
		op->stays_thumb = true;
		arm_set_index(op, field(word, 3, 0), flag(word, 4), false);
		arm_fold_pc(op, pc);
		op->unmovable |= op->rn == ARM_SP;
	} else {
		if (is_word || flag(word, 6))
			op->exclusive = loads ? EXCLUSIVE_LOAD : EXCLUSIVE_STORE;
		clobber(op, rd_of(word));
		clobber(op, loads ? rt_of(word) : is_word ? ARM_PC : field(word, 3, 0));
	}
}

static void read_with_register(uint32_t word, struct arm_op *op)
{
	unsigned opcode = field(word, 24, 21), rd = rd_of(word), rn = rn_of(word);
	unsigned rm = field(word, 3, 0), shift = field(word, 14, 12) << 2 | field(word, 7, 6);
	bool simple = !field(word, 5, 4) && rd != ARM_PC;
	if (flag(word, 15) || rm == ARM_PC) {
		op->kind = OP_INVALID;
	} else if (simple && opcode == ORR && rn == ARM_PC && !shift) {
		arm_set_sum(op, rd, rm, 0);
	} else if (simple && (opcode == ADD || opcode == SUB) && rn != ARM_PC) {
		arm_set_sum(op, rd, rn, 0);
		arm_set_index(op, rm, shift, opcode == SUB);
	} else {
		clobber(op, rd);
	}
}

static uint32_t twelve_bits(uint32_t word)
{
	return field(word, 26, 26) << 11 | field(word, 14, 12) << 8 | field(word, 7, 0);
}

static void read_with_pattern(uint32_t word, struct arm_op *op)
{
	static const uint32_t repeats[] = { 1, 0x00010001, 0x01000100, 0x01010101 };
	uint32_t bits = twelve_bits(word);
	uint32_t imm = bits >> 10 ? arm_rotate(0x80 | bits % 0x80, bits >> 7)
				  : bits % 256 * repeats[bits >> 8];
	unsigned opcode = field(word, 24, 21), rd = rd_of(word), rn = rn_of(word);
	if (rd == ARM_PC) {
		op->kind = opcode == SUB ? OP_COMPARE : OP_OTHER;
		op->rn = rn;
		op->imm = imm;
	} else if (rn == ARM_PC && (opcode == ORR || opcode == ORN)) {
		arm_set_sum(op, rd, ARM_NONE, opcode == ORR ? imm : ~imm);
	} else if (rn != ARM_PC && (opcode == ADD || opcode == SUB)) {
		arm_set_sum(op, rd, rn, opcode == ADD ? imm : -imm);
	} else {
		clobber(op, rd);
	}
}

static void read_with_number(uint32_t word, uint32_t pc, struct arm_op *op)
{
	enum { ADDW = 0, MOVW = 4, SUBW = 10, MOVT = 12 };
	unsigned opcode = field(word, 24, 20), rd = rd_of(word);
	uint32_t imm = twelve_bits(word), wide = rn_of(word) << 12 | imm;
	if (rd == ARM_PC || opcode % 2)
		op->kind = OP_INVALID;
	else if (opcode == ADDW || opcode == SUBW)
		arm_set_sum(op, rd, rn_of(word), opcode == ADDW ? imm : -imm);
	else if (opcode == MOVW)
		arm_set_sum(op, rd, ARM_NONE, wide);
	else if (opcode == MOVT) // It follows a MOVW.
		arm_set_sum(op, rd, rd, wide << 16);
	else
		clobber(op, rd);
	arm_fold_pc(op, pc & ~3u);
}

static void read_branch_or_control(uint32_t word, uint32_t pc, struct arm_op *op)
{
	const uint32_t nop = 0xf3af8000;
	uint32_t sign = field(word, 26, 26), j1 = field(word, 13, 13), j2 = field(word, 11, 11);
	uint32_t low = field(word, 10, 0) << 1;
	int64_t far = sign_extend(sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 |
					  field(word, 25, 16) << 12 | low,
				  25);
	if (flag(word, 12)) {
		arm_set_branch(op, flag(word, 14) ? OP_CALL : OP_JUMP, pc + far + 1);
	} else if (flag(word, 14)) {
		arm_set_branch(op, word % 2 ? OP_INVALID : OP_CALL, (pc & ~3u) + far);
	} else if (field(word, 25, 22) < ARM_ALWAYS) {
		op->condition = field(word, 25, 22);
		arm_set_branch(op, OP_JUMP,
			       pc + 1 +
				       sign_extend(sign << 20 | j2 << 19 | j1 << 18 |
							   field(word, 21, 16) << 12 | low,
						   21));
	} else if (sign) {
		op->kind = field(word, 25, 20) == 0x3f && j1 ? OP_FAULT : OP_INVALID;
	} else if (word == nop) {
		op->kind = OP_NOP;
	} else if (field(word, 22, 21) == 3) { // MRS
		clobber(op, rd_of(word));
	}
}

static void read_access(uint32_t word, uint32_t pc, struct arm_op *op)
{
	bool loads = flag(word, 20), literal = rn_of(word) == ARM_PC;
	unsigned size = 1u << field(word, 22, 21);
	if (size < 4 && loads && rt_of(word) == ARM_PC) // A preload.
		return;
	arm_set_access(op, loads, size, rt_of(word), rn_of(word));
	op->rebased = (word & 0xfff0f000) | 1 << 23;
	if (literal || flag(word, 23))
		arm_set_indexing(op, field(word, 11, 0), true, flag(word, 23), false);
	else if (flag(word, 11))
		arm_set_indexing(op, field(word, 7, 0), flag(word, 10), flag(word, 9),
				 flag(word, 8));
	else if (!field(word, 10, 6))
		arm_set_index(op, field(word, 3, 0), field(word, 5, 4), false);
	else
		op->kind = OP_INVALID;
	arm_fold_pc(op, pc & ~3u);
	if (size > 4 || (!loads && (literal || op->rd == ARM_PC)))
		op->kind = OP_INVALID;
}

void t32_read(uint32_t word, uint32_t pc, struct arm_op *op)
{
	uint32_t first = word >> 16;
	if ((first & 0xef00) == 0xef00 || (first & 0xff10) == 0xf900) // Advanced SIMD.
		op->kind = first == 0xffff && field(word, 15, 8) == 0xff ? OP_INVALID : OP_OTHER;
	else if ((first & 0xec00) == 0xec00)
		arm_read_coprocessor(word, pc, op);
	else if ((first & 0xfe40) == 0xe840)
		read_dual_or_exclusive(word, pc, op);
	else if ((first & 0xfe00) == 0xe800 && flag(word, 24) == flag(word, 23))
		op->kind = OP_INVALID;
	else if ((first & 0xfe00) == 0xe800)
		arm_read_many(word, op);
	else if ((first & 0xfe00) == 0xea00)
		read_with_register(word, op);
	else if ((first & 0xf800) == 0xf000 && flag(word, 15))
		read_branch_or_control(word, pc, op);
	else if ((first & 0xfa00) == 0xf000)
		read_with_pattern(word, op);
	else if ((first & 0xfa00) == 0xf200)
		read_with_number(word, pc, op);
	else if ((first & 0xfe00) == 0xf800)
		read_access(word, pc, op);
	else // Shifts and multiplications, of which the long ones have two results.
		op->clobbers =
			(1 << rd_of(word) | (first >= 0xfb80) << rt_of(word)) & ~(1 << ARM_PC);
}

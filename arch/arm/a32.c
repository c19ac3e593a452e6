/// The ARM instruction set, as chapter A5 of the ARMv7-A manual divides it.
#include "arch/arch.h"
#include "arch/arm/op.h"

enum { SUB = 2, ADD = 4, FIRST_TEST = 8, CMP = 10, LAST_TEST = 11, MOV = 13, MVN = 15 };

static unsigned rd_of(uint32_t word)
{
	return field(word, 15, 12);
}

static unsigned rn_of(uint32_t word)
{
	return field(word, 19, 16);
}

/// Whether its operand is a register, shifted left by a constant.
static bool shifts_left(uint32_t word)
{
	return !field(word, 6, 4);
}

static void read_arithmetic(uint32_t word, uint32_t pc, struct arm_op *op)
{
	unsigned opcode = field(word, 24, 21), rd = rd_of(word), rn = rn_of(word);
	unsigned rm = flag(word, 25) ? ARM_NONE : field(word, 3, 0), shift = field(word, 11, 7);
	uint32_t imm = arm_rotate(field(word, 7, 0), 2 * field(word, 11, 8));
	bool adds = opcode == ADD || opcode == SUB, moves = opcode == MOV || opcode == MVN;
	bool reads_pc = rm == ARM_PC || (rn == ARM_PC && !moves);
	if (rm == ARM_NONE && opcode == CMP) {
		op->kind = OP_COMPARE;
		op->rn = rn;
		op->imm = imm;
	} else if (rm == ARM_NONE && adds) {
		arm_set_sum(op, rd, rn, opcode == ADD ? imm : -imm);
	} else if (rm == ARM_NONE && moves) {
		arm_set_sum(op, rd, ARM_NONE, opcode == MOV ? imm : ~imm);
	} else if (opcode == MOV && shifts_left(word) && !shift) {
		arm_set_sum(op, rd, rm, 0);
	} else if (adds && shifts_left(word)) {
		bool swaps = rm == ARM_PC && opcode == ADD && !shift;
		arm_set_sum(op, rd, swaps ? rm : rn, 0);
		arm_set_index(op, swaps ? rn : rm, shift, opcode == SUB);
	} else if (opcode < FIRST_TEST || opcode > LAST_TEST) {
		arm_clobber(op, rd);
	}
	op->unmovable = reads_pc && (op->kind != OP_SUM || flag(word, 20));
	if (op->kind == OP_SUM)
		arm_fold_pc(op, pc);
	if ((word & 0x0fffffff) == 0x01a00000) // mov r0, r0
		op->kind = OP_NOP;
}

static void read_miscellaneous(uint32_t word, uint32_t pc, struct arm_op *op)
{
	uint32_t wide = field(word, 19, 16) << 12 | field(word, 11, 0);
	if ((word & 0x0ffffff0) == 0x012fff10) { // BX
		arm_set_sum(op, ARM_PC, field(word, 3, 0), 0);
		arm_fold_pc(op, pc);
	} else if ((word & 0x0ffffff0) == 0x012fff30) {
		op->rn = field(word, 3, 0);
		op->kind = op->rn == ARM_PC ? OP_INVALID : OP_CALL_REGISTER;
	} else if ((word & 0x0ff000f0) == 0x01200070) { // BKPT
		op->kind = OP_FAULT;
	} else if ((word & 0x0fffffff) == 0x0320f000) {
		op->kind = OP_NOP;
	} else if (field(word, 27, 20) == 0x30) { // MOVW
		arm_set_sum(op, rd_of(word), ARM_NONE, wide);
	} else if (field(word, 27, 20) == 0x34) { // MOVT, which follows a MOVW.
		arm_set_sum(op, rd_of(word), rd_of(word), wide << 16);
	} else if (!flag(word, 25) && flag(word, 7)) { // Multiplies halfwords.
		arm_clobber(op, rn_of(word));
	} else if (rd_of(word) != ARM_PC) {
		arm_clobber(op, rd_of(word));
	}
	if (field(word, 27, 24) == 3 && op->rd == ARM_PC)
		op->kind = OP_INVALID;
}

/// Completes a load or store whose offset is `offset`, or else the register in the low bits.
static void read_address(uint32_t word, uint32_t pc, bool immediate, uint32_t offset,
			 struct arm_op *op)
{
	bool before = flag(word, 24), up = flag(word, 23), writes_back = !before || flag(word, 21);
	if (immediate)
		arm_set_indexing(op, offset, before, up, writes_back);
	else if (before)
		arm_set_index(op, field(word, 3, 0), offset, !up);
	if (!immediate && writes_back && op->rn != ARM_PC)
		arm_clobber(op, op->rn);
	op->unmovable =
		(op->rn == ARM_PC && writes_back) || (op->kind == OP_STORE && op->rd == ARM_PC);
	arm_fold_pc(op, pc);
}

static void read_word_access(uint32_t word, uint32_t pc, struct arm_op *op)
{
	bool immediate = !flag(word, 25);
	if (!immediate && !shifts_left(word)) {
		op->unmovable = rn_of(word) == ARM_PC || (rd_of(word) == ARM_PC && !flag(word, 20));
		op->clobbers = (uint16_t)(flag(word, 20) << rd_of(word));
		return;
	}
	arm_set_access(op, flag(word, 20), flag(word, 22) ? 1 : 4, rd_of(word), rn_of(word));
	op->rebased = (word & 0xfd70f000) | 1 << 23;
	read_address(word, pc, immediate, immediate ? field(word, 11, 0) : field(word, 11, 7), op);
}

static void read_other_access(uint32_t word, uint32_t pc, struct arm_op *op)
{
	unsigned form = field(word, 6, 5);
	bool dual = !flag(word, 20) && form > 1, immediate = flag(word, 22);
	arm_set_access(op, dual ? form == 2 : flag(word, 20),
		       dual	   ? 8
		       : form == 2 ? 1
				   : 2,
		       rd_of(word), rn_of(word));
	op->rd2 = dual ? op->rd + 1 : ARM_NONE;
	op->rebased = (word & 0xfff0f0f0) | 3 << 22;
	read_address(word, pc, immediate,
		     immediate ? field(word, 11, 8) << 4 | field(word, 3, 0) : 0, op);
	if (op->rd == ARM_PC || op->rd2 == ARM_PC)
		op->kind = OP_INVALID;
}

static void read_multiply_or_exclusive(uint32_t word, struct arm_op *op)
{
	bool multiplies = !flag(word, 24);
	if (multiplies)
		arm_clobber(op, rn_of(word));
	if ((!multiplies || flag(word, 23) || field(word, 22, 21) == 2) && rd_of(word) != ARM_PC)
		arm_clobber(op, rd_of(word));
	if (!multiplies && flag(word, 23) && flag(word, 9))
		op->exclusive = flag(word, 20) ? EXCLUSIVE_LOAD : EXCLUSIVE_STORE;
	if (op->clobbers >> ARM_PC)
		op->kind = OP_INVALID;
}

static void read_media(uint32_t word, struct arm_op *op)
{
	bool multiplies = field(word, 24, 23) == 2 || field(word, 24, 20) == 0x18;
	if ((word & 0x0ff000f0) == 0x07f000f0)
		op->kind = word == ARM_BREAKPOINT ? OP_BREAKPOINT : OP_FAULT;
	else
		arm_clobber(op, multiplies ? rn_of(word) : rd_of(word));
	if (op->clobbers >> ARM_PC)
		op->kind = OP_INVALID;
}

static void read_unconditional(uint32_t word, uint32_t pc, struct arm_op *op)
{
	unsigned group = field(word, 27, 25);
	bool is_hint = (word & 0x0c10f000) == 0x0410f000; // Preloads and barriers.
	bool is_vector = group == 1 || (word & 0x0f100000) == 0x04000000;
	if (group == 5)
		arm_set_branch(op, OP_CALL,
			       pc + signed_field(word, 23, 0) * 4 + (flag(word, 24) ? 3 : 1));
	else if (group >= 6 && field(word, 27, 24) != 15)
		arm_read_coprocessor(word, pc, op);
	else if (!is_hint && !is_vector)
		op->kind = OP_INVALID;
}

void a32_read(uint32_t word, uint32_t pc, struct arm_op *op)
{
	unsigned condition = field(word, 31, 28), group = field(word, 27, 25);
	op->condition = MIN(condition, ARM_ALWAYS);
	if (!word || (group == 4 && flag(word, 22)))
		op->kind = OP_INVALID;
	else if (condition > ARM_ALWAYS)
		read_unconditional(word, pc, op);
	else if (group == 0 && (word & 0xf0) == 0x90)
		read_multiply_or_exclusive(word, op);
	else if (group == 0 && (word & 0x90) == 0x90)
		read_other_access(word, pc, op);
	else if (group <= 1 && field(word, 24, 23) == 2 && !flag(word, 20))
		read_miscellaneous(word, pc, op);
	else if (group <= 1)
		read_arithmetic(word, pc, op);
	else if (group == 3 && flag(word, 4))
		read_media(word, op);
	else if (group <= 3)
		read_word_access(word, pc, op);
	else if (group == 4)
		arm_read_many(word, op);
	else if (group == 5)
		arm_set_branch(op, flag(word, 24) ? OP_CALL : OP_JUMP,
			       pc + signed_field(word, 23, 0) * 4);
	else if (field(word, 27, 24) == 15)
		op->kind = OP_SYSCALL;
	else
		arm_read_coprocessor(word, pc, op);
}

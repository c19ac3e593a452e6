/// What the two instruction sets have in common.
#include "arch/arm/op.h"

void arm_set_indexing(struct arm_op *op, uint32_t offset, bool before, bool up, bool writes_back)
{
	uint32_t change = up ? offset : -offset;
	op->imm = before ? change : 0;
	op->step = writes_back ? (int32_t)change : 0;
}

void arm_fold_pc(struct arm_op *op, uint32_t value)
{
	op->unmovable |= op->rm == ARM_PC;
	if (op->rn != ARM_PC)
		return;
	op->rn = ARM_NONE;
	op->imm += value;
	op->from_pc = true;
	op->unmovable |= op->step || op->rd == ARM_SP || op->rm == ARM_SP ||
			 (op->kind == OP_STORE && op->rd == ARM_PC);
	op->step = 0;
	if (op->kind == OP_SUM && op->rd == ARM_PC && op->rm == ARM_NONE)
		arm_set_branch(op, OP_JUMP, op->imm | op->stays_thumb);
}

void arm_read_many(uint32_t word, struct arm_op *op)
{
	bool before = flag(word, 24), up = flag(word, 23);
	op->kind = flag(word, 20) ? OP_LOAD_MANY : OP_STORE_MANY;
	op->rn = field(word, 19, 16);
	op->list = (uint16_t)word;
	int32_t size = 4 * __builtin_popcount(op->list);
	op->imm = (uint32_t)((up ? 0 : -size) + (before == up ? 4 : 0));
	op->step = flag(word, 21) ? (up ? size : -size) : 0;
	op->unmovable = op->kind == OP_STORE_MANY && flag(word, ARM_PC);
	if (!size || op->rn == ARM_PC)
		op->kind = OP_INVALID;
}

void arm_read_coprocessor(uint32_t word, uint32_t pc, struct arm_op *op)
{
	enum { READ_THREAD_POINTER = 0x0e1d0f70 };
	bool loads = flag(word, 20);
	unsigned rt = field(word, 15, 12), rn = field(word, 19, 16);
	if ((word & 0x0fff0fff) == READ_THREAD_POINTER) {
		op->kind = OP_THREAD_POINTER;
		op->rd = rt;
	} else if (flag(word, 25)) {
		if (loads && flag(word, 4) && rt != ARM_PC) // MRC
			arm_clobber(op, rt);
	} else if (field(word, 24, 21) == 2) { // MCRR, MRRC
		op->clobbers = loads ? (1 << rt | 1 << rn) & ~(1 << ARM_PC) : 0;
	} else if (!field(word, 24, 21)) {
		op->kind = OP_INVALID;
	} else {
		arm_set_access(op, loads, flag(word, 8) ? 8 : 4, ARM_NONE, rn);
		arm_set_indexing(op, 4 * field(word, 7, 0), flag(word, 24), flag(word, 23),
				 flag(word, 21));
		op->rebased = (word & ~0x000f00ffu) | 1 << 23;
		op->unmovable = rn == ARM_PC && !flag(word, 24);
		arm_fold_pc(op, pc & ~3u);
	}
}

bool arm_read(const uint8_t *bytes, size_t size, uint64_t address, struct arm_op *out)
{
	enum { FIRST_OF_TWO = 0xe800 };
	bool thumb = address & 1;
	uint32_t half = size < 2 ? 0 : bytes[0] | (uint32_t)bytes[1] << 8;
	*out = (struct arm_op){ .length = thumb && half < FIRST_OF_TWO ? 2 : 4,
				.condition = ARM_ALWAYS,
				.rd = ARM_NONE,
				.rd2 = ARM_NONE,
				.rn = ARM_NONE,
				.rm = ARM_NONE };
	if (size < out->length || (!thumb && address % 4))
		return false;
	if (!thumb)
		a32_read(word_at(bytes), (uint32_t)address + 8, out);
	else if (out->length == 2)
		t16_read(half, (uint32_t)address + 3, out);
	else
		t32_read(arm_rotate(word_at(bytes), 16), (uint32_t)address + 3, out);
	return true;
}

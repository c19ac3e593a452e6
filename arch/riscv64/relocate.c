/// Code that does at another address what an instruction does at its own.
#include "arch/riscv64/riscv64.h"

void rv_emit(struct code *code, unsigned state, uint32_t word)
{
	code_mark(code, state);
	code_integer(code, word, 4);
}

/// AUIPC to `reg`, then `second` with the rest of the way to `value`. False if that is too far.
static bool emit_pair(struct code *code, unsigned state, unsigned reg, uint32_t second,
		      uint64_t value)
{
	uint64_t distance = value - code_here(code);
	int64_t low = sign_extend(distance, 12), high = (int64_t)(distance - (uint64_t)low);
	if (!fits_signed(high, 32))
		return false;
	rv_emit(code, state, rv_u(RV_AUIPC, reg, high));
	rv_emit(code, state, rv_i(second, RV_ZERO, reg, low));
	return true;
}

void rv_emit_constant(struct code *code, unsigned state, unsigned reg, uint64_t value)
{
	if (emit_pair(code, state, reg, rv_r(RV_ADDI, reg, 0, 0), value))
		return;
	enum { PIECE = 11 };
	int shift = 0;
	while (shift + PIECE < 64 && value >> (shift + PIECE))
		shift += PIECE;
	for (unsigned source = RV_ZERO; shift >= 0; shift -= PIECE, source = reg) {
		if (source)
			rv_emit(code, state, rv_i(RV_SLLI, reg, reg, PIECE));
		rv_emit(code, state, rv_i(RV_ADDI, reg, source, (int64_t)(value >> shift) & 0x7ff));
	}
}

bool rv_emit_jump_through(struct code *code, unsigned reg, uint64_t target)
{
	return emit_pair(code, 0, reg, RV_JALR, target);
}

void rv_emit_jump(struct code *code, uint64_t target)
{
	int64_t distance = (int64_t)(target - code_here(code));
	if (fits_signed(distance, 21)) {
		rv_emit(code, 0, rv_j(RV_ZERO, distance));
		return;
	}
	unsigned spare = code->find_spare ? code->find_spare(code->context, code->original) : 0;
	if (spare && rv_emit_jump_through(code, spare, target))
		return;
	code->failed |= !code->original;
	rv_emit(code, 0, RV_TRAPPING_JUMP);
	code_integer(code, target, 8);
}

static void emit_taken(struct code *code, const struct insn *insn, uint64_t target)
{
	code_stand_for(code, insn->target, false);
	rv_emit_jump(code, target);
}

// A thread that is taken out of one of these runs the whole instruction again, so a register that
// the instruction sets may meanwhile hold anything.
void rv_emit_moved(struct code *code, const struct insn *insn, uint64_t target)
{
	uint32_t word = rv_word(insn);
	unsigned rd = rv_rd(word);
	code->failed |= insn->unmovable;
	if (rv_opcode(word) == RV_BRANCH) {
		rv_emit(code, 0, rv_b(word & RV_IMMEDIATE_MASK, rv_rs1(word), rv_rs2(word), 8));
		code_stand_for(code, insn_end(insn), false);
		size_t skip = code->size;
		rv_emit(code, 0, 0);
		emit_taken(code, insn, target);
		if (!code->failed)
			put_word(code->bytes + skip, rv_j(RV_ZERO, (int64_t)(code->size - skip)));
	} else if (rv_opcode(word) == RV_JAL) {
		if (rd)
			rv_emit_constant(code, 0, rd, insn_end(insn));
		emit_taken(code, insn, target);
	} else if (rv_opcode(word) == RV_JALR && rd) {
		rv_emit_constant(code, 0, rd, insn_end(insn));
		rv_emit(code, 0, rv_i(RV_JALR, RV_ZERO, rv_rs1(word), rv_immediate(word)));
	} else if (rv_opcode(word) == RV_AUIPC && rd) {
		rv_emit_constant(code, 0, rd, insn->address + (uint64_t)rv_upper_immediate(word));
	} else {
		code_mark(code, 0);
		code_bytes(code, insn->bytes, insn->size);
	}
}

/// Sorts RV64GC instructions by how they use the pc, and says what they do to registers.
/// Extensions that add no branches decode too.
#include "arch/riscv64/riscv64.h"

#include <string.h>

uint32_t rv_word(const struct insn *insn)
{
	uint32_t word = word_at(insn->bytes);
	return insn->size == 2 ? rv_expand((uint16_t)word) : word;
}

static int64_t jump_offset(uint32_t word)
{
	return sign_extend(field(word, 31, 31) << 20 | field(word, 19, 12) << 12 |
				   field(word, 20, 20) << 11 | field(word, 30, 21) << 1,
			   21);
}

static int64_t branch_offset(uint32_t word)
{
	return sign_extend(field(word, 31, 31) << 12 | field(word, 7, 7) << 11 |
				   field(word, 30, 25) << 5 | field(word, 11, 8) << 1,
			   13);
}

static void decode_jalr(uint32_t word, struct insn *insn)
{
	// A PLT stub links t1, to tell the resolver which stub it is.
	unsigned link = rv_rd(word), base = rv_rs1(word);
	if (link == RV_RA || link == RV_T0)
		insn->kind = INSN_CALL_INDIRECT;
	else
		insn->kind = base == RV_RA && !link ? INSN_RETURN : INSN_JUMP_INDIRECT;
	// A copy sets the link register before it jumps.
	insn->unmovable = link && link == base;
}

static bool classify(uint32_t word, struct insn *insn)
{
	enum { LR = 2, SC = 3 };
	const uint32_t unimp = 0xc0001073;
	switch (rv_opcode(word)) {
	case RV_JAL:
		insn->kind = rv_rd(word) ? INSN_CALL : INSN_JUMP;
		insn->target = insn->address + (uint64_t)jump_offset(word);
		return true;
	case RV_JALR:
		decode_jalr(word, insn);
		return !field(word, 14, 12);
	case RV_BRANCH:
		insn->kind = INSN_BRANCH;
		insn->target = insn->address + (uint64_t)branch_offset(word);
		return field(word, 14, 13) != 1;
	case RV_AUIPC:
		insn->landing_mark = !rv_rd(word); // Zicfilp's LPAD
		return true;
	case RV_ATOMIC:
		if (field(word, 31, 27) == LR || field(word, 31, 27) == SC)
			insn->exclusive = flag(word, 27) ? EXCLUSIVE_STORE : EXCLUSIVE_LOAD;
		return true;
	default:
		insn->kind = word == RV_ADDI	      ? INSN_NOP
			     : word == RV_ECALL	      ? INSN_SYSCALL
			     : word == RV_EBREAK      ? INSN_TRAP
			     : word == unimp || !word ? INSN_HALT
						      : INSN_PLAIN;
		return true;
	}
}

bool rv_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
	       struct insn *out)
{
	if (size < 2 || address % 2)
		return false;
	*out = (struct insn){ .address = address, .size = (bytes[0] & 3) == 3 ? 4 : 2 };
	bool is_longer = (bytes[0] & 31) == 31;
	if (is_longer || size < out->size)
		return false;
	memcpy(out->bytes, bytes, out->size);
	uint32_t word = rv_word(out);
	// Of the illegal instructions, compilers use only the one that is all zeros.
	out->unlikely = !word && word_at(out->bytes);
	return classify(word, out);
}

/// Beyond the reach of JAL, a direct branch is AUIPC and JALR. Each stays an instruction of its
/// own, since a thread can be stopped between them.
static void join_pair(uint32_t before, struct insn *insn)
{
	uint32_t word = word_at(insn->bytes);
	unsigned base = rv_rs1(word);
	bool is_usual = base == RV_RA || (base >= RV_T0 && base <= RV_T2);
	if (!is_usual || rv_opcode(before) != RV_AUIPC || rv_rd(before) != base)
		return;
	insn->kind = insn_is_call(insn) ? INSN_CALL : INSN_JUMP;
	insn->target =
		insn->address - 4 + (uint64_t)(rv_upper_immediate(before) + rv_immediate(word));
}

static bool is_full_jalr(const struct insn *insn)
{
	return insn->size == 4 && rv_opcode(insn->bytes[0]) == RV_JALR;
}

void rv_refine(const struct text_view *text, struct insn *insn)
{
	size_t size = 0;
	const uint8_t *before =
		is_full_jalr(insn) ? text->bytes(text->context, insn->address - 4, &size) : NULL;
	if (before && size >= 4)
		join_pair(word_at(before), insn);
}

bool rv_call_before(struct decoder *decoder, const uint8_t *end, size_t size, uint64_t address,
		    struct insn *out)
{
	for (size_t length = 4; length; length -= 2) {
		if (size < length ||
		    !rv_decode(decoder, end - length, length, address - length, out) ||
		    out->size != length || !insn_is_call(out))
			continue;
		if (is_full_jalr(out) && size >= 8)
			join_pair(word_at(end - 8), out);
		return true;
	}
	return false;
}

static bool writes_general_register(uint32_t word)
{
	enum { COMPARE = 0x14, TO_INTEGER = 0x18, MOVE_OUT = 0x1c, CONFIGURE = 7 };
	unsigned operation = field(word, 31, 27);
	switch (rv_opcode(word)) {
	case RV_LOAD:
	case RV_OP_IMMEDIATE:
	case RV_OP_IMMEDIATE_32:
	case RV_ATOMIC:
	case RV_OP:
	case RV_OP_32:
	case RV_JAL:
	case RV_JALR:
	case RV_SYSTEM:
		return true;
	case RV_OP_FLOAT:
		return operation == COMPARE || operation == TO_INTEGER || operation == MOVE_OUT;
	case RV_OP_VECTOR:
		return field(word, 14, 12) == CONFIGURE;
	default:
		return false;
	}
}

static unsigned source(unsigned reg)
{
	return reg == RV_TP ? EFFECT_THREAD_POINTER : reg;
}

static void write_register(struct effects *effects, uint32_t word, uint64_t address)
{
	unsigned rd = rv_rd(word), rs1 = source(rv_rs1(word)), rs2 = source(rv_rs2(word));
	uint32_t operation = word & RV_REGISTER_MASK;
	if (rv_opcode(word) == RV_LUI)
		effects_add(effects, EFFECT_CONSTANT, rd, 0, rv_upper_immediate(word));
	else if (rv_opcode(word) == RV_AUIPC)
		effects_add(effects, EFFECT_CONSTANT, rd, 0,
			    (int64_t)(address + (uint64_t)rv_upper_immediate(word)));
	else if ((word & RV_IMMEDIATE_MASK) == RV_ADDI)
		effects_add(effects, rs1 ? EFFECT_SET : EFFECT_CONSTANT, rd, rs1,
			    rv_immediate(word));
	else if ((word & RV_IMMEDIATE_MASK) == RV_LD && rs1)
		effects_add(effects, EFFECT_LOAD, rd, rs1, rv_immediate(word));
	else if ((operation == RV_ADD || operation == RV_SUB) && rs1 && rs2)
		effects_add(effects, operation == RV_ADD ? EFFECT_ADD : EFFECT_SUBTRACT, rd, rs1,
			    rs2);
	else if (writes_general_register(word))
		effects_add(effects, EFFECT_CLOBBER, rd, 0, 0);
}

size_t rv_effects(const struct text_view *text, const struct insn *insn,
		  struct effect out[static INSN_MAX_EFFECTS])
{
	struct effects effects = { out, 0 };
	uint32_t word = rv_word(insn);
	if (insn->kind == INSN_RETURN || insn->kind == INSN_JUMP_INDIRECT)
		effects_add(&effects, EFFECT_SET, EFFECT_PC, rv_rs1(word), rv_immediate(word));
	if (insn->kind == INSN_SYSCALL)
		effects_add(&effects, EFFECT_CLOBBER, RV_A0, 0, 0);
	else if ((word & RV_IMMEDIATE_MASK) == RV_SD && rv_rs2(word))
		effects_add(&effects, EFFECT_STORE, rv_rs2(word), rv_rs1(word),
			    sign_extend(field(word, 31, 25) << 5 | rv_rd(word), 12));
	else if (rv_rd(word))
		write_register(&effects, word, insn->address);
	return effects.count;
}

/// What the instructions of prologues, epilogues and start-up code do to registers. Any other is
/// taken to do nothing, since it cannot be what a frame's size depends on.
#include "arch/generic/generic.h"
#include "arch/x86_64/x86_64.h"
#include "base/cursor.h"

enum {
	ADD_STORE = 0x01,
	ADD_LOAD = 0x03,
	ADD_TO_AX = 0x05,
	SUB_STORE = 0x29,
	XOR_STORE = 0x31,
	PUSH = 0x50,
	POP = 0x58,
	PUSH_BYTE = 0x6a,
	ARITHMETIC = 0x81,
	ARITHMETIC_BYTE = 0x83,
	PUSH_FLAGS = 0x9c,
	POP_FLAGS = 0x9d,
	LOAD_AX = 0xa1,
	RETURN_AND_POP = 0xc2,
	RETURN = 0xc3,
	LEAVE = 0xc9,
};

enum { ARITHMETIC_ADD = 0, ARITHMETIC_SUB = 5, ARITHMETIC_CMP = 7 };

static int64_t immediate(const struct insn *insn, size_t size)
{
	struct cursor cursor = cursor_over(insn->bytes + insn->size - size, size);
	return cursor_signed(&cursor, size);
}

static int64_t word_size(const struct insn *insn)
{
	return insn->legacy ? 4 : 8;
}

static void push(struct effects *out, const struct insn *insn, int reg)
{
	effects_add(out, EFFECT_STORE, reg, X86_SP, -word_size(insn));
	effects_add(out, EFFECT_SET, X86_SP, X86_SP, -word_size(insn));
}

static void pop(struct effects *out, const struct insn *insn, int reg)
{
	effects_add(out, EFFECT_LOAD, reg, X86_SP, 0);
	effects_add(out, EFFECT_SET, X86_SP, X86_SP, word_size(insn));
}

/// `kind` is EFFECT_SET for the operand's address, or EFFECT_LOAD for its value.
static void read_operand(struct effects *out, int kind, int reg, struct x86_operand operand)
{
	if (!operand.in_memory) {
		effects_add(out, EFFECT_SET, reg, operand.base, 0);
	} else if (operand.segment == X86_SEGMENT_GS && operand.base < 0 && !operand.displacement) {
		effects_add(out, EFFECT_SET, reg, EFFECT_THREAD_POINTER, 0);
	} else if (operand.index >= 0 || operand.segment || operand.pc_relative) {
		effects_add(out, EFFECT_CLOBBER, reg, 0, 0);
	} else if (operand.base < 0) {
		effects_add(out, EFFECT_CONSTANT, reg, 0, operand.displacement);
		effects_add(out, kind, reg, reg, 0);
	} else {
		effects_add(out, kind, reg, operand.base, operand.displacement);
	}
}

static void write_operand(struct effects *out, struct x86_operand operand, int reg)
{
	if (!operand.in_memory)
		effects_add(out, EFFECT_SET, operand.base, reg, 0);
	else if (operand.base >= 0 && operand.index < 0 && !operand.segment)
		effects_add(out, EFFECT_STORE, reg, operand.base, operand.displacement);
}

static void with_operand(struct effects *out, const struct insn *insn, uint8_t opcode)
{
	struct x86_operand operand = x86_operand(insn);
	int reg = (insn->bytes[insn->operand_at] >> 3 & 7) | (x86_rex(insn) & X86_REX_R ? 8 : 0);
	if (opcode == X86_MOV_LOAD || opcode == X86_LEA) {
		read_operand(out, opcode == X86_LEA ? EFFECT_SET : EFFECT_LOAD, reg, operand);
	} else if (opcode == X86_MOV_STORE) {
		write_operand(out, operand, reg);
	} else if (opcode == X86_MOV_IMMEDIATE_SIGNED) {
		effects_add(out, EFFECT_CONSTANT, EFFECT_TEMPORARY, 0, immediate(insn, 4));
		write_operand(out, operand, EFFECT_TEMPORARY);
	} else if (opcode == ADD_LOAD) {
		read_operand(out, EFFECT_LOAD, EFFECT_TEMPORARY, operand);
		effects_add(out, EFFECT_ADD, reg, reg, EFFECT_TEMPORARY);
	} else if (opcode == X86_GROUP5 && reg == X86_GROUP5_PUSH) {
		read_operand(out, EFFECT_LOAD, EFFECT_TEMPORARY, operand);
		push(out, insn, EFFECT_TEMPORARY);
	} else if (operand.in_memory) {
		return;
	} else if (opcode == ADD_STORE || opcode == SUB_STORE) {
		effects_add(out, opcode == ADD_STORE ? EFFECT_ADD : EFFECT_SUBTRACT, operand.base,
			    operand.base, reg);
	} else if (opcode == XOR_STORE) {
		effects_add(out, EFFECT_CLOBBER, operand.base, 0, 0);
	} else if ((opcode == ARITHMETIC || opcode == ARITHMETIC_BYTE) && reg != ARITHMETIC_CMP) {
		int64_t value = immediate(insn, opcode == ARITHMETIC ? 4 : 1);
		effects_add(out,
			    reg == ARITHMETIC_ADD || reg == ARITHMETIC_SUB ? EFFECT_SET
									   : EFFECT_CLOBBER,
			    operand.base, operand.base, reg == ARITHMETIC_SUB ? -value : value);
	}
}

static void without_operand(struct effects *out, const struct insn *insn, uint8_t opcode)
{
	int reg = (opcode & 7) | (x86_rex(insn) & X86_REX_B ? 8 : 0);
	if ((opcode & ~7) == PUSH) {
		push(out, insn, reg);
	} else if ((opcode & ~7) == POP) {
		pop(out, insn, reg);
	} else if ((opcode & ~7) == X86_MOV_IMMEDIATE) {
		effects_add(out, insn->legacy ? EFFECT_CONSTANT : EFFECT_CLOBBER, reg, 0,
			    immediate(insn, 4));
	} else if (opcode == X86_PUSH_IMMEDIATE || opcode == PUSH_BYTE) {
		effects_add(out, EFFECT_CONSTANT, EFFECT_TEMPORARY, 0,
			    immediate(insn, opcode == PUSH_BYTE ? 1 : 4));
		push(out, insn, EFFECT_TEMPORARY);
	} else if (opcode == PUSH_FLAGS || opcode == POP_FLAGS) {
		effects_add(out, EFFECT_SET, X86_SP, X86_SP,
			    opcode == PUSH_FLAGS ? -word_size(insn) : word_size(insn));
	} else if (opcode == ADD_TO_AX) {
		effects_add(out, EFFECT_SET, X86_AX, X86_AX, immediate(insn, 4));
	} else if (opcode == LOAD_AX && insn->legacy) {
		struct x86_operand absolute = { .in_memory = true, .base = -1, .index = -1 };
		absolute.segment = insn->opcode_at ? insn->bytes[0] : 0;
		absolute.displacement = immediate(insn, 4);
		read_operand(out, EFFECT_LOAD, X86_AX, absolute);
	} else if (opcode == LEAVE) {
		effects_add(out, EFFECT_SET, X86_SP, X86_BP, 0);
		pop(out, insn, X86_BP);
	} else if (opcode == RETURN || opcode == RETURN_AND_POP) {
		pop(out, insn, EFFECT_PC);
	}
}

static uint8_t dwarf_number(int64_t reg)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	return (size_t)reg < COUNT(numbers) ? numbers[reg] : (uint8_t)reg;
}

/// On x86-64 the first registers have other numbers, and many instructions work on half of one.
static void adapt_to_64_bits(struct effect *effect, bool is_whole)
{
	effect->reg = dwarf_number(effect->reg);
	effect->base = dwarf_number(effect->base);
	if (effect->kind == EFFECT_ADD || effect->kind == EFFECT_SUBTRACT)
		effect->offset = dwarf_number(effect->offset);
	if (!is_whole && effect->kind == EFFECT_STORE)
		effect->reg = EFFECT_TEMPORARY;
	if (!is_whole)
		effect->kind = EFFECT_CLOBBER;
}

size_t x86_effects(const struct text_view *text, const struct insn *insn,
		   struct effect out[static INSN_MAX_EFFECTS])
{
	enum { REPEAT = 0xf3 };
	struct effects effects = { out, 0 };
	uint8_t opcode = insn->bytes[insn->opcode_at], rex = x86_rex(insn);
	bool simple = !insn->opcode_at ||
		      (insn->opcode_at == 1 &&
		       (rex || insn->bytes[0] == X86_SEGMENT_GS || insn->bytes[0] == REPEAT));
	if (simple && insn->operand_at)
		with_operand(&effects, insn, opcode);
	else if (simple)
		without_operand(&effects, insn, opcode);
	bool is_whole = (rex & X86_REX_W) || !insn->operand_at || opcode == X86_GROUP5;
	for (size_t i = 0; i < effects.count && !insn->legacy; i++)
		adapt_to_64_bits(&out[i], is_whole);
	return effects.count;
}

/// The encodings that generated code is made of.
#include "arch/x86_64/x86_64.h"

#include <string.h>

static void emit_byte(struct code *code, unsigned byte)
{
	code_integer(code, byte, 1);
}

uint32_t x86_displacement(struct code *code, uint64_t end, uint64_t target)
{
	int64_t distance = (int64_t)(target - end);
	if (distance != (int32_t)distance && !code->wraps)
		code->failed = true;
	return (uint32_t)distance;
}

static void emit_last_displacement(struct code *code, uint64_t target)
{
	code_integer(code, x86_displacement(code, code_here(code) + 4, target), 4);
}

void x86_emit_relative(struct code *code, unsigned state, uint8_t opcode, uint64_t target)
{
	code_mark(code, state);
	emit_byte(code, opcode);
	emit_last_displacement(code, target);
}

void x86_emit_jump(struct code *code, uint64_t target)
{
	x86_emit_relative(code, 0, X86_JMP, target);
}

void x86_emit_jcc(struct code *code, unsigned condition, uint64_t target)
{
	code_mark(code, 0);
	emit_byte(code, X86_ESCAPE);
	emit_byte(code, X86_JCC_NEAR | condition);
	emit_last_displacement(code, target);
}

static void emit_modrm(struct code *code, unsigned mod, unsigned reg, unsigned rm)
{
	emit_byte(code, mod << 6 | (reg & 7) << 3 | (rm & 7));
}

void x86_emit_operation(struct code *code, unsigned state, uint8_t rex, uint8_t opcode,
			unsigned reg, struct x86_operand operand)
{
	code_mark(code, state);
	code->failed |= code->wraps && operand.address32; // There the prefix means 16 bits.
	if (operand.segment)
		emit_byte(code, operand.segment);
	if (operand.address32)
		emit_byte(code, X86_PREFIX_ADDRESS);
	rex |= (operand.base >= 8 ? X86_REX_B : 0) | (operand.index >= 8 ? X86_REX_X : 0) |
	       (reg >= 8 ? X86_REX_R : 0);
	if (rex)
		emit_byte(code, X86_REX | rex);
	emit_byte(code, opcode);

	if (!operand.in_memory) {
		emit_modrm(code, 3, reg, (unsigned)operand.base);
	} else if (operand.pc_relative) {
		emit_modrm(code, 0, reg, X86_BP);
		emit_last_displacement(code, (uint64_t)operand.displacement);
	} else {
		// The longest form, with a SIB byte and four of displacement, fits every operand.
		emit_modrm(code, operand.base < 0 ? 0 : 2, reg, X86_SP);
		emit_modrm(code, operand.scale,
			   operand.index < 0 ? X86_SP : (unsigned)operand.index,
			   operand.base < 0 ? X86_BP : (unsigned)operand.base);
		code_integer(code, x86_displacement(code, 0, (uint64_t)operand.displacement), 4);
	}
}

void x86_write_long_jump(uint8_t *bytes, uint64_t address, int64_t distance)
{
	bytes[0] = X86_JMP;
	for (int i = 0; i < 4; i++)
		bytes[1 + i] = (uint8_t)((uint64_t)(distance - X86_LONG_JUMP_SIZE) >> (8 * i));
}

int64_t x86_long_jump_distance(const struct arch_jumps *jumps, const uint8_t *bytes)
{
	for (size_t i = 0; i < jumps->distance_count; i++) {
		uint8_t jump[X86_LONG_JUMP_SIZE];
		x86_write_long_jump(jump, 0, jumps->distances[i]);
		if (!memcmp(bytes, jump, sizeof(jump)))
			return jumps->distances[i];
	}
	return 0;
}

bool x86_write_short_jump(uint8_t *bytes, uint64_t from, uint64_t to)
{
	int64_t distance = (int64_t)(to - from - X86_SHORT_JUMP_SIZE);
	bytes[0] = X86_JMP_SHORT;
	bytes[1] = (uint8_t)distance;
	return distance == (int8_t)distance;
}

/// The encodings that generated code is made of. None of them changes the flags.
#include "arch/arm/arm.h"

static bool is_thumb(const struct code *code)
{
	return code->address & 1;
}

void arm_emit(struct arm_writer *writer, uint32_t value)
{
	struct code *code = writer->code;
	code_mark(code, writer->state);
	if (!is_thumb(code))
		code_integer(code, value, 4);
	else if (value >> 16)
		code_integer(code, arm_rotate(value, 16), 4);
	else
		code_integer(code, value, 2);
}

void arm_emit_either(struct arm_writer *writer, uint32_t arm, uint32_t thumb)
{
	arm_emit(writer, is_thumb(writer->code) ? thumb : arm);
}

uint32_t arm_pushed_list(unsigned state)
{
	return field(state, 12, 8) | (state & PUSHED_IP ? 1u << ARM_IP : 0) |
	       (state & PUSHED_LR ? 1u << ARM_LR : 0);
}

void arm_emit_push(struct arm_writer *writer, unsigned pushed)
{
	uint32_t list = arm_pushed_list(pushed), wide = WIDE_PUSH | list;
	arm_emit_either(writer, wide,
			pushed & PUSHED_IP
				? wide
				: T16_PUSH | field(list, ARM_LR, ARM_LR) << 8 | field(list, 7, 0));
	writer->state |= pushed;
}

void arm_emit_pop(struct arm_writer *writer, unsigned pushed)
{
	uint32_t list = arm_pushed_list(pushed), wide = WIDE_POP | list;
	arm_emit_either(writer, wide, list >> 8 ? wide : T16_POP | list);
	writer->state &= ~pushed;
}

static void emit_half(struct arm_writer *writer, uint32_t opcode, unsigned rd, uint32_t half)
{
	arm_emit(writer, opcode | field(half, 11, 11) << 26 | field(half, 15, 12) << 16 |
				 field(half, 10, 8) << 12 | rd << 8 | field(half, 7, 0));
}

void arm_emit_constant(struct arm_writer *writer, unsigned rd, uint32_t value)
{
	if (is_thumb(writer->code)) {
		emit_half(writer, T32_MOVW, rd, value);
		if (value >> 16)
			emit_half(writer, T32_MOVT, rd, value >> 16);
		return;
	}
	// ARMv6 has no MOVW, so it goes in a byte at a time.
	arm_emit(writer, A32_MOV_IMMEDIATE | rd << 12 | field(value, 7, 0));
	for (unsigned low = 8; low < 32; low += 8) {
		uint32_t byte = field(value, low + 7, low);
		if (byte)
			arm_emit(writer, A32_ORR_IMMEDIATE | rd << 16 | rd << 12 |
						 (32 - low) / 2 << 8 | byte);
	}
}

void arm_emit_move(struct arm_writer *writer, unsigned rd, unsigned rm)
{
	arm_emit_either(writer, A32_MOV | rd << 12 | rm, T16_MOV | rd / 8 << 7 | rm << 3 | rd % 8);
}

void arm_emit_load(struct arm_writer *writer, unsigned rd, unsigned rn, int32_t offset)
{
	bool up = offset >= 0;
	uint32_t size = up ? (uint32_t)offset : -(uint32_t)offset,
		 rest = rn << 16 | rd << 12 | size;
	writer->code->failed |= size > (up || !is_thumb(writer->code) ? 4095 : 255);
	arm_emit_either(writer, (up ? A32_LDR_UP : A32_LDR_DOWN) | rest,
			(up ? T32_LDR_UP : T32_LDR_DOWN) | rest);
}

void arm_emit_add_index(struct arm_writer *writer, unsigned rd, unsigned rn,
			const struct arm_op *op)
{
	uint32_t shift = op->shift, sources = rn << 16 | op->rm;
	arm_emit_either(writer,
			(op->subtracts ? A32_SUB : A32_ADD) | sources | rd << 12 | shift << 7,
			(op->subtracts ? T32_SUB : T32_ADD) | sources | rd << 8 | shift / 4 << 12 |
				shift % 4 << 6);
}

/// `opcode` is that of B.W, BL or BLX.
static uint32_t thumb_branch(uint32_t opcode, int64_t offset)
{
	uint32_t bits = (uint32_t)offset, sign = field(bits, 24, 24);
	return opcode | sign << 26 | field(bits, 21, 12) << 16 |
	       (field(bits, 23, 23) ^ sign ^ 1) << 13 | (field(bits, 22, 22) ^ sign ^ 1) << 11 |
	       field(bits, 11, 1);
}

static uint32_t arm_branch(uint32_t opcode, int64_t distance)
{
	return opcode | field((uint32_t)(distance - 8), 25, 2);
}

void arm_write_jump(uint8_t *bytes, uint64_t address, int64_t distance)
{
	put_word(bytes, address & 1 ? arm_rotate(thumb_branch(T32_B, distance - 4), 16)
				    : arm_branch(A32_B, distance));
}

void arm_emit_jump_to(struct arm_writer *writer, uint64_t target)
{
	struct code *code = writer->code;
	uint64_t here = code_here(code);
	int64_t distance = (int64_t)(target - here);
	if (distance % 2 == 0 &&
	    (is_thumb(code) ? fits_signed(distance - 4, 25) : fits_signed(distance - 8, 26))) {
		uint8_t bytes[4];
		arm_write_jump(bytes, here, distance);
		code_mark(code, writer->state);
		code_bytes(code, bytes, sizeof(bytes));
		return;
	}
	// A load of the pc goes anywhere, in either instruction set. Its word must be aligned.
	size_t padding = here & 2;
	arm_emit_load(writer, ARM_PC, ARM_PC, is_thumb(code) ? 2 * (int32_t)padding : -4);
	code_integer(code, 0, padding);
	code_integer(code, target, 4);
}

void arm_emit_jump(struct code *code, uint64_t target)
{
	arm_emit_jump_to(&(struct arm_writer){ code, 0 }, target);
}

void arm_emit_call(struct arm_writer *writer, uint64_t target)
{
	uint64_t here = code_here(writer->code);
	int64_t distance = (int64_t)(target - align_down(here, 4));
	writer->code->failed |= !fits_signed(distance - 8, 25);
	arm_emit_either(writer, arm_branch(A32_BL, distance), thumb_branch(T32_BLX, distance - 4));
}

size_t arm_emit_skip(struct code *code, const struct insn *insn)
{
	struct arm_op op = arm_op_of(insn);
	struct arm_writer writer = { code, insn->guard };
	uint32_t unless = op.condition ^ 1u;
	if (op.kind == OP_JUMP_ON_ZERO)
		arm_emit(&writer, T16_CBZ | (uint32_t)!flag(word_at(insn->bytes), 11) << 11 |
					  insn->bytes[0] % 8);
	else if (op.condition != ARM_ALWAYS)
		arm_emit_either(&writer, unless << 28 | A32_B_IF, T16_B_IF | unless << 8);
	else
		return 0;
	return code->size;
}

void arm_end_skip(struct code *code, size_t token)
{
	if (!token || code->failed)
		return;
	size_t length = is_thumb(code) ? 2 : 4, offset = (code->size - token) / length - 1;
	uint8_t *branch = code->bytes + token - length;
	bool on_zero = is_thumb(code) && branch[1] >> 4 == T16_CBZ >> 12;
	code->failed |= offset >= (on_zero ? 32 : 128);
	branch[0] |= (uint8_t)(on_zero ? offset << 3 : offset);
}

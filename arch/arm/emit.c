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
	uint32_t list = arm_pushed_list(pushed), wide = 0xe92d0000 | list;
	arm_emit_either(writer, wide,
			pushed & PUSHED_IP
				? wide
				: 0xb400 | field(list, ARM_LR, ARM_LR) << 8 | field(list, 7, 0));
	writer->state |= pushed;
}

void arm_emit_pop(struct arm_writer *writer, unsigned pushed)
{
	uint32_t list = arm_pushed_list(pushed), wide = 0xe8bd0000 | list;
	arm_emit_either(writer, wide, list >> 8 ? wide : 0xbc00 | list);
	writer->state &= ~pushed;
}

static void emit_half(struct arm_writer *writer, uint32_t opcode, unsigned rd, uint32_t half)
{
	arm_emit(writer, opcode | field(half, 11, 11) << 26 | field(half, 15, 12) << 16 |
				 field(half, 10, 8) << 12 | rd << 8 | field(half, 7, 0));
}

void arm_emit_constant(struct arm_writer *writer, unsigned rd, uint32_t value)
{
	const uint32_t movw = 0xf2400000, movt = 0xf2c00000, mov = 0xe3a00000, orr = 0xe3800000;
	if (is_thumb(writer->code)) {
		emit_half(writer, movw, rd, value);
		if (value >> 16)
			emit_half(writer, movt, rd, value >> 16);
		return;
	}
	// ARMv6 has no MOVW, so it goes in a byte at a time.
	arm_emit(writer, mov | rd << 12 | field(value, 7, 0));
	for (unsigned low = 8; low < 32; low += 8) {
		uint32_t byte = field(value, low + 7, low);
		if (byte)
			arm_emit(writer, orr | rd << 16 | rd << 12 | (32 - low) / 2 << 8 | byte);
	}
}

void arm_emit_move(struct arm_writer *writer, unsigned rd, unsigned rm)
{
	arm_emit_either(writer, 0xe1a00000 | rd << 12 | rm,
			0x4600 | rd / 8 << 7 | rm << 3 | rd % 8);
}

void arm_emit_load(struct arm_writer *writer, unsigned rd, unsigned rn, int32_t offset)
{
	bool up = offset >= 0;
	uint32_t size = up ? (uint32_t)offset : -(uint32_t)offset,
		 rest = rn << 16 | rd << 12 | size;
	writer->code->failed |= size > (up || !is_thumb(writer->code) ? 4095 : 255);
	arm_emit_either(writer, (up ? 0xe5900000 : 0xe5100000) | rest,
			(up ? 0xf8d00000 : 0xf8500c00) | rest);
}

void arm_emit_add_index(struct arm_writer *writer, unsigned rd, unsigned rn,
			const struct arm_op *op)
{
	uint32_t shift = op->shift, sources = rn << 16 | op->rm;
	arm_emit_either(writer,
			(op->subtracts ? 0xe0400000 : 0xe0800000) | sources | rd << 12 | shift << 7,
			(op->subtracts ? 0xeba00000 : 0xeb000000) | sources | rd << 8 |
				shift / 4 << 12 | shift % 4 << 6);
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
	put_word(bytes, address & 1 ? arm_rotate(thumb_branch(0xf0009000, distance - 4), 16)
				    : arm_branch(0xea000000, distance));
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
	arm_emit_either(writer, arm_branch(0xeb000000, distance),
			thumb_branch(0xf000c000, distance - 4));
}

size_t arm_emit_skip(struct code *code, const struct insn *insn)
{
	struct arm_op op = arm_op_of(insn);
	struct arm_writer writer = { code, insn->guard };
	uint32_t unless = op.condition ^ 1u;
	if (op.kind == OP_JUMP_ON_ZERO)
		arm_emit(&writer, 0xb100 | (~word_at(insn->bytes) & 0x800) | insn->bytes[0] % 8);
	else if (op.condition != ARM_ALWAYS)
		arm_emit_either(&writer, unless << 28 | 0x0a000000, 0xd000 | unless << 8);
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
	bool on_zero = is_thumb(code) && branch[1] >> 4 == 0xb;
	code->failed |= offset >= (on_zero ? 32 : 128);
	branch[0] |= (uint8_t)(on_zero ? offset << 3 : offset);
}

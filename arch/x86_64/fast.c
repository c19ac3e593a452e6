/// Jump patches, stubs, and the way out of the helper.
#include "arch/x86_64/block.h"
#include "arch/x86_64/x86_64.h"

#include "base/cursor.h"

#include <string.h>

extern const uint8_t x86_64_helper[], x86_64_helper_end[];

/// INT3, and the one-byte opcodes that are undefined in 64-bit mode.
#define TRAPPING_BYTES(X)                                                                          \
	X(0xcc), X(0xce), X(0xd4), X(0xea), X(0x9a), X(0x82), X(0x61), X(0x60), X(0x3f), X(0x37),  \
		X(0x2f), X(0x27), X(0x1f), X(0x1e), X(0x17), X(0x16), X(0x0e), X(0x07), X(0x06)
#define AS_BYTE(byte) (byte)

static const uint8_t trapping_bytes[] = { TRAPPING_BYTES(AS_BYTE) };
static const int64_t distances[] = { TRAPPING_BYTES(X86_DISTANCE) };

static const uint8_t argument_registers[RECORD_ARGUMENT_WORDS] = { 5, 4, 1, 2, 8, 9 };
static const uint8_t result_registers[RECORD_RESULT_WORDS] = { 0 };

static uint64_t long_jump_target(const uint8_t *bytes, uint64_t address)
{
	int64_t distance = x86_long_jump_distance(&x86_fast.jumps, bytes);
	return distance ? address + (uint64_t)distance : 0;
}

static bool write_short_jump(uint8_t *bytes, uint64_t from, uint64_t to, bool must_trap)
{
	return x86_write_short_jump(bytes, from, to) &&
	       (!must_trap || memchr(trapping_bytes, bytes[1], sizeof(trapping_bytes)));
}

static void emit_block_move(struct code *code, unsigned state, uint8_t opcode, unsigned reg,
			    int offset)
{
	struct x86_operand field = {
		.in_memory = true,
		.base = -1,
		.index = -1,
		.segment = X86_SEGMENT_GS,
		.displacement = offset,
	};
	x86_emit_operation(code, state, X86_REX_W, opcode, reg, field);
}

static void emit_watched_value(struct code *code, const struct stub *stub)
{
	static const uint8_t arguments[] = { X86_DI, X86_SI, X86_DX, X86_CX, 8, 9 };
	if (!stub->branch) {
		emit_block_move(code, 0, X86_MOV_STORE, arguments[stub->argument], BLOCK_WATCHED);
		return;
	}
	emit_block_move(code, 0, X86_MOV_STORE, X86_AX, SAVED_AX);
	x86_emit_operation(code, 0, X86_REX_W, X86_MOV_LOAD, X86_AX, x86_operand(stub->branch));
	emit_block_move(code, X86_AX_SAVED, X86_MOV_STORE, X86_AX, BLOCK_WATCHED);
	emit_block_move(code, X86_AX_SAVED, X86_MOV_LOAD, X86_AX, SAVED_AX);
}

static void emit_push_order(struct code *code, uint32_t order)
{
	code_mark(code, X86_SP_SAVED);
	code_integer(code, X86_PUSH_IMMEDIATE, 1);
	code_integer(code, order, 4);
}

static void emit_stub(struct code *code, const struct stub *stub)
{
	bool watches = stub->order % (1 << RECORD_KIND_BITS) == RECORD_WATCH;
	if (watches)
		emit_watched_value(code, stub);
	emit_block_move(code, 0, X86_MOV_STORE, X86_SP, BLOCK_SP);
	emit_block_move(code, 0, X86_MOV_LOAD, X86_SP, BLOCK_STACK_TOP);
	emit_push_order(code, stub->order);
	x86_emit_relative(code, X86_SP_SAVED, X86_CALL, stub->helper);
	// Watching twice does no harm, so only a record makes the probe count as fired.
	code->probed |= !watches;
	emit_block_move(code, X86_SP_SAVED, X86_MOV_LOAD, X86_SP, BLOCK_SP);
}

static uint64_t saved(const uint8_t *block, size_t offset)
{
	struct cursor cursor = cursor_over(block + offset, 8);
	return cursor_unsigned(&cursor, 8);
}

void x86_rewind(struct regs *regs, unsigned state, const uint8_t *block)
{
	if (state & X86_PUSHED)
		regs->words[X86_RSP] += 8;
	if (state & X86_SP_SAVED)
		regs->words[X86_RSP] = saved(block, BLOCK_SP);
	if (state & X86_AX_SAVED)
		regs->words[X86_RAX] = saved(block, SAVED_AX);
}

static void leave_helper(struct regs *regs, uint64_t offset, const uint8_t *block)
{
	enum { SOME = 0x17, ALL = 0xff7f };
	struct x86_helper_header header;
	memcpy(&header, x86_64_helper, sizeof(header));
	bool portable = offset >= header.common.portable;
	unsigned registers = offset >= header.all_saved ? ALL
			     : offset >= (portable ? header.portable_some_saved : header.some_saved)
				     ? SOME
				     : 0;
	for (size_t i = 0; i < COUNT(x86_slots_by_dwarf_number); i++) {
		if (registers >> i & 1)
			regs->words[x86_slots_by_dwarf_number[i]] = saved(block, SAVED(i));
	}
	if (offset >= (portable ? header.portable_flags_saved : header.flags_saved))
		regs->words[X86_FLAGS] =
			x86_saved_flags(regs->words[X86_FLAGS], block + SAVED_FLAGS);
	bool committed =
		portable ? offset >= header.portable_committed && offset < header.portable_end
			 : offset >= header.committed;
	regs->words[X86_RIP] = saved(block, SAVED_RETURN) - (committed ? 0 : X86_LONG_JUMP_SIZE);
	regs->words[X86_RSP] = saved(block, BLOCK_STACK_TOP) - 8; // The order is still pushed.
}

static uint64_t block_register(const struct regs *regs)
{
	return regs->words[X86_GS_BASE];
}

static void set_block_register(struct regs *regs, uint64_t address)
{
	regs->words[X86_GS_BASE] = address;
}

const struct arch_fast x86_fast = {
	.helper = x86_64_helper,
	.helper_end = x86_64_helper_end,
	.jumps = { .distances = distances,
		   .distance_count = COUNT(distances),
		   .long_jump_size = X86_LONG_JUMP_SIZE,
		   .short_jump_size = X86_SHORT_JUMP_SIZE,
		   .write_long_jump = x86_write_long_jump,
		   .write_short_jump = write_short_jump,
		   .short_jump_reach = X86_SHORT_JUMP_REACH },
	.long_jump_target = long_jump_target,
	.emit_stub = emit_stub,
	.argument_registers = argument_registers,
	.result_registers = result_registers,
	.clock_source = "tsc",
	.vdso_clock = "__vdso_clock_gettime",
	.block_register = block_register,
	.set_block_register = set_block_register,
	.leave_helper = leave_helper,
};

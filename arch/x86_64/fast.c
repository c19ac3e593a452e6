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

enum { WORD = 8, FRAME_SIZE = FRAME_END - FRAME_ARGUMENT };

static void emit_move_sp(struct code *code, unsigned state, int distance)
{
	x86_emit_operation(code, state, X86_REX_W, X86_LEA, X86_SP, x86_on_stack(distance));
}

static bool takes_frame(const struct stub *stub)
{
	return (stub->argument & STUB_FRAME_END) == STUB_FRAME_END;
}

/// For a thread that has stepped over the red zone.
static struct x86_operand watched_value(const struct stub *stub)
{
	static const int8_t arguments[] = { X86_DI, X86_SI, X86_DX, X86_CX, 8, 9 };
	static const int8_t by_dwarf_number[] = { X86_AX, X86_DX, X86_CX, X86_BX,
						  X86_SI, X86_DI, X86_BP, X86_SP };
	struct x86_operand operand = { .base = arguments[stub->watched], .index = -1 };
	if (takes_frame(stub)) {
		unsigned base = stub->frame.base;
		operand.base =
			(int8_t)(base < COUNT(by_dwarf_number) ? by_dwarf_number[base] : (int)base);
		operand.in_memory = stub->frame.is_spilled;
		operand.displacement = stub->frame.offset;
	} else if (stub->branch) {
		operand = x86_operand(stub->branch);
	}
	if (operand.base == X86_SP)
		operand.displacement += RED_ZONE;
	return operand;
}

static void emit_stub(struct code *code, const struct stub *stub)
{
	const unsigned framed = X86_CLEAR | X86_FRAMED;
	bool watches = stub->argument % (1 << STUB_KIND_BITS) == STUB_WATCH;
	if (watches || takes_frame(stub)) {
		emit_move_sp(code, 0, -RED_ZONE);
		x86_emit_operation(code, X86_CLEAR, 0, X86_GROUP5, X86_GROUP5_PUSH,
				   watched_value(stub));
		emit_move_sp(code, X86_CLEAR | X86_PUSHED, WORD - FRAME_SIZE);
	} else {
		emit_move_sp(code, 0, -RED_ZONE - FRAME_SIZE);
	}
	// This clears FRAME_PORTABLE too.
	x86_emit_operation(code, framed, X86_REX_W, X86_MOV_IMMEDIATE_SIGNED, 0, x86_on_stack(0));
	code_integer(code, stub->argument, 4);
	x86_emit_relative(code, framed, X86_CALL, stub->helper);
	// Watching twice does no harm, so only a record makes the probe count as fired.
	code->probed |= !watches;
	emit_move_sp(code, framed, FRAME_SIZE + RED_ZONE);
}

static uint64_t saved(const uint8_t *bytes, size_t offset)
{
	struct cursor cursor = cursor_over(bytes + offset, 8);
	return cursor_unsigned(&cursor, 8);
}

void x86_rewind(struct regs *regs, unsigned state, const uint8_t *block)
{
	regs->words[X86_RSP] += (state & X86_PUSHED ? WORD : 0) +
				(state & X86_CLEAR ? RED_ZONE : 0) +
				(state & X86_FRAMED ? FRAME_SIZE : 0);
}

static void leave_helper(struct regs *regs, uint64_t offset, const uint8_t *block)
{
	struct x86_helper_header header;
	memcpy(&header, x86_64_helper, sizeof(header));
	const uint8_t *frame = block + (offset >= header.saved ? SAVED_FRAME : BLOCK_SAVED);
	if (offset >= header.saved) {
		for (size_t i = 0; i < COUNT(x86_slots_by_dwarf_number); i++)
			regs->words[x86_slots_by_dwarf_number[i]] = saved(block, SAVED(i));
		regs->words[X86_RSP] -= RED_ZONE + FRAME_END;
	} else if (offset >= header.spilled) {
		regs->words[X86_RAX] = saved(frame, FRAME_AX);
		regs->words[X86_RDX] = saved(frame, FRAME_DX);
		regs->words[X86_RCX] = saved(frame, FRAME_CX);
		regs->words[X86_RSI] = saved(frame, FRAME_SI);
	}
	if (offset >= header.flags_spilled)
		regs->words[X86_FLAGS] =
			x86_saved_flags(regs->words[X86_FLAGS], frame + FRAME_FLAGS);
	bool committed = (offset >= header.committed && offset < header.claiming) ||
			 (offset >= header.portable_committed && offset < header.end);
	regs->words[X86_RIP] = saved(frame, FRAME_RETURN) - (committed ? 0 : X86_LONG_JUMP_SIZE);
	regs->words[X86_RSP] += WORD;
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
	.clock_source = "tsc",
	.vdso_clock = "__vdso_clock_gettime",
	.block_register = block_register,
	.set_block_register = set_block_register,
	.leave_helper = leave_helper,
};

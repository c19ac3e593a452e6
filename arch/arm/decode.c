/// From an operation to what the rest of the tracer knows of an instruction.
#include "arch/arm/arm.h"

static bool is_return(const struct arm_op *op)
{
	if (op->kind == OP_SUM)
		return op->rn == ARM_LR && op->rm == ARM_NONE && !op->imm;
	if (op->kind == OP_LOAD_MANY)
		return op->rn == ARM_SP || (op->rn == ARM_FP && flag(op->list, ARM_SP));
	return op->kind == OP_LOAD && op->rn == ARM_SP && op->step > 0;
}

static enum insn_kind kind_of(const struct arm_op *op)
{
	switch (op->kind) {
	case OP_NOP:
		return INSN_NOP;
	case OP_SYSCALL:
		return INSN_SYSCALL;
	case OP_BREAKPOINT:
		return INSN_TRAP;
	case OP_INVALID:
	case OP_FAULT:
		return INSN_HALT;
	case OP_JUMP:
		return op->condition == ARM_ALWAYS ? INSN_JUMP : INSN_BRANCH;
	case OP_JUMP_ON_ZERO:
		return INSN_BRANCH;
	case OP_CALL:
		return INSN_CALL;
	case OP_CALL_REGISTER:
		return INSN_CALL_INDIRECT;
	case OP_TABLE:
		return INSN_JUMP_INDIRECT;
	default:
		return !flag(arm_written(op), ARM_PC) ? INSN_PLAIN
		       : is_return(op)		      ? INSN_RETURN
						      : INSN_JUMP_INDIRECT;
	}
}

static void describe(const struct arm_op *op, struct insn *insn)
{
	insn->kind = kind_of(op);
	insn->conditional = op->condition != ARM_ALWAYS && insn->kind != INSN_BRANCH;
	bool is_direct = op->kind == OP_JUMP || op->kind == OP_JUMP_ON_ZERO || op->kind == OP_CALL;
	insn->pc_relative = arm_is_pc_relative(op) && op->kind == OP_LOAD;
	insn->target = is_direct || arm_is_pc_relative(op) ? op->imm : 0;
	insn->unlikely = op->kind == OP_INVALID;
	insn->unmovable = op->unmovable || insn->unlikely;
	insn->exclusive = op->exclusive;
	if (op->kind == OP_IT)
		insn->next_guard = (uint8_t)op->imm;
	// The old frame layout has the pc above what it restores.
	if (op->kind == OP_LOAD_MANY && op->rn == ARM_SP && flag(op->list, ARM_SP))
		insn->pops = (uint16_t)(arm_pc_offset(op) + 8);
	else if (op->rn == ARM_SP && op->step > 0)
		insn->pops = (uint16_t)op->step;
}

bool arm_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
		struct insn *out)
{
	struct arm_op op;
	if (!arm_read(bytes, size, address, &op))
		return false;
	*out = (struct insn){ .address = address, .size = op.length };
	memcpy(out->bytes, bytes, op.length);
	describe(&op, out);
	return true;
}

struct arm_op arm_op_of(const struct insn *insn)
{
	struct arm_op op;
	arm_read(insn->bytes, insn->size, insn->address, &op);
	if (insn->guard)
		op.condition = MIN(insn->guard >> 4, ARM_ALWAYS);
	return op;
}

bool arm_op_at(const struct text_view *text, uint64_t address, struct arm_op *out)
{
	size_t size;
	const uint8_t *bytes = text->bytes(text->context, address & ~UINT64_C(1), &size);
	return bytes && arm_read(bytes, size, address, out);
}

void arm_apply_guard(struct insn *insn, uint8_t guard)
{
	if (!guard)
		return;
	insn->guard = guard;
	struct arm_op op = arm_op_of(insn);
	describe(&op, insn);
	insn->next_guard = guard % 8 ? (guard & 0xe0) | (guard << 1 & 0x1f) : 0;
}

bool arm_is_skipped(const struct insn *insn, const struct regs *regs)
{
	uint32_t status = regs_get_32(regs, ARM_STATUS);
	bool negative = flag(status, 31), zero = flag(status, 30), carry = flag(status, 29),
	     overflow = flag(status, 28);
	const bool holds[] = { zero,
			       carry,
			       negative,
			       overflow,
			       carry && !zero,
			       negative == overflow,
			       negative == overflow && !zero,
			       true };
	unsigned condition = arm_op_of(insn).condition;
	return holds[condition / 2] == condition % 2;
}

bool arm_call_before(struct decoder *decoder, const uint8_t *end, size_t size, uint64_t address,
		     struct insn *out)
{
	const uint32_t link_by_hand = 0x01a0e00f; // mov lr, pc
	for (size_t length = 4; length >= (address & 1 ? 2 : 4); length -= 2) {
		if (size >= length &&
		    arm_decode(decoder, end - length, length, address - length, out) &&
		    out->size == length && insn_is_call(out))
			return true;
	}
	return !(address & 1) && size >= 8 && field(word_at(end - 8), 27, 0) == link_by_hand &&
	       arm_decode(decoder, end - 4, 4, address - 4, out) && out->kind >= INSN_JUMP;
}

uint32_t arm_pc_offset(const struct arm_op *op)
{
	return op->kind == OP_LOAD_MANY ? 4 * ((uint32_t)__builtin_popcount(op->list) - 1) : 0;
}

uint64_t arm_branch_operand(const struct insn *insn, const struct regs *regs, bool *in_memory)
{
	struct arm_op op = arm_op_of(insn);
	*in_memory = op.kind == OP_LOAD || op.kind == OP_LOAD_MANY || op.kind == OP_TABLE;
	uint32_t base = op.rn == ARM_NONE ? 0 : regs_get_32(regs, op.rn);
	uint32_t index = op.rm == ARM_NONE ? 0 : regs_get_32(regs, op.rm) << op.shift;
	uint32_t sum = base + (op.subtracts ? -index : index) + op.imm + arm_pc_offset(&op);
	return op.kind == OP_OTHER ? 0 : sum | (op.stays_thumb && !*in_memory);
}

uint64_t arm_branch_from_word(const struct insn *insn, uint64_t word)
{
	struct arm_op op = arm_op_of(insn);
	return op.kind == OP_TABLE ? insn_end(insn) + 2 * (word % (UINT64_C(1) << 8 * op.size))
				   : word;
}

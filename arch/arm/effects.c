/// What instructions do to the general registers.
#include "arch/arm/arm.h"

static unsigned number(unsigned reg)
{
	return reg == ARM_PC ? EFFECT_PC : reg;
}

static void add_sum(struct effects *effects, unsigned to, const struct arm_op *op)
{
	unsigned base = op->rn;
	if (op->shift) {
		effects_add(effects, EFFECT_CLOBBER, to, 0, 0);
		return;
	}
	if (op->rm == ARM_NONE) {
		effects_add(effects, base == ARM_NONE ? EFFECT_CONSTANT : EFFECT_SET, to, base,
			    op->imm);
		return;
	}
	if (base == ARM_NONE) {
		base = EFFECT_TEMPORARY;
		effects_add(effects, EFFECT_CONSTANT, base, 0, op->imm);
	}
	effects_add(effects, op->subtracts ? EFFECT_SUBTRACT : EFFECT_ADD, to, base, op->rm);
}

static void add_access(struct effects *effects, const struct arm_op *op)
{
	bool loads = op->kind == OP_LOAD || op->kind == OP_LOAD_MANY;
	int kind = loads ? EFFECT_LOAD : EFFECT_STORE;
	add_sum(effects, EFFECT_TEMPORARY, op);
	if (op->step)
		effects_add(effects, EFFECT_SET, op->rn, op->rn, op->step);
	int64_t offset = 0;
	for (unsigned reg = 0; reg <= ARM_PC; reg++) {
		if (flag(op->list, reg)) {
			effects_add(effects, kind, number(reg), EFFECT_TEMPORARY, offset);
			offset += 4;
		}
	}
	if (op->rd != ARM_NONE && (loads || op->size >= 4))
		effects_add(effects, op->size < 4 ? EFFECT_CLOBBER : kind, number(op->rd),
			    EFFECT_TEMPORARY, 0);
	if (op->rd2 != ARM_NONE)
		effects_add(effects, kind, op->rd2, EFFECT_TEMPORARY, 4);
}

/// A literal is a constant, whatever an emulation makes of other memory.
static bool add_literal(struct effects *effects, const struct text_view *text,
			const struct arm_op *op)
{
	if (op->kind != OP_LOAD || !arm_is_pc_relative(op) || op->size != 4 || op->rd == ARM_NONE)
		return false;
	size_t size;
	const uint8_t *bytes = text->bytes(text->context, op->imm, &size);
	if (bytes && size >= 4)
		effects_add(effects, EFFECT_CONSTANT, number(op->rd), 0, word_at(bytes));
	return effects->count;
}

size_t arm_effects(const struct text_view *text, const struct insn *insn,
		   struct effect out[static INSN_MAX_EFFECTS])
{
	struct effects effects = { out, 0 };
	struct arm_op op = arm_op_of(insn);
	if (op.kind == OP_SUM)
		add_sum(&effects, number(op.rd), &op);
	else if (op.kind == OP_THREAD_POINTER)
		effects_add(&effects, EFFECT_SET, op.rd, EFFECT_THREAD_POINTER, 0);
	else if (op.kind >= OP_LOAD && op.kind <= OP_STORE_MANY &&
		 !add_literal(&effects, text, &op))
		add_access(&effects, &op);
	else if (op.kind == OP_SYSCALL)
		effects_add(&effects, EFFECT_CLOBBER, 0, 0, 0);
	for (unsigned reg = 0; reg <= ARM_PC; reg++) {
		if (flag(op.clobbers, reg))
			effects_add(&effects, EFFECT_CLOBBER, number(reg), 0, 0);
	}
	return effects.count;
}

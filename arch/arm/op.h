/// One form for the instructions of both sets, as far as the tracer needs to know them: where
/// they go, what they take from the pc, and what they do to the general registers.
#pragma once

#include "arch/generic/fields.h"

enum { ARM_FP = 11, ARM_IP, ARM_SP, ARM_LR, ARM_PC, ARM_NONE };
enum { ARM_HIGHER = 8, ARM_LOWER_OR_SAME = 9, ARM_ALWAYS = 14 };

#define ARM_BREAKPOINT 0xe7f001f0
#define THUMB_BREAKPOINT 0xde01

/// "The sum" is `rn`, plus or minus `rm << shift`, plus `imm`.
enum arm_kind {
	OP_OTHER,
	OP_INVALID,
	OP_NOP,
	OP_IT, ///< `imm` is the state that it sets.
	OP_SYSCALL,
	OP_BREAKPOINT,
	OP_FAULT,
	OP_JUMP,	 ///< To `imm`.
	OP_CALL,	 ///< To `imm`.
	OP_JUMP_ON_ZERO, ///< CBZ or CBNZ, to `imm`.
	OP_CALL_REGISTER,
	OP_TABLE,   ///< TBB or TBH, with its entry at the sum.
	OP_SUM,	    ///< `rd` gets the sum. BX is one with the pc as `rd`.
	OP_COMPARE, ///< `rn` with `imm`.
	OP_LOAD,    ///< `size` bytes at the sum, into `rd` and `rd2` if it has them.
	OP_STORE,
	OP_LOAD_MANY, ///< `list`, upwards from the sum.
	OP_STORE_MANY,
	OP_THREAD_POINTER,
};

struct arm_op {
	uint8_t kind;	   ///< enum arm_kind
	uint8_t length;	   ///< Of the instruction.
	uint8_t condition; ///< Its own. One from an IT block is not known here.
	uint8_t rd, rd2, rn, rm, shift, size;
	uint8_t exclusive; ///< enum insn_exclusive
	bool subtracts;
	bool from_pc;	  ///< The pc was `rn`, and its value has been added to `imm`.
	bool stays_thumb; ///< It writes the pc, and does not heed bit 0.
	bool unmovable;	  ///< It reads the pc in a way that the rest does not describe.
	uint16_t list;
	uint16_t clobbers; ///< The registers that it writes in other ways.
	uint32_t imm;
	int32_t step;	  ///< What it adds to `rn`.
	uint32_t rebased; ///< A load or store with no offset, and 0 in bits 16 to 19 for its base.
};

/// `pc` is the value that the instruction reads from that register.
void a32_read(uint32_t word, uint32_t pc, struct arm_op *op);
void t16_read(uint32_t half, uint32_t pc, struct arm_op *op);
/// The first halfword is the upper one.
void t32_read(uint32_t word, uint32_t pc, struct arm_op *op);

/// False if the instruction is longer than `size`.
bool arm_read(const uint8_t *bytes, size_t size, uint64_t address, struct arm_op *out);

// For the three readers.

/// Both sets have the same low 28 bits for these.
void arm_read_coprocessor(uint32_t word, uint32_t pc, struct arm_op *op);
void arm_read_many(uint32_t word, struct arm_op *op);

/// Sets `imm` and `step` from the three bits that say how an offset is applied.
void arm_set_indexing(struct arm_op *op, uint32_t offset, bool before, bool up, bool writes_back);

/// If `rn` is the pc, puts `value` in its place.
void arm_fold_pc(struct arm_op *op, uint32_t value);

static inline void arm_set_sum(struct arm_op *op, unsigned rd, unsigned rn, uint32_t imm)
{
	op->kind = OP_SUM;
	op->rd = (uint8_t)rd;
	op->rn = (uint8_t)rn;
	op->imm = imm;
}

static inline void arm_set_index(struct arm_op *op, unsigned rm, unsigned shift, bool subtracts)
{
	op->rm = (uint8_t)rm;
	op->shift = (uint8_t)shift;
	op->subtracts = subtracts;
}

static inline void arm_set_access(struct arm_op *op, bool loads, unsigned size, unsigned rd,
				  unsigned rn)
{
	op->kind = loads ? OP_LOAD : OP_STORE;
	op->size = (uint8_t)size;
	op->rd = (uint8_t)rd;
	op->rn = (uint8_t)rn;
}

static inline void arm_set_branch(struct arm_op *op, enum arm_kind kind, int64_t target)
{
	op->kind = kind;
	op->imm = (uint32_t)target;
}

static inline void arm_clobber(struct arm_op *op, unsigned reg)
{
	op->clobbers |= (uint16_t)(1 << reg);
}

static inline uint32_t arm_rotate(uint32_t value, unsigned count)
{
	return value >> count | value << (-count & 31);
}

/// The registers that it writes, besides `rn`.
static inline uint32_t arm_written(const struct arm_op *op)
{
	bool sets = op->kind == OP_SUM || op->kind == OP_LOAD || op->kind == OP_THREAD_POINTER;
	return (op->clobbers | (sets ? 1u << op->rd | 1u << op->rd2 : 0) |
		(op->kind == OP_LOAD_MANY ? op->list : 0)) &
	       UINT16_MAX;
}

/// Whether the sum is a place near the instruction.
static inline bool arm_is_pc_relative(const struct arm_op *op)
{
	return op->from_pc && op->rm == ARM_NONE;
}

/// Where a value lies at a function's first instruction, or at its return address. Calling
/// conventions and DWARF both answer in these terms.
#pragma once

#include "trace/signature.h"

enum { PLACEMENT_MAX_PIECES = 16 };

enum piece_kind {
	PIECE_REGISTER, ///< In the register whose DWARF number is `where`.
	PIECE_STACK,	///< `where` bytes above the caller's stack pointer before the call.
	PIECE_CONSTANT, ///< Nowhere, but known to equal `where`.
	PIECE_ADDRESS,	///< The same, for an address in the function's file.
	PIECE_MEMORY,	///< `where` bytes above the address in the register `base`.
	PIECE_VARIABLE, ///< At the address `where` of the function's file.
	PIECE_SLOT, ///< `where` bytes into an interpreter's slots. With `base`, in a cell there.
};

struct piece {
	uint8_t kind;	 ///< enum piece_kind
	uint8_t skipped; ///< The bytes of its register that come before it.
	uint8_t base;
	uint32_t offset, size; ///< In the value.
	uint64_t where;
};

static inline struct piece piece_of(enum piece_kind kind, uint32_t offset, uint32_t size,
				    uint64_t where)
{
	return (struct piece){ (uint8_t)kind, .offset = offset, .size = size, .where = where };
}

/// A zeroed one says that the value is not available.
struct placement {
	bool is_known;
	bool is_indirect; ///< The one piece holds the value's address.
	bool is_hidden;	  ///< A result's address, which that register holds only at the entry.
	bool has_gaps;	  ///< Bytes in no piece were dropped, and are not just padding.
	uint8_t count;
	uint64_t unwritten; ///< A bit for each byte that its place may not really hold.
	struct piece pieces[PLACEMENT_MAX_PIECES];
};

static inline struct placement placement_of(enum piece_kind kind, uint64_t where, uint32_t size)
{
	return (struct placement){ .is_known = true,
				   .count = 1,
				   .pieces = { piece_of(kind, 0, size, where) } };
}

/// A bit for each register that has a piece, if its number is below 64.
static inline uint64_t placement_registers(const struct placement *placement)
{
	uint64_t mask = 0;
	for (size_t i = 0; placement->is_known && i < placement->count; i++) {
		const struct piece *piece = &placement->pieces[i];
		mask |= piece->kind == PIECE_REGISTER && piece->where < 64
				? UINT64_C(1) << piece->where
				: 0;
	}
	return mask;
}

enum { SLOT_FROM_CFA = 0xff };

/// Where unoptimised code keeps a parameter once its prologue has run.
struct frame_slot {
	bool is_known;
	bool is_indirect; ///< The slot holds the value's address.
	uint8_t base;	  ///< A register, or SLOT_FROM_CFA.
	int64_t offset;
	uint64_t from; ///< The instruction at which that first holds, or 0 for the whole function.
};

/// Whose reading of the platform's calling convention a function follows.
enum dialect {
	DIALECT_C,
	DIALECT_OLD_LLVM, ///< Before 18, which put 128-bit integers on the stack its own way.
	DIALECT_RUST,
	DIALECT_GO,
};

/// A signature, with what else decides where its values are.
struct prototype {
	struct signature *signature;
	enum dialect dialect;
	uint32_t references; ///< A bit for each parameter that is a reference to its listed type.
	bool result_is_reference;
	bool is_llvm;
	bool is_early_rust;
	bool keeps_result_address; ///< It need not hand back the address of a result in memory.
	bool is_cut;		   ///< What the signature shows as `...` are named parameters.

	unsigned go_release;
	uint8_t dictionary; ///< 1 + the index of the parameter before which Go passes one, or 0.
};

/// Where a value lies at a function's first instruction, or at its return address. Calling
/// conventions and DWARF both answer in these terms.
#pragma once

#include "trace/signature.h"

enum { PLACEMENT_MAX_PIECES = 8 };

enum piece_kind {
	PIECE_REGISTER, ///< In the register whose DWARF number is `where`.
	PIECE_STACK,	///< `where` bytes above the caller's stack pointer before the call.
	PIECE_CONSTANT, ///< Nowhere, but known to equal `where`.
	PIECE_ADDRESS,	///< The same, for an address in the function's file.
};

struct piece {
	uint8_t kind;	       ///< enum piece_kind
	uint32_t offset, size; ///< In the value.
	uint64_t where;
};

/// A zeroed one says that the value is not available.
struct placement {
	bool is_known;
	bool is_indirect; ///< The one piece holds the value's address.
	bool has_gaps;	  ///< Bytes in no piece were dropped, and are not just padding.
	uint8_t count;
	struct piece pieces[PLACEMENT_MAX_PIECES];
};

static inline struct placement placement_of(enum piece_kind kind, uint64_t where, uint32_t size)
{
	return (struct placement){
		.is_known = true,
		.count = 1,
		.pieces = { { .kind = (uint8_t)kind, .size = size, .where = where } }
	};
}

/// Whose reading of the platform's calling convention a function follows.
enum dialect {
	DIALECT_C,
	DIALECT_OLD_LLVM, ///< Before 18, which put 128-bit integers on the stack its own way.
	DIALECT_RUST,
};

/// A signature, with what else decides where its values are.
struct prototype {
	struct signature *signature;
	enum dialect dialect;
	uint32_t references; ///< A bit for each parameter that is a reference to its listed type.
	bool result_is_reference;
};

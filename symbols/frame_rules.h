/// Call frame instructions, run up to one address. Section 6.4 of DWARF 5 defines them.
#pragma once

#include "symbols/eh_frame.h"
#include "symbols/frame.h"

enum rule_kind {
	RULE_UNCHANGED,
	RULE_UNDEFINED,
	RULE_AT_OFFSET, ///< Stored at the CFA plus `operand`.
	RULE_IS_OFFSET,
	RULE_IN_REGISTER, ///< The one whose number is `operand`.
	RULE_AT_EXPRESSION,
	RULE_IS_EXPRESSION,
};

struct frame_rule {
	enum rule_kind kind;
	uint32_t expression_size;
	union {
		uint64_t operand;
		const uint8_t *expression;
	};
};

/// Where the caller's registers are. The CFA is the caller's stack pointer.
struct frame_row {
	uint64_t cfa_register; ///< UINT64_MAX if `cfa_expression` gives it.
	uint64_t cfa_offset;
	struct frame_rule cfa_expression;
	struct frame_rule return_address;
	struct frame_rule general[FRAME_REGISTERS];
};

/// False if the instructions are not understood.
bool fde_row_at(const struct fde *fde, uint64_t address, struct frame_row *out);

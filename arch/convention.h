/// Calling conventions, as pure functions from types to places. Registers go by DWARF number.
#pragma once

#include "trace/placement.h"

struct call_placement {
	struct placement parameters[SIGNATURE_MAX_PARAMETERS];
	struct placement result; ///< As it is at the return address.

	/// What the named parameters take up, which is where variable arguments start.
	uint8_t general_used, vector_used;
	uint32_t stack_used;
};

struct register_name {
	const char *name;
	uint8_t number;
};

struct convention {
	uint8_t word_size;
	uint8_t stack_pointer;
	uint8_t pushed_by_call; ///< Bytes.
	uint8_t general_arguments[8], general_argument_count;
	uint8_t first_vector, vector_argument_count;
	uint8_t first_x87; ///< 0 if there is none.
	bool long_double_is_x87;
	const struct register_name
		*names; ///< The argument registers, for -A. Ends with a NULL name.

	/// Places every value that it can be sure of. After a parameter that it cannot, the rest
	/// are unknown too.
	void (*place)(const struct prototype *prototype, struct call_placement *out);
};

/// The System V ABI.
extern const struct convention x86_64_convention;

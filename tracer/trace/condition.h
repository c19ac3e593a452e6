/// `if:arg1==5`: a test of one captured argument.
#pragma once

#include "base/error.h"
#include "trace/event.h"

struct signature;

/// A call's arguments, as far as they are known. A zeroed one has none.
struct call_arguments {
	const struct signature *signature;
	struct values values;
};

struct condition {
	uint32_t argument; ///< Counted from 1. 0 if there is no condition.
	uint8_t comparison;
	bool is_negative;
	uint64_t operand; ///< In two's complement.
};

/// `text` is what follows `if:`.
MUST_USE struct error *condition_parse(const char *text, struct condition *out);

/// Whether calls with this signature, which may be NULL, have the argument as an integer.
bool condition_applies(const struct condition *condition, const struct signature *signature);

/// False if the argument is not known.
bool condition_holds(const struct condition *condition, const struct call_arguments *arguments);

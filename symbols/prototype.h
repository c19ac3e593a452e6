/// What DWARF says of one function's parameters and result. Read only when it is asked for.
#pragma once

#include "symbols/image.h"
#include "trace/placement.h"

/// How far a function can be taken to follow the calling convention.
enum conformance {
	CONFORMS,
	CONFORMS_IF_CONSISTENT, ///< Unless its parameters' locations say otherwise.
	CONFORMS_IN_RESULT,	///< A clone, whose parameters the compiler has changed.
	CONFORMS_NOT,		///< Its result may be gone too.
};

struct parameter_location {
	/// At the first instruction. It may name a register that is set only later.
	struct placement at_entry;

	bool is_firm; ///< `at_entry` can be held against the convention.

	/// A bit for each byte that callers are sure to pass. LLVM lets them leave out what is
	/// never used, and tells of that only by giving it no location.
	uint64_t passed_bytes;
};

struct described_function {
	struct prototype prototype;
	enum conformance conformance;
	uint32_t arguments_size; ///< For Go: the stack that its tables say a caller sets aside.
	struct parameter_location locations[SIGNATURE_MAX_PARAMETERS];
};

/// False if DWARF does not describe `symbol`. Otherwise the caller owns the signature in `*out`.
bool image_describe_function(struct image *image, const struct symbol *symbol,
			     struct described_function *out);

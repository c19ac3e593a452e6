/// What DWARF says of one function's parameters and result. Read only when it is asked for.
#pragma once

#include "symbols/image.h"
#include "symbols/source_type.h"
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

	struct frame_slot slot;
};

/// The types that a signature's values have in the program. Only Go has several results.
struct source_types {
	struct source_type parameters[SIGNATURE_MAX_PARAMETERS], results[SIGNATURE_MAX_PARAMETERS];
	const char *result_names[SIGNATURE_MAX_PARAMETERS];
	size_t result_count;
};

struct described_function {
	struct prototype prototype;
	struct source_types types;
	enum conformance conformance;
	struct range code; ///< The part that it is entered at.
	bool is_unoptimised;
	bool is_seen_by_callers;    ///< They may have been optimised by what it does.
	bool has_hidden_parameters; ///< DWARF leaves some out, such as a closure's first.
	bool may_be_c;		    ///< For Rust.
	bool may_have_unseen;	    ///< As in struct type.

	/// LLVM before 15 changes the result of a function whose callers it knows, and leaves no
	/// mark.
	bool result_needs_reader;
	uint64_t return_addresses[8]; ///< Those of some of its calls.
	size_t call_count;

	uint32_t arguments_size; ///< For Go: the stack that its tables say a caller sets aside.
	struct parameter_location locations[SIGNATURE_MAX_PARAMETERS];
};

/// False if DWARF does not describe `symbol`. Otherwise the caller owns the signature in `*out`.
bool image_describe_function(struct image *image, const struct symbol *symbol,
			     struct described_function *out);

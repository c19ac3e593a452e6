/// The values that follow one of uftrace's records, turned into a signature and captured bytes.
///
/// Each takes its size, rounded up to 4 bytes. A string is a 16-bit length, then its bytes.
#pragma once

#include "base/cursor.h"
#include "trace/import/uftrace/specs.h"

/// Where the enums that specs name are defined.
struct enum_sources {
	const struct saved_module *module;
	const char *of_libc; ///< With `;` between them.
};

/// `specs` are by enum value_side. The caller frees the result, which is laid out.
struct signature *payload_signature(const value_specs specs[2], uint8_t word_size,
				    struct enum_sources enums);

/// Replaces the contents of `out` with the values that it takes from `in`, which fails if it is too
/// short for them.
void payload_convert(const struct signature *signature, enum value_side side,
		     const value_specs *specs, struct cursor *in, struct buffer *out);

/// Finds what a path names among the values that a function's calls have recorded.
#pragma once

#include "trace/path.h"
#include "trace/values.h"

/// A recorded value, or a part of one.
struct found_value {
	enum value_side side;
	uint32_t index;		   ///< Among the values of that side.
	uint32_t type;		   ///< Of the part.
	uint32_t offset;	   ///< Of the part, in the value.
	uint8_t skipped, bit_size; ///< Of a bit-field. Else 0.
};

/// The index of the parameter that argN or fpargN means in a function's own signature, or -1.
int lookup_argument(const struct signature *signature, const struct path *path);

/// A path that starts at the result is looked for among what was captured at the return. Any other
/// is looked for at the entry, and with `may_be_later` then at the return too.
bool lookup_path(const struct signature *signature, const struct path *path, bool may_be_later,
		 struct found_value *out);

/// Captured arguments and results as text. The bytes may be damaged: what is missing shows as `?`.
/// The text is valid UTF-8 with no control characters.
#pragma once

#include "trace/lookup.h"

struct value_style {
	bool names; ///< --arg-names

	/// Returns the name of the symbol that holds `address` and sets `*offset`, or returns NULL.
	/// May itself be NULL.
	const char *(*find_symbol)(void *context, uint64_t address, uint64_t *offset);
	void *context;
	bool hides_addresses; ///< One that has no name is `0x`, whatever it is.
};

/// Appends what goes between a call's parentheses.
void values_format_arguments(const struct signature *signature, struct values values,
			     const struct value_style *style, struct buffer *out);

/// Appends what follows ` = `: the result, and the paths that are read at the return.
void values_format_result(const struct signature *signature, struct values values,
			  const struct value_style *style, struct buffer *out);

/// Appends one of the values of `part`'s side, or a part of one.
void values_format_part(const struct signature *signature, const struct found_value *part,
			struct values values, const struct value_style *style, struct buffer *out);

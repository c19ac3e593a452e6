/// Captured values one by one, for a program to compute with: numbers as numbers, and strings as
/// they were.
#pragma once

#include "output/values/text.h"

enum datum_kind {
	DATUM_UNKNOWN,
	DATUM_INTEGER, ///< In decimal. Pointers, enums and booleans are integers too.
	DATUM_REAL,    ///< As strtod() reads it.
	DATUM_TEXT,    ///< A string up to any NUL, unescaped; or any other value as views show it.
};

/// Appends value `index` of a side. Returns false, and appends nothing, if views leave it out.
bool values_format_datum(const struct signature *signature, enum value_side side, size_t index,
			 struct values values, struct buffer *out, enum datum_kind *kind);

/// The languages behind demangle().
#pragma once

#include "base/buffer.h"
#include "symbols/demangle.h"

#include <setjmp.h>

/// Text from one of libiberty's printers. Back-references let a short name print as gigabytes,
/// and a printer can only be stopped by jumping out of it.
struct bounded_text {
	struct buffer *text;
	jmp_buf too_long;
};

/// A `demangle_callbackref` whose context is a struct bounded_text.
void bounded_text_append(const char *piece, size_t size, void *context);

/// These append to `out`, and return false if `name` is not theirs.
bool demangle_cxx(const char *name, enum demangle_style style, struct buffer *out);
bool demangle_rust(const char *name, enum demangle_style style, struct buffer *out);
bool demangle_go(const char *name, enum demangle_style style, struct buffer *out);

/// Turns the pattern of a `~` into the struct automaton that calls/testing.c runs. The helper can
/// call no library, and must take bounded time and stack.
#pragma once

#include "base/error.h"
#include "calls/testing.h"
#include "trace/pattern.h"

/// `pattern` is an unanchored extended regex or a glob, over bytes. The caller frees `*out`, which
/// is set only on success.
MUST_USE struct error *automaton_compile(const char *pattern, enum match_style style,
					 struct automaton **out);

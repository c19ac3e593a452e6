/// What the toolchain's and the C library's well-known names say of a function.
#pragma once

#include "base/base.h"

/// Start-up, profiling and thunk functions.
bool name_is_glue(const char *name);

/// Code that has a function's symbol but is not entered by a call.
bool name_is_fragment(const char *name);

bool name_never_returns(const char *name);

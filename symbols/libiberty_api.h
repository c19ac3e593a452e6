/// libiberty's demanglers. Debian keeps their header in a folder, and Red Hat at the top.
#pragma once

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

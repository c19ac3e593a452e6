/// The system's libraries, as a source of real instructions.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/// libc and libmvec have AVX-512, libm has x87 and FMA4, and libzstd has BMI2.
static const char *const library_names[] = { "libc.so.6", "libm.so.6", "libmvec.so.1",
					     "libzstd.so.1" };

static inline struct link_map *load_library(const char *name)
{
	struct link_map *map;
	void *handle = dlopen(name, RTLD_NOW);
	assert_non_null(handle);
	assert_int_equal(dlinfo(handle, RTLD_DI_LINKMAP, &map), 0);
	return map;
}

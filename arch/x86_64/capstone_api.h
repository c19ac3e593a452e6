/// capstone, from the installation that pkg-config names. Its versions number instructions and
/// registers differently, so a header that is not the library's own decodes wrongly and silently.
#pragma once

#include <stdbool.h>

// pkg-config gives the header's own folder, but for a few releases that give the one above.
#if __has_include(<capstone.h>)
#include <capstone.h>
#else
#include <capstone/capstone.h>
#endif

_Static_assert(CS_API_MAJOR >= 4, "ptr-trace needs capstone 4 or later");
_Static_assert(CS_API_MAJOR == PTR_TRACE_CAPSTONE,
	       "capstone.h is of another version than `pkg-config --modversion capstone` says");

/// False if the library lacks x86, or is of another version than the header.
static inline bool capstone_open(cs_mode mode, csh *out)
{
	int major, minor;
	cs_version(&major, &minor);
	return major == CS_API_MAJOR && cs_open(CS_ARCH_X86, mode, out) == CS_ERR_OK;
}

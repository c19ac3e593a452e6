/// What --version prints. The Makefile gives the version, the architecture and the features.
#pragma once

/// For the man pages and the package.
#define RELEASE_DATE "2026-12-25"

#define VERSION_LINE                                                                               \
	"ptr-trace " PTR_TRACE_VERSION " ( " PTR_TRACE_MACHINE " " PTR_TRACE_FEATURES " )"

/// What --version prints. The Makefile gives the version and the architecture.
#pragma once

#define VERSION_LINE                                                                               \
	"ptr-trace " PTR_TRACE_VERSION " ( " PTR_TRACE_MACHINE " dwarf debuginfod fast tui zstd )"

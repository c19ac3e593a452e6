/// The folders that uftrace records, in version 4 of its format: that of 0.13 and of 0.19.
#pragma once

#include "base/error.h"
#include "trace/function_name.h"

#define UFTRACE_FOLDER "uftrace.data"

/// Whether `fd` is a folder, and has what only uftrace would have put there.
bool uftrace_is_folder(int fd);

struct uftrace_import_options {
	/// For the patterns that chose which values were recorded. May be NULL.
	char *(*demangle)(const char *symbol, enum demangle_style style);
	struct warner damage; ///< Gets a line for each part that is left out.
};

/// Writes the recording in the folder `fd` to the empty file `out_fd` as a trace of ours, so that
/// every view can read it. Both stay the caller's.
MUST_USE struct error *uftrace_import(int fd, const char *path, int out_fd,
				      const struct uftrace_import_options *options);

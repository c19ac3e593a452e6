/// `-d -`: a trace that goes to the standard output, or comes from the standard input.
#pragma once

#include "base/error.h"

#include <string.h>

#define STANDARD_INPUT_NAME "standard input"
#define STANDARD_OUTPUT_NAME "standard output"

static inline bool names_standard_stream(const char *path)
{
	return path && !strcmp(path, "-");
}

/// Takes the standard output for a trace, and puts the standard error in its place for a launched
/// program to inherit. `*is_pipe` says whether it has a reader, which may be slow.
MUST_USE struct error *standard_output_take(int *fd, bool *is_pipe);

/// A regular file with all of the standard input, since views seek.
MUST_USE struct error *standard_input_read(int *fd);

/// The standard input on its way into a temporary file, for a view to follow.
struct arrival;

/// `*fd` is that file, and belongs to the arrival.
MUST_USE struct error *arrival_open(struct arrival **out, int *fd);

/// For struct stream_options.
bool arrival_has_ended(void *arrival);

/// Stops copying and frees it. The error says why the copy is not whole. Accepts NULL.
MUST_USE struct error *arrival_close(struct arrival *arrival);

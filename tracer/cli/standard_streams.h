/// `-d -`: a trace that goes to the standard output, or comes from the standard input. A view
/// reads a pipe that has a name in the same way.
#pragma once

#include "base/error.h"

#include <string.h>

#define STANDARD_INPUT_NAME "standard input"
#define STANDARD_OUTPUT_NAME "standard output"

static inline bool names_standard_stream(const char *path)
{
	return path && !strcmp(path, "-");
}

/// What messages call the trace that a view reads from `path`.
static inline const char *input_name(const char *path)
{
	return names_standard_stream(path) ? STANDARD_INPUT_NAME : path;
}

/// Whether `path` is `-` or a pipe, and so can be read only once.
bool names_stream(const char *path);

/// Whether `path` is `-`, or another name of the standard input.
bool names_standard_input(const char *path);

/// Takes the standard output for a trace, and puts the standard error in its place for a launched
/// program to inherit. `*is_pipe` says whether it has a reader, which may be slow.
MUST_USE struct error *standard_output_take(int *fd, bool *is_pipe);

/// A regular file with all of the stream at `path`, since views seek.
MUST_USE struct error *stream_read(const char *path, int *fd);

/// A stream on its way into a temporary file, for a view to follow. While one is read, here or by
/// stream_read(), only a second SIGINT ends the process.
struct arrival;

/// `*fd` is that file, and belongs to the arrival. `path` must outlive it.
MUST_USE struct error *arrival_open(const char *path, struct arrival **out, int *fd);

/// For struct stream_options.
bool arrival_has_ended(void *arrival);

/// Stops copying and frees it. The error says why the copy is not whole. Accepts NULL.
MUST_USE struct error *arrival_close(struct arrival *arrival);

/// Opens a trace for a view, with its names demangled and --with-syms applied. An Android method
/// trace is read too.
#pragma once

#include "cli/view.h"

struct input {
	struct reader *reader;

	int fd;	      ///< Closed with the input, unless negative.
	int imported; ///< The same: an Android method trace in our format.
	struct naming_options naming;
	struct map images; ///< By a module's build id: its unstripped copy.
};

enum input_flags {
	INPUT_FOLLOW = 1,
	INPUT_QUIET = 2, ///< The caller shows the damage itself.
};

MUST_USE struct error *input_open(const char *path, const struct naming_options *naming,
				  unsigned flags, struct input **out);

/// `fd` stays the caller's.
MUST_USE struct error *input_open_fd(int fd, const char *path, const struct naming_options *naming,
				     unsigned flags, struct input **out);
void input_close(struct input *input);
DEFINE_SCOPED(input, input_close)

/// Opens `path` for reading, with an error that says what to do if there is no such trace.
MUST_USE struct error *input_open_file(const char *path, int *fd);

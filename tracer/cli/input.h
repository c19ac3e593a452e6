/// Opens a trace for a view, with its names demangled and --with-syms applied. An Android method
/// trace and a folder of uftrace's are read too.
#pragma once

#include "cli/view.h"
#include "output/places.h"

struct input {
	struct reader *reader;

	int fd;		    ///< Closed with the input, unless negative.
	int imported;	    ///< The same: another tool's recording in our format.
	VEC(char *) damage; ///< What was left out of that.
	struct naming_options naming;
	struct map images;  ///< By a module's build id: its unstripped copy.
	struct map sources; ///< By a module: the file that has its lines.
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

/// Reads lines from the --with-syms copy of each module, or else from its own file if that is as it
/// was. Warns of a module that has none.
struct place_finder input_place_finder(struct input *input);

/// Opens `path` for reading, with an error that says what to do if there is no such trace.
/// `-` is the standard input. That and a pipe are read to their end.
MUST_USE struct error *input_open_file(const char *path, int *fd);

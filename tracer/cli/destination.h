/// Where results go: standard output, the -o file, or a pager.
#pragma once

#include "base/error.h"
#include "output/sink.h"

#include <signal.h>
#include <sys/types.h>

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct output_options {
	const char *path; ///< -o, or NULL.
	enum color_choice color;
	bool no_pager;
};

struct destination {
	struct sink sink;
	const char *path;
	bool terminal;
	bool wants_pager;
	bool begun;
	pid_t pager;
	struct sigaction old_sigpipe;
};

/// Opens the -o file, close-on-exec, and leaves its contents until destination_begin(). Changes
/// nothing that a program launched afterwards would inherit. `options` must outlive `*out`.
MUST_USE struct error *destination_open(const struct output_options *options,
					struct destination **out);

/// Refuses a destination that is the file being read through `fd`.
MUST_USE struct error *destination_check_apart(const struct output_options *options, int fd);

/// Returns the sink to print to. Until the destination is closed SIGPIPE is ignored, and with
/// `paged` a terminal gets a pager.
struct sink *destination_begin(struct destination *destination, bool paged);

/// Flushes, waits for the pager and frees. A reader that went away is no error. Accepts NULL.
MUST_USE struct error *destination_close(struct destination *destination);

/// The same, for when an earlier error is the one to report.
void destination_discard(struct destination *destination);
DEFINE_SCOPED(destination, destination_discard)

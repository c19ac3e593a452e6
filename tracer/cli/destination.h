/// Where results go: standard output, the -o file, or a pager.
#pragma once

#include "base/error.h"
#include "output/sink.h"

#include <signal.h>
#include <sys/types.h>

struct reader;

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct output_options {
	const char *path; ///< -o, or NULL.
	enum color_choice color;
	bool no_pager;
	const char *const *const *option_files; ///< Where their list is, or NULL.
	const char *const *inputs; ///< Other files that -o must not be, ending in NULL; or NULL.
	const int *pids;	   ///< Processes whose files it must not be either.
	size_t pid_count;
};

struct destination {
	struct sink sink;
	const char *path;
	bool terminal;
	bool wants_pager;
	bool begun;
	bool is_emptied; ///< By destination_begin().
	/// A file that we have made stays private until it is known to hold no values, and then
	/// gets this mode. 0 if it is to keep the one it has.
	mode_t final_mode;
	bool holds_values;
	pid_t pager;
	struct sigaction old_sigpipe;
};

/// Opens the -o file, close-on-exec, and leaves its contents until destination_begin(). Changes
/// nothing that a program launched afterwards would inherit. Its path must outlive `*out`.
/// Refuses the inputs that `options` name, any ELF file, and a trace that is being written.
MUST_USE struct error *destination_open(const struct output_options *options,
					struct destination **out);

/// Refuses a destination that is the file being read through `fd`.
MUST_USE struct error *destination_check_apart(const struct output_options *options, int fd);

/// Call before printing values from `reader`. If it has any, the -o file gets the trace's mode.
void destination_protect_values(struct destination *destination, const struct reader *reader);

/// Empties the -o file now, for when another process may print before destination_begin().
void destination_empty(struct destination *destination);

/// Returns the sink to print to. Until the destination is closed SIGPIPE is ignored, and with
/// `paged` a terminal gets a pager.
struct sink *destination_begin(struct destination *destination, bool paged);

/// Flushes, waits for the pager and frees. A reader that went away is no error. Accepts NULL.
MUST_USE struct error *destination_close(struct destination *destination);

/// The same, for when an earlier error is the one to report.
void destination_discard(struct destination *destination);
DEFINE_SCOPED(destination, destination_discard)

/// A script written for uftrace, in a python3 process of its own. It gets what the walker reads
/// from the trace, so neither its speed nor its errors touch a target.
#pragma once

#include "analysis/selection.h"
#include "cli/parser.h"
#include "cli/view.h"

extern const struct option_group script_group; ///< const char *: -S

/// Takes the options of the script's `# uftrace-option:` lines, as parse_command() would.
/// `selection` is the one that `syntax` fills.
bool script_parse_options(const char *path, struct invocation *invocation,
			  const struct syntax *syntax, struct selection *selection, int *status);

/// driver.py has a word for each, since they differ in what Ctrl-C means.
enum script_timing { SCRIPT_OVER_RECORDING, SCRIPT_AFTER_RUN, SCRIPT_DURING_RUN };

struct script_options {
	const char *path;
	const struct view_options *view; ///< Must outlive the script, as must the rest.
	enum match_style match;
	enum script_timing timing;
	bool says_recording;  ///< `record`, for uftrace_begin().
	char *const *program; ///< `cmds`, for the same. May be NULL.
};

struct script;

/// Returns once the script is loaded, or has failed to. It prints to `destination`.
MUST_USE struct error *script_start(const struct script_options *options,
				    struct destination *destination, struct script **out);

/// Each of these runs the script to its end. They are as view_show() and view_stream().
MUST_USE struct error *script_show(struct script *script, int fd, const char *path);
MUST_USE struct error *script_stream(struct script *script, int fd, const char *path,
				     const struct stream_options *stream);

/// A script that has not been run ends with no callback. Accepts NULL.
void script_close(struct script *script);
DEFINE_SCOPED(script, script_close)

/// All of it, for the recording at `path`.
MUST_USE struct error *script_run(const struct script_options *options, const char *path);

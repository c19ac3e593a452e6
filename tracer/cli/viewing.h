/// A trace that is open for one walk, with a progress line on a terminal while that is slow.
#pragma once

#include "cli/input.h"
#include "output/report.h"

/// A zeroed one is closed.
struct viewing {
	struct input *input;
	struct reader *reader;
	struct walker *walker;
	uint64_t next_progress;
	bool progress_shown;
	bool shows_losses; ///< Else viewing_close() warns of them.
};

/// Warns if the trace is not of `program`, which is a path or NULL.
void viewing_warn_of_program(const struct reader *reader, const char *program);

/// Warns of options that have nothing to act on in this trace.
void viewing_warn(const struct reader *reader, const struct walker *walker,
		  const struct view_options *options);

/// For after the walk.
void viewing_warn_of_losses(const struct reader *reader, const struct walker *walker);

/// Calls viewing_warn(). `*viewing` must not move, and must be closed even after
/// an error. With a negative `fd`, opens `path`.
MUST_USE struct error *viewing_open(struct viewing *viewing, int fd, const char *path,
				    const struct view_options *options, unsigned mode);
void viewing_close(struct viewing *viewing);
#define viewing_cleanup viewing_close

/// For an export. --no-args cuts its command lines too; without it, its file is private.
void viewing_guard_secrets(struct viewing *viewing, const struct view_options *options,
			   struct destination *destination);

/// Removes the progress line for good. Must come before anything is printed to a terminal.
void viewing_end_progress(struct viewing *viewing);

/// Walks the whole trace into `*summary`, which the caller must release.
void viewing_summarize(struct viewing *viewing, unsigned detail, struct summary *summary);

/// Sets `chosen` for each name that the pattern matches. It is an error if there is none.
MUST_USE struct error *viewing_choose_names(const struct reader *reader,
					    struct pattern_set *pattern, bool *chosen);

/// Whether the trace has scheduler events, which --on-cpu needs.
bool viewing_has_waits(const struct reader *reader);

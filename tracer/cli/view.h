/// Showing a trace: what the viewing commands and a live recording share.
#pragma once

#include "cli/destination.h"
#include "output/replay.h"
#include "output/report.h"
#include "symbols/demangle.h"
#include "trace/given_names.h"

struct naming_options {
	enum demangle_style demangle;
	const char *const *with_syms; ///< Ends in NULL. May be NULL.
	const given_names *names;     ///< May be NULL.
	bool no_callsite;
	bool names_sites; ///< As in struct reader_options.
};

struct view_options {
	struct output_options output;
	struct naming_options naming;
	struct walk_options walk;
	struct replay_options replay;
	bool report; ///< Show a report in place of the replay. A stream ignores this.
	struct report_options table; ///< For that.
	const char *program;	     ///< The one that the user takes the trace to be of, or NULL.
};

/// Shows the finished trace in `fd`, which stays the caller's and must be open for reading. Its
/// offset is not used. `path` names it in messages. The caller closes the destination, and learns
/// of failed output there.
MUST_USE struct error *view_show(int fd, const char *path, const struct view_options *options,
				 struct destination *destination);

struct stream_options {
	/// Whether the trace will grow no more. Asked between reads, and every 10 ms when idle.
	/// With NULL, only the trace's own end stops the stream.
	bool (*has_ended)(void *context);
	void *context;
	bool punch_holes;  ///< Give back the disk space of what has been shown. `fd` must be
			   ///< writable.
	bool reads_to_end; ///< Wait for `has_ended` after the trace's end, in case more follows.
};

/// Like view_show(), for a trace that is still growing and may still be empty. It also ends when
/// nobody reads the output any more.
MUST_USE struct error *view_stream(int fd, const char *path, const struct view_options *options,
				   const struct stream_options *stream,
				   struct destination *destination);

/// What is done with the steps of a growing trace.
struct view_follower {
	unsigned mode;	   ///< Made of enum walk_mode.
	struct sink *sink; ///< Flushed after each turn. Once that fails, the following ends.
	/// Takes the steps that the walker has for now.
	void (*take)(void *context, const struct reader *reader, struct walker *walker);
	void *context;
};

/// The loop of view_stream(). The reader is gone when it returns.
MUST_USE struct error *view_follow(int fd, const char *path, const struct view_options *options,
				   const struct stream_options *stream,
				   const struct view_follower *follower);

/// Whether enough of a growing trace is there to open it.
bool view_has_header(int fd);

/// Frees the room that a temporary trace takes between two offsets, where its file system has
/// holes. Returns the `start` for the next time.
uint64_t view_punch_hole(int fd, uint64_t start, uint64_t end);

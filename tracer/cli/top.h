/// `top`'s side of a recording: it follows the trace, and tells the controller what is open.
#pragma once

#include "cli/view.h"

struct front;

struct top_options {
	const char *path; ///< Where `w` saves.
	bool is_interactive;
};

/// Holds the messages that come while the terminal is `top`'s, for its status line.
struct top_messages;
struct top_messages *top_messages_new(void);
struct warner top_messages_warner(struct top_messages *messages);

/// Prints them.
void top_messages_free(struct top_messages *messages);
DEFINE_SCOPED(top_messages, top_messages_free)

struct top_job {
	const struct top_options *options;
	const struct view_options *view;
	struct stream_options stream;
	struct front *front;
	struct top_messages *messages; ///< NULL unless it is interactive.
	struct destination *destination;
};

/// Returns when the recording has ended, as it does when the user quits.
MUST_USE struct error *top_follow(int fd, const char *path, const struct top_job *job);

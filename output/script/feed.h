/// Turns a walk into the callbacks of a script written for uftrace. Each is a line of JSON, with
/// the callback's number and its context, for driver.py to make in a process of its own.
#pragma once

#include "output/sink.h"
#include "trace/read/walker.h"

#define FEED_WALK WALK_BY_TIME

/// driver.py has the same numbers.
enum callback { CALLBACK_ENTRY, CALLBACK_EXIT, CALLBACK_EVENT, CALLBACK_BEGIN, CALLBACK_END };

/// The text of driver.py.
const char *feed_driver(void);

struct feed_options {
	unsigned callbacks;	       ///< A bit for each enum callback that the script has.
	struct pattern_set *functions; ///< UFTRACE_FUNCS. It must outlive the feed.
	bool no_args;
};

struct feed;

struct feed *feed_new(const struct feed_options *options, struct sink *sink);
void feed_free(struct feed *feed);

/// `program` ends in NULL, and may be NULL.
void feed_begin(struct feed *feed, bool is_recording, const char *version, char *const *program);

/// Sends the steps that the walker has for now. It is always the same reader's.
void feed_steps(struct feed *feed, const struct reader *reader, struct walker *walker);

void feed_end(struct feed *feed);

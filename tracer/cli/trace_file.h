/// The file that a recording goes to. It gets its name only once tracing has started, so a start
/// that fails leaves an earlier trace as it was. It is locked with flock while it is written.
#pragma once

#include "base/error.h"

#include <sys/stat.h>

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/// Where the trace before the one at `path` is kept. The caller frees the result.
char *trace_file_old_path(const char *path);

/// If it is not, `fd` holds a shared lock afterwards.
bool trace_file_is_being_written(int fd);

struct trace_file {
	int fd;
	const char *path; ///< For messages.
	char *staging;	  ///< Its name until it is published; NULL if it needs none.
	bool temporary;	  ///< It has no name, and goes when it is closed.
	bool is_piped;	  ///< It is the standard output, and another program reads that.
	/// PATH.old as it was, or -1. Freeing a large file takes seconds, for which the controller
	/// would serve no stop, so the front holds this one until it has been replaced.
	int oldest;
};

/// With no `path`, the file is a temporary one. Refuses a `path` that holds anything but a
/// finished trace.
MUST_USE struct error *trace_file_open(struct trace_file *file, const char *path);

/// Gives it its name, and the trace before it the name PATH.old. The argument is the file.
void trace_file_publish(void *context);

/// For the front, once the file is published.
void trace_file_free_oldest(struct trace_file *file);

/// For the front, once the controller has ended.
void trace_file_end_writing(struct trace_file *file);

/// For after a recording. If it could not be published, says so and keeps it under its first name.
void trace_file_keep(struct trace_file *file, const struct warner *warner);

void trace_file_close(struct trace_file *file);
#define trace_file_cleanup trace_file_close

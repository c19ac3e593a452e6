/// The files of a folder that uftrace recorded. Any of them may be missing, cut short or garbled.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"

struct folder {
	int fd;
	struct warner damage;
	VEC(char *) names; ///< Of its files, sorted.
};

/// `fd` stays the caller's. The folder must be closed even after an error.
MUST_USE struct error *folder_open(struct folder *folder, int fd, const char *path,
				   struct warner damage);
void folder_close(struct folder *folder);

bool folder_has(const struct folder *folder, const char *name);

/// Whether `name` is `start`, then something, then `end`.
bool name_is_framed(const char *name, const char *start, const char *end);

/// These name a file that they cannot read as damage, and return -1 or false.
int folder_open_file(const struct folder *folder, const char *name);
bool folder_read(const struct folder *folder, const char *name, struct buffer *out);

/// A text file that is being read. A zeroed one is closed.
struct lines {
	const struct folder *folder;
	const char *name;
	struct buffer text;
	bool is_read; ///< Else the folder has named it as missing or unreadable.
	size_t at;    ///< Where the next line starts.
	size_t number, rejected, first_rejected;
};

/// `name` must outlive the lines. One that cannot be read has none.
struct lines lines_open(const struct folder *folder, const char *name);

/// The next whole line without its end, or NULL. The caller may change it.
char *lines_next(struct lines *lines);

/// Counts the last line as damaged.
void lines_reject(struct lines *lines);

/// Names the damage.
void lines_close(struct lines *lines);
#define lines_cleanup lines_close

/// Whether `line` is UTF-8 with no control character but tabs, as names and specs are.
bool line_is_text(const char *line);

/// What follows `start` in `line`, or NULL if it starts otherwise.
char *line_after(char *line, const char *start);

/// Takes a number and one space, if there is one, from `*text`.
bool line_take_number(char **text, int base, uint64_t *out);

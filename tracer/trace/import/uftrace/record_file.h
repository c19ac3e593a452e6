/// `TID.dat`: one thread's records, read through a window. Each is a 64-bit time and this word:
///
///   63                    16 15     6 5     3   2    1    0
///   | address, or event id  | depth  |   5   | more | type |
///
/// With `more`, values follow, padded to 8 bytes. Nothing gives their size.
#pragma once

#include "base/cursor.h"
#include "trace/import/uftrace/folder.h"

#include <string.h>

enum their_type { THEIR_ENTRY, THEIR_EXIT, THEIR_LOSS, THEIR_EVENT };

enum {
	THEIR_RECORD_SIZE = 16,
	THEIR_ALIGNMENT = 8,
	THEIR_TYPE_MASK = 3,
	THEIR_MORE = 4,
	THEIR_MAGIC = 5 << 3,
	THEIR_MAGIC_MASK = 7 << 3,
	THEIR_DEPTH_SHIFT = 6,
	THEIR_DEPTH_MASK = 1023,
	THEIR_ADDRESS_SHIFT = 16,
};

struct their_record {
	uint64_t time, word;
};

static inline struct their_record their_record_at(const uint8_t *bytes)
{
	struct their_record record;
	memcpy(&record, bytes, sizeof(record));
	return record;
}

static inline enum their_type their_type(uint64_t word)
{
	return (enum their_type)(word & THEIR_TYPE_MASK);
}

static inline unsigned their_depth(uint64_t word)
{
	return word >> THEIR_DEPTH_SHIFT & THEIR_DEPTH_MASK;
}

static inline uint64_t their_address(uint64_t word)
{
	return word >> THEIR_ADDRESS_SHIFT;
}

struct record_file {
	const struct folder *folder;
	char *name;
	int fd;
	bool is_all_read;
	struct cursor in; ///< What is left of the window.
	uint64_t end;	  ///< Where in the file that ends.
	uint8_t *window;
};

/// One that cannot be read is empty.
struct record_file record_file_open(const struct folder *folder, int tid);
void record_file_close(struct record_file *file);

/// For a file that nothing has been read from yet.
void record_file_seek(struct record_file *file, uint64_t offset);

/// Moves the window on, so that it holds the largest record there can be and the next one, or all
/// that is left. Returns how many bytes it holds.
size_t record_file_fill(struct record_file *file);

/// Fills the window, and returns the next record without taking it. Zero if no whole one is left.
struct their_record record_file_peek(struct record_file *file);

static inline uint64_t record_file_offset(const struct record_file *file)
{
	return file->end - cursor_left(&file->in);
}

/// --fold: turns a run of identical calls into one, with their count and their summed durations.
/// Calls are identical if all their lines are, values included. Memory is bounded: a call too
/// long to hold is printed as it is.
#pragma once

#include "output/line.h"

struct fold;
struct fold_thread;

/// Lines come out through `printer` in the order in which they went in.
struct fold *fold_new(struct line_printer *printer, struct sink *sink);
void fold_free(struct fold *fold);

/// The fold owns the result, which is valid until fold_thread_end().
struct fold_thread *fold_thread_begin(struct fold *fold);
void fold_thread_end(struct fold_thread *thread);

/// Copies the line's values. Its thread must live until the next fold_flush().
void fold_add(struct fold *fold, struct fold_thread *thread, const struct line *line);

/// Prints all that is held.
void fold_flush(struct fold *fold);

/// The info view: what was recorded, how, and what was left out.
#pragma once

#include "output/sink.h"
#include "trace/read/reader.h"

/// Checks every chunk, so that all damage is listed.
void info_print(struct reader *reader, struct sink *sink);

/// A line for each thread, in uftrace's layout.
void info_print_tasks(const struct reader *reader, struct sink *sink);

void info_print_fact(struct sink *sink, const char *key, const char *value);

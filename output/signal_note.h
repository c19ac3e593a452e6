/// What every view says of a signal.
#pragma once

#include "trace/read/reader.h"

/// `signal SIGSEGV at 0x8, crash.c:3`, for a step's `number`. It may hold any byte. The caller
/// frees it.
char *signal_note_text(const struct reader *reader, uint64_t number);

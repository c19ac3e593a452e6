/// Messages on standard error, and exit statuses.
#pragma once

#include "base/error.h"

enum exit_status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_TRACING_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL_BASE = 128,
};

/// Prints one line that starts with "ptr-trace: ", in a single write. Control bytes are escaped.
void message_say(const char *format, ...) PRINTF(1, 2);

/// Sends messages and the debug log to the end of a file. An error goes to standard error too.
MUST_USE struct error *message_log_to(const char *path);

/// Prints and frees `error` and returns `status`. Returns STATUS_OK for NULL.
int message_fail(struct error *error, int status);

/// Sends warnings to message_say().
extern const struct warner message_warner;

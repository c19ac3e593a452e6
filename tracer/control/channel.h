/// What the controller and the front say to each other, over a socket pair.
#pragma once

#include "base/base.h"
#include "trace/write/writer.h"

enum report_kind {
	REPORT_WARNING,
	REPORT_NOTICE, ///< Dropped by -q.
	REPORT_STARTED,
	REPORT_RESCUED, ///< The controller crashed with signal `code`, and restored the target.
	REPORT_DONE,
};

enum failure {
	FAILURE_NONE,
	FAILURE_TRACING,
	FAILURE_NOT_FOUND,
	FAILURE_CANNOT_RUN,
};

struct tracing_summary {
	struct writer_totals totals;
	uint64_t functions_found, functions_traced, functions_declined, functions_muted;
	uint64_t lock_waits;
	bool has_muted_all;
};

struct report {
	enum report_kind kind;
	int code;	 ///< For REPORT_DONE, an enum failure, which `text` explains.
	bool started;	 ///< For REPORT_DONE, in case REPORT_STARTED was dropped.
	uint64_t unsaid; ///< For REPORT_DONE, the number of reports that were.
	struct tracing_summary summary;
	char text[2048]; ///< Only what is used of it need be sent.
};

/// Unless it `opens` a function, the front asks the controller to detach. If `signal` is not 0,
/// that is why; the request then lapses if the launched program gets the same signal, since the
/// program decides what it means.
struct request {
	int signal;
	bool from_terminal; ///< The program has it too, so it counts only if we hold the program.
	bool opens;
	uint32_t function; ///< Its id in the trace, or 0 for none. See policy/attention.h.
};

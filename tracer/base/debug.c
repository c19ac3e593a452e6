#include "base/debug.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct debug_settings debug_settings = { .log_fd = STDERR_FILENO };

const char *const debug_domain_names[DEBUG_DOMAINS] = { "control", "source", "policy", "patch" };

void debug_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "ptr-trace: internal error: `%s` does not hold, at %s:%d\n", condition,
		file, line);
	abort();
}

void debug_write(enum debug_domain domain, const char *format, ...)
{
	SCOPED(heap) char *text = FORMATTED(format);
	// The names in it may be the target's.
	for (char *at = text; *at; at++)
		*at = *at < ' ' || *at > '~' ? '?' : *at;
	uint64_t now = now_ns();
	dprintf(debug_settings.log_fd, "ptr-trace: %" PRIu64 ".%06" PRIu64 " %s: %s\n",
		now / NS_PER_S, now % NS_PER_S / NS_PER_US, debug_domain_names[domain], text);
}

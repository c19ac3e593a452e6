/// Assertions, the debug log, and the switch for quick paths. These are set once, at start-up.
#pragma once

#include "base/base.h"

/// Checks an invariant, in every build. A failure aborts, so the controller's crash handler
/// restores the target.
#define ASSERT(condition) (LIKELY(condition) ? (void)0 : debug_fail(#condition, __FILE__, __LINE__))

_Noreturn void debug_fail(const char *condition, const char *file, int line);

enum debug_domain {
	DEBUG_CONTROL, ///< Threads, processes and signals. At level 2, every stop.
	DEBUG_SOURCE,  ///< Who keeps each call stack. At level 2, every hit that stops.
	DEBUG_POLICY,  ///< Functions that change their level.
	DEBUG_PATCH,   ///< Modules and mappings. At level 2, every patch.
	DEBUG_DOMAINS,
};

struct debug_settings {
	uint8_t levels[DEBUG_DOMAINS];
	/// Each quick path has a plain one beside it, which gives the same result. This picks
	/// those.
	bool is_plain;
	int log_fd; ///< For the log and for warnings: the standard error, or the file of --logfile.
};

extern struct debug_settings debug_settings;

/// The names for --debug-domain.
extern const char *const debug_domain_names[DEBUG_DOMAINS];

/// Writes a line to the log, if the domain's level is at least `level`.
#define DEBUG(domain, level, ...)                                                                  \
	(UNLIKELY(debug_settings.levels[DEBUG_##domain] >= (level))                                \
		 ? debug_write(DEBUG_##domain, __VA_ARGS__)                                        \
		 : (void)0)

void debug_write(enum debug_domain domain, const char *format, ...) PRINTF(2, 3);

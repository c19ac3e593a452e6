/// Errors as values. A function that can fail returns NULL or an error that the caller owns.
#pragma once

#include "base/base.h"

struct error {
	int code;      ///< An errno value, or 0.
	char *message; ///< One line, with no "ptr-trace:" prefix and no full stop.
};

MUST_USE struct error *error_new(const char *format, ...) PRINTF(1, 2)
	__attribute__((returns_nonnull));

/// The message ends with the text of the errno value `code`.
MUST_USE struct error *error_os(int code, const char *format, ...) PRINTF(2, 3)
	__attribute__((returns_nonnull));

/// Puts context in front of `error`'s message. Passes NULL through.
MUST_USE struct error *error_wrap(struct error *error, const char *format, ...) PRINTF(2, 3);

/// Accepts NULL.
void error_free(struct error *error);
DEFINE_SCOPED(error, error_free)

/// Returns from the calling function if `call` fails.
#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *failure_ = (call);                                                   \
		if (failure_)                                                                      \
			return failure_;                                                           \
	} while (0)

/// Where code outside cli/ sends warnings. With no `emit`, they are dropped.
struct warner {
	void (*emit)(void *context, const char *message);
	void *context;
};

void warner_say(const struct warner *warner, const char *format, ...) PRINTF(2, 3);

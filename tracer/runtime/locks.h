/// The C library's mutexes and read-write locks. Only one that is contended enters the kernel, so
/// all that is known of them comes from their futex calls.
#pragma once

#include "patch/probes.h"

enum futex_use { FUTEX_OTHER, FUTEX_AWAITS_LOCK, FUTEX_AWAITS_THREAD };

struct futex_meaning {
	enum futex_use use;
	uint64_t lock; ///< Its address.
	int thread;    ///< The lock's holder or the awaited thread, in the target's own ids; or 0.
};

/// What a futex call can be judged by.
struct futex_evidence {
	size_t (*read)(void *memory, void *to, uint64_t from, size_t size);
	void *memory;
	const uint64_t *arguments;
	const char *const *callers; ///< The names of the innermost frames, ending in NULL.
	bool (*is_thread)(void *context, int id); ///< Whether the target has such a thread.
	void *context;
};

/// How many frames can lie within the C library.
enum { FUTEX_CALLERS = 4 };

/// Whether a call with these arguments lets a waiter go on.
bool locks_wakes(const uint64_t *arguments);

struct futex_meaning locks_read_futex_call(const struct futex_evidence *evidence);

/// Whether a function of this name only takes a lock for its caller.
bool locks_is_wrapper(const char *name);

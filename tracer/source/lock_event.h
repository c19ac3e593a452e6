/// A wait for a lock, as an event among a thread's calls. It is open as a system call is.
#pragma once

#include "source/kernel.h"

/// It has a signature, and no plans. The caller owns it.
struct recipe *lock_event_recipe(void);

/// For a stopped thread. The names are of functions, and are NULL if they are not known.
void lock_event_begin(struct thread *thread, uint64_t lock, const char *waiter);
void lock_event_end(struct thread *thread, const char *holder);

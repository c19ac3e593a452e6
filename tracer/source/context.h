/// The frames that are already running when we attach.
#pragma once

#include "source/engine.h"
#include "target/unwind.h"

/// Opens the traced frames of `stack` as running, and watches for their returns.
void context_open(struct thread *thread, const struct unwound_stack *stack);

/// The same for each fiber. Every thread must be stopped.
void context_open_fibers(struct space *space);

/// Captures values from a thread that is stopped, and keeps the helper able to do the same.
#pragma once

#include "source/engine.h"

/// Runs `plan`, and returns how many bytes it has put at `out`.
size_t capturing_run(struct thread *thread, const struct recorder *recorder,
		     const struct capture_plan *plan, uint8_t *out);

/// The same for a plan that reads only these registers, and memory.
size_t capturing_run_with(struct space *space, const struct capture_plan *plan,
			  const struct capture_registers *registers, uint8_t *out);

/// The helper is about to get the plans in `details`, which may be NULL.
void capturing_admit(struct space *space, const struct step_details *details);

/// Looks for errno, if a plan needs it. It has no place before the C library has been relocated.
void capturing_find_errno(struct space *space);

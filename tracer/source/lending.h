/// Who has a thread's call stack, under --fast. While the thread runs, the stack is lent to it, in
/// its ring, and it records its own calls. At each stop the controller takes it back, and trusts
/// none of it.
///
/// Where anything is unusual the stack is not lent, and the thread passes each hit on. That is so
/// if frames move between threads, if a probe is to fire twice, or if the stack is too deep for the
/// ring.
#pragma once

#include "source/engine.h"

/// For a thread that has stopped or ended, once its ring has been drained.
void lending_take_back(struct thread *thread);

/// For one that is about to resume.
void lending_hand_over(struct thread *thread);

/// Whether its stack would be lent now.
bool lending_is_possible(const struct thread *thread);

/// From now on, no stack in the space is lent.
void lending_end(struct space *space);

/// Whether one of its frames, wherever they are, will return to `address`.
bool lending_awaits(const struct thread *thread, uint64_t address);

/// The thread's frames, wherever they are now. They may be changing.
const struct frame *lending_frames(const struct thread *thread, size_t *count);

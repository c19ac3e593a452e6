/// Takes out the probes that cost time while no thread could show anything of theirs.
///
/// Under --fast this is done for a lone thread that has been in its quiet zone for a while. Its
/// ring is made to look full, so it stops, and the probes go back, before it records anything.
#pragma once

#include "engine/engine.h"

/// Whether no thread could show, or be changed by, anything that the site reports.
bool lifting_is_idle(const struct space *space, const struct site *site);

/// A thread has stopped at `site`, where a frame did or did not return.
void lifting_note_hit(struct thread *thread, struct site *site, bool returned);

/// Call before a thread resumes, after quiet_update().
void lifting_note_resuming(struct thread *thread);

/// Call every few milliseconds.
void lifting_chores(struct engine *engine);

/// What a probe does when a thread has stopped at it.
#pragma once

#include "engine/engine.h"

/// Applies the site's roles and moves the thread on. Returns false if it must not be resumed.
bool hit_pass_site(struct thread *thread, struct site *site);

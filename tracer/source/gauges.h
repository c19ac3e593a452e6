/// The action read=: takes a process's page faults or memory use while a thread is stopped at a
/// call's entry and at its return. Under --fast, DO_GAUGE makes it stop at both.
#pragma once

#include "source/engine.h"

/// Makes the events that the filter's triggers ask for.
void gauges_init(struct engine *engine);

/// For each packet that the controller's recorder makes: the first before history_take(), and the
/// second after it. `thread` is NULL unless it is stopped at that hit, and nothing is read then.
void gauges_at_return(struct space *space, const struct thread *thread, struct history *history,
		      const struct packet *packet);
void gauges_at_entry(struct space *space, const struct thread *thread, struct history *history,
		     const struct packet *packet);

/// Gauges: the figures of a process that the action read= takes at a call's entry and return. Each
/// reading is an event of KIND_PROBE, `read:NAME` at the entry and `diff:NAME` before the return.
#pragma once

#include "base/buffer.h"
#include "calls/event.h"

enum gauge { GAUGE_MEMORY, GAUGE_FAULTS, GAUGE_COUNT };
enum gauge_moment { GAUGE_AT_ENTRY, GAUGE_AT_RETURN, GAUGE_MOMENTS };
enum { GAUGE_MOST_FIGURES = 3 };

struct gauge_figures {
	int64_t items[GAUGE_MOST_FIGURES];
};

struct gauge_kind {
	const char *name, *unit;
	size_t count;
	const char *figures[GAUGE_MOST_FIGURES];
};

extern const struct gauge_kind gauge_kinds[GAUGE_COUNT];

/// The caller frees these two.
char *gauge_event_name(enum gauge gauge, enum gauge_moment moment);
struct signature *gauge_signature(enum gauge gauge);

/// The event's values, which lie in `room`.
struct values gauge_values(enum gauge gauge, const struct gauge_figures *figures,
			   struct buffer *room);

/// As in `major=+0 minor=+12`. NULL unless the event is a gauge's. The caller frees it.
char *gauge_text(const char *event_name, struct values values);

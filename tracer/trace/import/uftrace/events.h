/// uftrace's events, which become leaves like our USDT probes: readings of counters, watched
/// values, and the program's own probes, which events.txt names. Waits have their functions here
/// too.
#pragma once

#include "base/map.h"
#include "trace/import/uftrace/folder.h"
#include "trace/write/writer.h"

/// Set the first three, and zero the rest.
struct recorded_events {
	struct writer *writer;
	const struct folder *folder;
	uint8_t word_size;

	uint32_t waits[2];
	struct map functions; ///< By uftrace's id.
	struct lines names;   ///< events.txt, once it is needed.
	struct map names_by_id;
};

void recorded_events_deinit(struct recorded_events *events);

uint32_t recorded_wait_function(struct recorded_events *events, bool is_preempted);

/// Returns the function for uftrace's `id`, and replaces the contents of `values`. `*pointer` is
/// an address among them that should have a name, or 0.
uint32_t recorded_event_convert(struct recorded_events *events, uint64_t id, struct values data,
				struct buffer *values, uint64_t *pointer);

/// Whether uftrace could have given an event this id.
bool recorded_event_is_likely(uint64_t id);

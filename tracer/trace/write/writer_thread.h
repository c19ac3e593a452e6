/// What the writer knows of one thread. Only this folder includes it.
#pragma once

#include "trace/gate.h"
#include "trace/verdicts.h"
#include "trace/write/writer_private.h"

struct writer_frame {
	struct moment moment;
	uint32_t function, opening;
};

struct writer_thread {
	struct moment now; ///< Of the last event given, made consistent.
	uint64_t given_stopped;
	struct stretch stretch;
	uint64_t stop_in_stretch;

	VEC(struct writer_frame) stack;
	struct buffer blocks[BLOCK_COUNT];
	struct events_header header;

	struct writer *writer;
	uint32_t id;
	size_t place; ///< In `writer->threads`.
	struct chunk chunk;
	struct moment encoded;	 ///< Of the last event encoded. Behind `now` while calls are held.
	uint64_t stack_sequence; ///< Where the stack was last written.
	bool after_gap;		 ///< Its last chunk was dropped.
	uint64_t excess_depth;	 ///< Open frames beyond TRACE_MAX_DEPTH.
	uint64_t excess_events;
	struct buffer records; ///< Under --last, its own, which are written only if events are.

	struct verdicts verdicts;
	struct gate gate;
	struct finish_watch watch;
	struct call_terms terms; ///< For the next entry, if `has_terms`.
	bool has_terms;
};

/// Appends an event to the thread's chunk, and starts a new one if that is full.
void encoder_add(struct writer_thread *thread, const struct trace_event *event,
		 struct values values);
bool encoder_is_full(const struct writer_thread *thread);

/// Turns one thread's chunks back into events. Whatever the file holds, the events that come out
/// nest strictly, never go back in time, and name only functions that the reader has.
#pragma once

#include "trace/format/queue.h"
#include "trace/read/reader.h"

struct decoder_frame {
	struct moment moment;
	uint32_t function;
	uint32_t opening;
};

/// What the decoders of one walk share.
struct unpacking {
	ZSTD_DCtx *context;
	struct buffer chunk;
};

/// Set the first four fields, and zero the rest.
struct decoder {
	struct reader *reader;
	struct unpacking *unpacking;
	struct trace_thread *thread;
	bool keeps_samples;
	bool has_sample; ///< The events that are being decoded may hold one.
	size_t next_chunk;
	struct moment now;
	VEC(struct decoder_frame) stack;

	// Events come out with the probes' costs added to their time stopped, which `now` lacks.
	uint64_t discount, discount_at_chunk;
	struct probe_cost cost; ///< Of the stretch after the last event.

	uint64_t offset;   ///< Of the chunk being decoded.
	uint64_t sequence; ///< Of the next event.
	uint64_t left;	   ///< Events still in the chunk.
	bool sought;	   ///< The chunks before the next were skipped on purpose.
	struct buffer blocks[BLOCK_COUNT];
	const uint8_t *at[BLOCK_COUNT];
};

void decoder_deinit(struct decoder *decoder);

/// Skips the chunks that end before `time`, as far as it can. The frames that are open by then
/// come out first, without their values. Must come before any reading.
void decoder_seek(struct decoder *decoder, uint64_t time);

/// Appends some events to `out`. False if the thread's chunks so far are used up.
bool decoder_read(struct decoder *decoder, struct event_queue *out);

/// Whether the next decoder_read() stays in a chunk that ends by `time`.
static inline bool decoder_stays_before(const struct decoder *decoder, uint64_t time)
{
	return decoder->left && decoder->next_chunk &&
	       decoder->thread->chunks.items[decoder->next_chunk - 1].last_time <= time;
}

/// Closes the frames that a thread with no more chunks has left open.
void decoder_finish(struct decoder *decoder, struct event_queue *out);

/// Closes all but `depth` of the open frames, at the last event decoded.
void decoder_close_down_to(struct decoder *decoder, size_t depth, struct event_queue *out);

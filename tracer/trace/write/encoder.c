/// Encodes one thread's events. Codes, times and the rest go to separate blocks, since codes
/// repeat and times are noise: each then compresses in the way that suits it.
#include "base/encode.h"
#include "trace/write/writer_thread.h"

#define MOST_EVENTS_PER_CHUNK (64u << 10)
#define FEWEST_EVENTS_PER_CHUNK (4u << 10)
#define EVENTS_HELD_BY_ALL_THREADS (4u << 20)
#define EXTRAS_PER_CHUNK (256u << 10)

/// Under --last, the share of its size that all threads together may hold back, in events.
#define LAST_BYTES_PER_HELD_EVENT 32

/// A stack this shallow is cheap enough to repeat in every chunk.
#define SHALLOW_STACK 64

static void flush(struct writer_thread *thread)
{
	struct writer *writer = thread->writer;
	struct events_header *header = &thread->header;
	// A reader sees the jump in the sequence, and takes the stack from the next chunk.
	thread->after_gap = writer->failure ||
			    (writer->options.when_slow == WRITER_DROPS && writer_is_full(writer));
	writer->totals.lost += header->lost;
	if (thread->after_gap) {
		for (size_t i = 0; i < BLOCK_COUNT; i++)
			thread->blocks[i].size = 0;
		writer->totals.lost += header->count;
	} else {
		thread->chunk.last_time = thread->encoded.time;
		writer->newest = MAX(writer->newest, thread->encoded.time);
		writer->totals.calls += header->calls;
		packer_add(writer->packer, thread->chunk, header, thread->blocks);
		writer_check_batch(writer);
	}
	*header = (struct events_header){ .sequence = header->sequence + header->count };
}

static void encode_stack(struct writer_thread *thread)
{
	struct buffer *block = &thread->blocks[BLOCK_STACK];
	struct moment outer = { 0 };
	VEC_EACH(frame, &thread->stack) {
		uint64_t stop = frame->moment.stopped - outer.stopped;
		ENCODE_ULEBS(block, (uint64_t)frame->function << 2 | frame->opening,
			     frame->moment.time - outer.time - stop, stop);
		outer = frame->moment;
	}
}

static void start_chunk(struct writer_thread *thread, uint64_t time)
{
	struct events_header *header = &thread->header;
	header->time = thread->encoded.time;
	header->stopped = thread->encoded.stopped;
	header->depth = thread->stack.count;
	thread->chunk =
		(struct chunk){ .type = CHUNK_EVENTS, .thread = thread->id, .first_time = time };

	// A deep stack is repeated only after as many events, which keeps the cost linear.
	if (thread->after_gap ||
	    header->depth <= SHALLOW_STACK + header->sequence - thread->stack_sequence) {
		thread->chunk.flags = CHUNK_HAS_STACK;
		thread->stack_sequence = header->sequence;
		encode_stack(thread);
	}
}

bool encoder_is_full(const struct writer_thread *thread)
{
	const struct writer *writer = thread->writer;
	uint64_t count = thread->header.count, extras = thread->blocks[BLOCK_EXTRAS].size;
	uint64_t all = count * writer->threads.count;
	if (writer->last && (all + extras) * LAST_BYTES_PER_HELD_EVENT >= writer->last &&
	    count >= SHALLOW_STACK)
		return true;
	return count >= MOST_EVENTS_PER_CHUNK || extras >= EXTRAS_PER_CHUNK ||
	       (count >= FEWEST_EVENTS_PER_CHUNK && all >= EVENTS_HELD_BY_ALL_THREADS);
}

void encoder_add(struct writer_thread *thread, const struct trace_event *event,
		 struct values values)
{
	if (encoder_is_full(thread))
		flush(thread);
	if (!thread->header.count)
		start_chunk(thread, event->moment.time);

	struct buffer *blocks = thread->blocks;
	uint64_t stop = event->moment.stopped - thread->encoded.stopped;
	uint64_t op = event->kind | event->how << OP_HOW_SHIFT | (stop ? OP_HAS_STOP : 0) |
		      (values.size ? OP_HAS_VALUES : 0);
	if (op == EVENT_ENTER) {
		encode_append_uleb(&blocks[BLOCK_OPS], OP_CALL + event->number);
	} else {
		encode_append_uleb(&blocks[BLOCK_OPS], op);
		if (event->kind != EVENT_LEAVE)
			encode_append_uleb(&blocks[BLOCK_OPS], event->number);
	}
	encode_append_uleb(&blocks[BLOCK_TIMES], event->moment.time - thread->encoded.time - stop);
	if (stop)
		encode_append_uleb(&blocks[BLOCK_EXTRAS], stop);
	if (values.size) {
		encode_append_uleb(&blocks[BLOCK_EXTRAS], values.size);
		buffer_append(&blocks[BLOCK_EXTRAS], values.bytes, values.size);
	}

	thread->encoded = event->moment;
	thread->header.count++;
	if (event->kind == EVENT_ENTER) {
		VEC_PUSH(&thread->stack,
			 (struct writer_frame){ event->moment, (uint32_t)event->number,
						event->how & 3 });
		thread->header.calls += entry_calls(event, values);
	} else if (event->kind == EVENT_LEAVE) {
		thread->stack.count--;
	} else if (event_is_loss(event)) {
		thread->header.lost += event->number;
	}
}

void writer_thread_flush(struct writer_thread *thread)
{
	if (thread->header.count)
		flush(thread);
}

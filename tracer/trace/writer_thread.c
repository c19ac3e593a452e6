/// Encodes one thread's events. Codes, times and the rest go to separate blocks, since codes
/// repeat and times are noise: each then compresses in the way that suits it.
#include "base/encode.h"
#include "trace/gate.h"
#include "trace/writer_private.h"

#define MOST_EVENTS_PER_CHUNK (64u << 10)
#define FEWEST_EVENTS_PER_CHUNK (4u << 10)
#define EVENTS_HELD_BY_ALL_THREADS (4u << 20)
#define EXTRAS_PER_CHUNK (256u << 10)

/// How many plain events may be encoded between two checks of the buffers and limits.
#define QUICK_RUN 256

/// A stack this shallow is cheap enough to repeat in every chunk.
#define SHALLOW_STACK 64

struct open_frame {
	struct moment moment;
	uint32_t function;
	uint32_t opening;
};

struct writer_thread {
	uint32_t quick_left; ///< Plain events that need no checks.
	struct moment now;   ///< Of the last event given, made consistent.
	uint64_t given_stopped;
	VEC(struct open_frame) stack;
	struct buffer blocks[BLOCK_COUNT];
	struct events_header header;

	struct writer *writer;
	uint32_t id;
	size_t place; ///< In `writer->threads`.
	struct chunk chunk;
	struct moment encoded;	 ///< Of the last event encoded. Behind `now` only under -t.
	uint64_t stack_sequence; ///< Where the stack was last written.
	struct gate gate;
	uint64_t excess_depth; ///< Open frames beyond TRACE_MAX_DEPTH.
	uint64_t excess_events;
};

static struct writer_thread *begin(struct writer *writer, const struct thread_record *record,
				   uint64_t time, bool is_goroutine)
{
	struct writer_thread *thread = NEW(struct writer_thread);
	thread->writer = writer;
	thread->id = (uint32_t)++writer->totals.threads;
	thread->place = writer->threads.count;
	thread->now.time = thread->encoded.time = time;
	thread->gate.min_duration = writer->options.min_duration;
	thread->gate.raw_time = writer->options.raw_time;
	VEC_PUSH(&writer->threads, thread);

	encode_append_uleb(&writer->record, thread->id);
	encode_append_uleb(&writer->record, (uint32_t)record->pid);
	encode_append_uleb(&writer->record, (uint32_t)record->tid);
	encode_append_uleb(&writer->record, (uint32_t)record->parent_tid);
	encode_append_uleb(&writer->record, time);
	format_put_text(&writer->record, record->name);
	encode_append_uleb(&writer->record, is_goroutine);
	writer_end_record(writer, RECORD_THREAD);
	return thread;
}

struct writer_thread *writer_thread_begin(struct writer *writer, const struct thread_record *record,
					  uint64_t time)
{
	return begin(writer, record, time, false);
}

struct writer_thread *writer_goroutine_begin(struct writer *writer,
					     const struct thread_record *record, uint64_t time)
{
	return begin(writer, record, time, true);
}

void writer_thread_rename(struct writer_thread *thread, const char *name)
{
	struct writer *writer = thread->writer;
	encode_append_uleb(&writer->record, thread->id);
	encode_append_uleb(&writer->record, thread->now.time);
	format_put_text(&writer->record, name);
	writer_end_record(writer, RECORD_THREAD_NAME);
}

void writer_thread_count(const struct writer_thread *thread, struct writer_totals *totals)
{
	totals->calls += thread->header.calls;
	totals->lost += thread->header.lost + thread->excess_events;
}

/// The quick path moves only `now`.
static void catch_up(struct writer_thread *thread)
{
	if (!thread->gate.min_duration)
		thread->encoded = thread->now;
}

static void flush(struct writer_thread *thread)
{
	struct writer *writer = thread->writer;
	struct events_header *header = &thread->header;
	struct buffer *payload = writer_begin_chunk(writer);
	format_put_events_header(payload, header);
	for (size_t i = 0; i < BLOCK_COUNT; i++) {
		if (!writer->failure)
			format_put_block(payload,
					 i == BLOCK_TIMES ? writer->time_packer : writer->packer,
					 &thread->blocks[i]);
		thread->blocks[i].size = 0;
	}
	thread->chunk.last_time = thread->encoded.time;
	writer->newest = MAX(writer->newest, thread->encoded.time);
	writer->totals.lost += header->lost;
	if (writer_end_chunk(writer, thread->chunk))
		writer->totals.calls += header->calls;
	else
		writer->totals.lost += header->count;
	*header = (struct events_header){ .sequence = header->sequence + header->count };
	thread->quick_left = 0;
}

void writer_thread_flush(struct writer_thread *thread)
{
	catch_up(thread);
	if (thread->header.count)
		flush(thread);
}

static void encode_stack(struct writer_thread *thread)
{
	struct buffer *block = &thread->blocks[BLOCK_STACK];
	struct moment outer = { 0 };
	VEC_EACH(frame, &thread->stack) {
		uint64_t stop = frame->moment.stopped - outer.stopped;
		encode_append_uleb(block, (uint64_t)frame->function << 2 | frame->opening);
		encode_append_uleb(block, frame->moment.time - outer.time - stop);
		encode_append_uleb(block, stop);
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
	if (header->depth <= SHALLOW_STACK + header->sequence - thread->stack_sequence) {
		thread->chunk.flags = CHUNK_HAS_STACK;
		thread->stack_sequence = header->sequence;
		encode_stack(thread);
	}
}

static bool chunk_is_full(const struct writer_thread *thread)
{
	uint64_t count = thread->header.count;
	return count >= MOST_EVENTS_PER_CHUNK ||
	       thread->blocks[BLOCK_EXTRAS].size >= EXTRAS_PER_CHUNK ||
	       (count >= FEWEST_EVENTS_PER_CHUNK &&
		count * thread->writer->threads.count >= EVENTS_HELD_BY_ALL_THREADS);
}

static void encode_event(struct writer_thread *thread, const struct trace_event *event,
			 struct values values)
{
	if (chunk_is_full(thread))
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
			 (struct open_frame){ event->moment, (uint32_t)event->number, event->how });
		thread->header.calls += event->how == OPEN_CALL && !event->uncounted;
	} else if (event->kind == EVENT_LEAVE) {
		thread->stack.count--;
	} else if (event_is_loss(event)) {
		thread->header.lost += event->number;
	}
}

static void pass_gate(struct writer_thread *thread, const struct trace_event *event,
		      struct values values)
{
	struct event_queue *released = &thread->writer->released;
	gate_feed(&thread->gate, event, values, released);
	VEC_EACH(shown, &released->events)
		encode_event(thread, shown, event_queue_values(released, shown));
	event_queue_truncate(released, 0);
}

static void allow_quick_run(struct writer_thread *thread)
{
	// A thread that makes only a few calls should not pay for room that it never uses.
	size_t run = MIN(thread->header.count, QUICK_RUN);
	run = MIN(run, TRACE_MAX_DEPTH - thread->stack.count);
	buffer_reserve(&thread->blocks[BLOCK_OPS], run * ULEB_MAX_SIZE);
	buffer_reserve(&thread->blocks[BLOCK_TIMES], run * ULEB_MAX_SIZE);
	VEC_RESERVE(&thread->stack, thread->stack.count + run);
	thread->quick_left = (uint32_t)run;
}

/// Clocks read on different processors can disagree a little. Durations must never be negative.
static void advance(struct writer_thread *thread, struct moment moment)
{
	uint64_t elapsed = moment.time > thread->now.time ? moment.time - thread->now.time : 0;
	uint64_t stop =
		moment.stopped > thread->given_stopped ? moment.stopped - thread->given_stopped : 0;
	thread->given_stopped += stop;
	thread->now.time += elapsed;
	thread->now.stopped += MIN(stop, elapsed);
}

static size_t depth_of(const struct writer_thread *thread)
{
	return thread->stack.count + thread->gate.frames;
}

/// Returns whether the event is written. The return from the outermost call that was too deep
/// turns into word of the loss.
static bool apply_depth_limit(struct writer_thread *thread, struct trace_event *event)
{
	if (event->kind == EVENT_ENTER && depth_of(thread) >= TRACE_MAX_DEPTH) {
		thread->excess_depth++;
		thread->excess_events++;
		return false;
	}
	if (event->kind != EVENT_LEAVE)
		return true;
	if (!thread->excess_depth)
		return depth_of(thread) > 0;
	thread->excess_events++;
	if (--thread->excess_depth)
		return false;
	*event = (struct trace_event){ .kind = EVENT_NOTE,
				       .how = NOTE_LOST,
				       .number = thread->excess_events };
	thread->excess_events = 0;
	return true;
}

static void add(struct writer_thread *thread, struct trace_event event, struct moment moment,
		const struct values *given)
{
	thread->quick_left = 0;
	if (!apply_depth_limit(thread, &event))
		return;
	struct values values = { 0 };
	if (given && given->size <= TRACE_MAX_VALUES && event.kind != EVENT_NOTE)
		values = *given;
	catch_up(thread);
	advance(thread, moment);
	event.moment = thread->now;
	if (thread->gate.min_duration) {
		pass_gate(thread, &event, values);
		return;
	}
	encode_event(thread, &event, values);
	if (!values.size)
		allow_quick_run(thread);
}

static void add_event(struct writer_thread *thread, enum event_kind kind, unsigned how,
		      uint64_t number, struct moment moment, const struct values *values)
{
	struct trace_event event = { .kind = (uint8_t)kind, .how = (uint8_t)how, .number = number };
	add(thread, event, moment, values);
}

static inline bool is_quick(const struct writer_thread *thread, struct moment moment,
			    const struct values *values)
{
	return thread->quick_left && moment.stopped == thread->given_stopped &&
	       moment.time >= thread->now.time && !(values && values->size);
}

static inline void encode_quickly(struct writer_thread *thread, uint64_t op, uint64_t time)
{
	struct buffer *ops = &thread->blocks[BLOCK_OPS], *times = &thread->blocks[BLOCK_TIMES];
	uint8_t *op_at = ops->bytes + ops->size, *time_at = times->bytes + times->size;
	uint64_t elapsed = time - thread->now.time;
	thread->now.time = time;
	thread->quick_left--;
	thread->header.count++;
	ops->size += (size_t)(encode_uleb(op_at, op) - op_at);
	times->size += (size_t)(encode_uleb(time_at, elapsed) - time_at);
}

void writer_enter(struct writer_thread *thread, uint32_t function, enum opening opening,
		  struct moment moment, const struct values *values)
{
	if (UNLIKELY(opening != OPEN_CALL || !is_quick(thread, moment, values))) {
		add_event(thread, EVENT_ENTER, opening, function, moment, values);
		return;
	}
	thread->stack.items[thread->stack.count++] =
		(struct open_frame){ { moment.time, thread->now.stopped }, function, OPEN_CALL };
	thread->header.calls++;
	encode_quickly(thread, (uint64_t)OP_CALL + function, moment.time);
}

void writer_leave(struct writer_thread *thread, enum closing closing, struct moment moment,
		  const struct values *values)
{
	if (UNLIKELY(closing != CLOSE_RETURN || !thread->stack.count ||
		     !is_quick(thread, moment, values))) {
		add_event(thread, EVENT_LEAVE, closing, 0, moment, values);
		return;
	}
	thread->stack.count--;
	encode_quickly(thread, EVENT_LEAVE, moment.time);
}

void writer_enter_event(struct writer_thread *thread, uint32_t function, struct moment moment,
			const struct values *values)
{
	struct trace_event event = { .kind = EVENT_ENTER, .number = function, .uncounted = true };
	add(thread, event, moment, values);
}

void writer_signal(struct writer_thread *thread, int number, struct moment moment)
{
	add_event(thread, EVENT_NOTE, NOTE_SIGNAL, (uint32_t)number, moment, NULL);
}

void writer_lost(struct writer_thread *thread, uint64_t count, struct moment moment)
{
	if (count)
		add_event(thread, EVENT_NOTE, NOTE_LOST, count, moment, NULL);
}

void writer_thread_end(struct writer_thread *thread, struct moment moment)
{
	struct writer *writer = thread->writer;
	while (depth_of(thread))
		writer_leave(thread, CLOSE_UNFINISHED, moment, NULL);
	writer_thread_flush(thread);
	advance(thread, moment);
	encode_append_uleb(&writer->record, thread->id);
	encode_append_uleb(&writer->record, thread->now.time);
	encode_append_uleb(&writer->record, thread->header.sequence);
	writer_end_record(writer, RECORD_THREAD_END);

	struct writer_thread *moved = writer->threads.items[--writer->threads.count];
	writer->threads.items[thread->place] = moved;
	moved->place = thread->place;
	for (size_t i = 0; i < BLOCK_COUNT; i++)
		buffer_deinit(&thread->blocks[i]);
	VEC_FREE(&thread->stack);
	gate_deinit(&thread->gate);
	free(thread);
}

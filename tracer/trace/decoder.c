#include "trace/decoder.h"

#include <inttypes.h>

/// Few enough to stay in the first-level cache until the view has seen them.
#define EVENTS_PER_READ 256

/// Times are kept far from wrapping, so that views can add them up without checks.
#define LATEST_TIME (UINT64_C(1) << 63)

void decoder_deinit(struct decoder *decoder)
{
	for (size_t i = 0; i < BLOCK_COUNT; i++)
		buffer_deinit(&decoder->blocks[i]);
	VEC_FREE(&decoder->stack);
}

void decoder_seek(struct decoder *decoder, uint64_t time)
{
	const struct chunk *chunks = decoder->thread->chunks.items;
	for (size_t i = 1; i < decoder->thread->chunks.count && chunks[i - 1].last_time < time; i++)
		if (chunks[i].flags & CHUNK_HAS_STACK)
			decoder->next_chunk = i;
	decoder->sought = decoder->next_chunk > 0;
}

/// Blocks end in zeros, which stop a number, so bounds need checking only once for each event.
static inline uint64_t take_uleb(const uint8_t **at)
{
	uint64_t value = *(*at)++;
	if (LIKELY(value < 0x80))
		return value;
	value &= 0x7f;
	for (unsigned shift = 7; shift < 64; shift += 7) {
		uint64_t byte = *(*at)++;
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

static const uint8_t *block_end(const struct decoder *decoder, enum events_block block)
{
	return decoder->blocks[block].bytes + decoder->blocks[block].size;
}

static void note_malformed(struct decoder *decoder)
{
	reader_note_damage(decoder->reader, decoder->offset,
			   "the chunk of events at byte %" PRIu64 " is malformed", decoder->offset);
	decoder->left = 0;
}

static void move_to(struct decoder *decoder, struct moment moment)
{
	struct moment *now = &decoder->now;
	if (moment.time <= now->time || moment.time >= LATEST_TIME)
		return;
	if (moment.stopped > now->stopped)
		now->stopped += MIN(moment.stopped - now->stopped, moment.time - now->time);
	now->time = moment.time;
}

static void emit(struct decoder *decoder, enum event_kind kind, unsigned how, uint64_t number,
		 struct event_queue *out)
{
	struct trace_event event = {
		.moment = decoder->now, .number = number, .kind = (uint8_t)kind, .how = (uint8_t)how
	};
	event_queue_push(out, event, (struct values){ 0 });
}

static void close_down_to(struct decoder *decoder, size_t depth, struct event_queue *out)
{
	for (; decoder->stack.count > depth; decoder->stack.count--)
		emit(decoder, EVENT_LEAVE, CLOSE_UNFINISHED, 0, out);
}

static struct decoder_frame take_frame(struct decoder *decoder, struct moment outer)
{
	const uint8_t **at = &decoder->at[BLOCK_STACK];
	if (*at >= block_end(decoder, BLOCK_STACK))
		return (struct decoder_frame){ outer, 0, OPEN_RUNNING };
	uint64_t code = take_uleb(at);
	uint64_t active = take_uleb(at);
	uint64_t stop = take_uleb(at);
	return (struct decoder_frame){
		.moment = { outer.time + active + stop, outer.stopped + stop },
		.function =
			code >> 2 < decoder->reader->functions.count ? (uint32_t)(code >> 2) : 0,
		.opening = (uint32_t)MIN(code & 3, OPEN_RESUMED),
	};
}

/// Gets from the last event decoded to a chunk that does not follow it: closes the frames that
/// ended in the gap, and opens those that began there.
static void bridge_gap(struct decoder *decoder, const struct events_header *header,
		       struct event_queue *out)
{
	struct decoder_frame frame = { 0 };
	size_t depth = 0;
	for (; depth < header->depth; depth++) {
		frame = take_frame(decoder, frame.moment);
		if (depth == decoder->stack.count ||
		    decoder->stack.items[depth].function != frame.function ||
		    decoder->stack.items[depth].moment.time != frame.moment.time)
			break;
	}
	if (!decoder->sought && header->sequence > decoder->sequence)
		emit(decoder, EVENT_NOTE, NOTE_LOST, header->sequence - decoder->sequence, out);
	close_down_to(decoder, depth, out);
	for (; depth < header->depth; depth++) {
		move_to(decoder, frame.moment);
		VEC_PUSH(&decoder->stack, frame);
		emit(decoder, EVENT_ENTER, decoder->sought ? frame.opening : OPEN_RUNNING,
		     frame.function, out);
		frame = take_frame(decoder, frame.moment);
	}
}

static bool unpack(struct decoder *decoder, struct cursor *payload, bool with_stack)
{
	for (size_t i = 0; i < BLOCK_COUNT; i++) {
		if (i == BLOCK_STACK && !with_stack) {
			cursor_uleb(payload);
			cursor_bytes(payload, cursor_uleb(payload));
		} else if (!format_get_block(payload, decoder->unpacking->context,
					     &decoder->blocks[i])) {
			return false;
		}
		decoder->at[i] = decoder->blocks[i].bytes;
	}
	return true;
}

static void open_chunk(struct decoder *decoder, const struct chunk *chunk, struct event_queue *out)
{
	struct cursor payload;
	if (!reader_load_into(decoder->reader, chunk, &decoder->unpacking->chunk, &payload))
		return;
	decoder->offset = chunk->offset;
	struct events_header header = format_get_events_header(&payload);
	bool follows = header.sequence == decoder->sequence && header.depth == decoder->stack.count;
	if (!follows && !(chunk->flags & CHUNK_HAS_STACK))
		return;
	if (header.depth > TRACE_MAX_DEPTH || !unpack(decoder, &payload, !follows) ||
	    (!follows && header.depth > decoder->blocks[BLOCK_STACK].size)) {
		note_malformed(decoder);
		return;
	}
	if (chunk->flags & CHUNK_AFTER_GAP && !decoder->sequence) {
		decoder->sequence = header.sequence;
		move_to(decoder, (struct moment){ header.time, header.stopped });
	}
	if (!follows)
		bridge_gap(decoder, &header, out);
	move_to(decoder, (struct moment){ header.time, header.stopped });
	decoder->sought = false;
	decoder->sequence = header.sequence;
	decoder->left = header.count;
}

/// Decodes the rest of an event that is no plain call or return, adding its stop to `*event`.
static bool take_extras(struct decoder *decoder, uint64_t op, struct trace_event *event,
			struct event_queue *out)
{
	const uint8_t **at = &decoder->at[BLOCK_EXTRAS], *end = block_end(decoder, BLOCK_EXTRAS);
	if (op & OP_HAS_STOP) {
		uint64_t stop = take_uleb(at);
		if (stop >= LATEST_TIME)
			return false;
		event->moment.time += stop;
		event->moment.stopped += stop;
	}
	uint64_t size = op & OP_HAS_VALUES ? take_uleb(at) : 0;
	if (*at > end || size > (size_t)(end - *at) || size > TRACE_MAX_VALUES)
		return false;
	event->values_size = (uint32_t)size;
	buffer_append(&out->values, *at, size);
	*at += size;
	return event->kind <= EVENT_NOTE &&
	       (event->kind != EVENT_ENTER || event->how <= OPEN_RESUMED);
}

static void decode_events(struct decoder *decoder, struct event_queue *out)
{
	size_t wanted = (size_t)MIN(decoder->left, EVENTS_PER_READ), done = 0;
	VEC_RESERVE(&out->events, out->events.count + wanted);
	VEC_RESERVE(&decoder->stack, decoder->stack.count + wanted);

	// Locals, so that stores through `event` do not make the compiler reload them.
	struct trace_event *event = out->events.items + out->events.count;
	const uint8_t *ops = decoder->at[BLOCK_OPS], *ops_end = block_end(decoder, BLOCK_OPS);
	const uint8_t *times = decoder->at[BLOCK_TIMES],
		      *times_end = block_end(decoder, BLOCK_TIMES);
	struct decoder_frame *stack = decoder->stack.items;
	size_t depth = decoder->stack.count, function_count = decoder->reader->functions.count;
	uint32_t values_at = (uint32_t)out->values.size;
	uint64_t time = decoder->now.time, stopped = decoder->now.stopped;

	for (; done < wanted && ops < ops_end && times < times_end; done++, event++) {
		uint64_t op = take_uleb(&ops), elapsed = take_uleb(&times);
		uint64_t next_time = time + elapsed, next_stopped = stopped, number = op - OP_CALL;
		uint8_t kind = op ? EVENT_ENTER : EVENT_LEAVE, how = 0;
		if (UNLIKELY((elapsed | next_time) >= LATEST_TIME))
			break;
		*event = (struct trace_event){
			{ next_time, stopped }, 0, values_at, 0, kind, 0, false, 0
		};
		if (UNLIKELY(op - 1 < OP_CALL - 1)) {
			event->kind = kind = op & OP_KIND_MASK;
			event->how = how = op >> OP_HOW_SHIFT & OP_HOW_MASK;
			event->number = number = kind == EVENT_LEAVE ? 0 : take_uleb(&ops);
			if (!take_extras(decoder, op, event, out) ||
			    event->moment.time >= LATEST_TIME)
				break;
			next_time = event->moment.time;
			next_stopped = event->moment.stopped;
			values_at += event->values_size;
		}
		if (kind == EVENT_ENTER) {
			if (UNLIKELY(depth == TRACE_MAX_DEPTH))
				break;
			event->number = number = number < function_count ? number : 0;
			stack[depth++] = (struct decoder_frame){ { next_time, next_stopped },
								 (uint32_t)number,
								 how };
		} else if (kind == EVENT_LEAVE) {
			if (UNLIKELY(!depth))
				break;
			depth--;
		}
		time = next_time;
		stopped = next_stopped;
	}

	out->events.count += done;
	decoder->at[BLOCK_OPS] = ops;
	decoder->at[BLOCK_TIMES] = times;
	decoder->stack.count = depth;
	decoder->now = (struct moment){ time, stopped };
	decoder->sequence += done;
	decoder->left -= done;
	if (done < wanted)
		note_malformed(decoder);
}

bool decoder_read(struct decoder *decoder, struct event_queue *out)
{
	while (!decoder->left) {
		if (decoder->next_chunk == decoder->thread->chunks.count)
			return false;
		open_chunk(decoder, &decoder->thread->chunks.items[decoder->next_chunk++], out);
	}
	decode_events(decoder, out);
	return true;
}

void decoder_finish(struct decoder *decoder, struct event_queue *out)
{
	const struct trace_thread *thread = decoder->thread;
	if (!decoder->now.time)
		move_to(decoder, (struct moment){ .time = thread->start_time });
	if (!decoder->sought && thread->event_count > decoder->sequence)
		emit(decoder, EVENT_NOTE, NOTE_LOST, thread->event_count - decoder->sequence, out);
	move_to(decoder, (struct moment){ .time = thread->end_time });
	close_down_to(decoder, 0, out);
}

void decoder_abandon(struct decoder *decoder, struct event_queue *out)
{
	close_down_to(decoder, 0, out);
}

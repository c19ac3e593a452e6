#include "trace/read/decoder.h"

#include "base/debug.h"
#include <inttypes.h>

/// Few enough to stay in the first-level cache until the view has seen them.
#define EVENTS_PER_READ 256

/// Numbers below this take two bytes at most.
#define SHORT_LIMIT (UINT64_C(1) << 14)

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
	event.moment.stopped += decoder->discount;
	event_queue_push(out, event, (struct values){ 0 });
}

void decoder_close_down_to(struct decoder *decoder, size_t depth, struct event_queue *out)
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
		.opening = code & 3,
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
	decoder_close_down_to(decoder, depth, out);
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
	// A walk may start at any chunk, and all walks must agree.
	decoder->cost = (struct probe_cost){ 0 };
	decoder->discount_at_chunk = decoder->discount;
	decoder->sought = false;
	decoder->sequence = header.sequence;
	decoder->left = header.count;
}

/// Adds the event's stop to its moment, and its values to `out`.
static bool take_extras(struct decoder *decoder, uint64_t op, struct trace_event *event,
			struct event_queue *out)
{
	const uint8_t **at = &decoder->at[BLOCK_EXTRAS], *end = block_end(decoder, BLOCK_EXTRAS);
	uint64_t stop = op & OP_HAS_STOP ? take_uleb(at) : 0;
	uint64_t size = op & OP_HAS_VALUES ? take_uleb(at) : 0;
	if (stop >= LATEST_TIME || *at > end || size > (size_t)(end - *at) ||
	    size > TRACE_MAX_VALUES)
		return false;
	event->moment.time += stop;
	event->moment.stopped += stop;
	event->values_size = (uint32_t)size;
	buffer_append(&out->values, *at, size);
	*at += size;
	return event->moment.time < LATEST_TIME;
}

/// Decodes one event of any kind, for which there is room. False if it is malformed.
static bool decode_any(struct decoder *decoder, struct event_queue *out)
{
	const uint8_t **ops = &decoder->at[BLOCK_OPS], **times = &decoder->at[BLOCK_TIMES];
	if (*ops >= block_end(decoder, BLOCK_OPS) || *times >= block_end(decoder, BLOCK_TIMES))
		return false;
	uint64_t op = take_uleb(ops), elapsed = take_uleb(times);
	struct trace_event *event = &out->events.items[out->events.count];
	*event = (struct trace_event){ .moment = { decoder->now.time + elapsed,
						   decoder->now.stopped },
				       .number = op - OP_CALL,
				       .values_at = (uint32_t)out->values.size,
				       .kind = EVENT_ENTER };
	if ((elapsed | event->moment.time) >= LATEST_TIME)
		return false;
	if (op < OP_CALL) {
		event->kind = op & OP_KIND_MASK;
		event->how = op >> OP_HOW_SHIFT & OP_HOW_MASK;
		decoder->has_sample |= event->kind == EVENT_NOTE;
		event->number = event->kind == EVENT_LEAVE ? 0 : take_uleb(ops);
		if (event->kind > EVENT_NOTE || !take_extras(decoder, op, event, out))
			return false;
	}
	if (event->kind == EVENT_ENTER) {
		if (decoder->stack.count == TRACE_MAX_DEPTH)
			return false;
		event->number =
			event->number < decoder->reader->functions.count ? event->number : 0;
		decoder->stack.items[decoder->stack.count++] =
			(struct decoder_frame){ event->moment, (uint32_t)event->number,
						event->how };
	} else if (event->kind == EVENT_LEAVE) {
		if (!decoder->stack.count)
			return false;
		event->number = decoder->stack.items[--decoder->stack.count].function;
	}
	decoder->now = event->moment;
	out->events.count++;
	return true;
}

/// A number of one byte or two, with no branch between them. A longer one comes out as at least
/// SHORT_LIMIT.
static inline uint32_t peek_short_uleb(const uint8_t *at, unsigned *size)
{
	uint32_t is_long = at[0] >> 7;
	*size = 1 + is_long;
	return (at[0] & 0x7fu) | ((uint32_t)at[1] << 7 & -is_long);
}

/// Decodes up to `most` plain calls and returns with short numbers, and stops at any other event.
static size_t decode_plain(struct decoder *decoder, size_t most, struct event_queue *out)
{
	const uint8_t *ops = decoder->at[BLOCK_OPS], *times = decoder->at[BLOCK_TIMES];
	// With these checked beforehand, no block, stack or clock can overflow in the loop.
	ptrdiff_t bytes =
		MIN(block_end(decoder, BLOCK_OPS) - ops, block_end(decoder, BLOCK_TIMES) - times);
	if (bytes <= 0 || decoder->now.time >= LATEST_TIME - EVENTS_PER_READ * SHORT_LIMIT)
		return 0;
	most = MIN(MIN(most, (size_t)bytes / 2), TRACE_MAX_DEPTH - decoder->stack.count);

	// Locals, so that stores through `event` do not make the compiler reload them.
	struct trace_event *first = out->events.items + out->events.count, *event = first;
	struct decoder_frame *bottom = decoder->stack.items, *top = bottom + decoder->stack.count;
	uint32_t known = (uint32_t)MIN(decoder->reader->functions.count, SHORT_LIMIT - OP_CALL);
	uint32_t values_at = (uint32_t)out->values.size;
	struct moment now = decoder->now;
	for (unsigned op_size, time_size; event < first + most; event++) {
		// Most times take one byte, and a branch lets the next load start at once.
		uint32_t elapsed = *times;
		time_size = 1;
		if (UNLIKELY(elapsed >= 0x80) &&
		    (elapsed = peek_short_uleb(times, &time_size)) >= SHORT_LIMIT)
			break;
		struct moment next = { now.time + elapsed, now.stopped };
		if (!*ops) {
			if (UNLIKELY(top == bottom))
				break;
			top--;
			*event = (struct trace_event){ next, top->function, values_at,
						       .kind = EVENT_LEAVE };
			ops++;
		} else {
			uint32_t function = peek_short_uleb(ops, &op_size) - OP_CALL;
			if (UNLIKELY(function >= known))
				break;
			*event = (struct trace_event){ next, function, values_at,
						       .kind = EVENT_ENTER };
			*top++ = (struct decoder_frame){ next, function, OPEN_CALL };
			ops += op_size;
		}
		times += time_size;
		now = next;
	}
	decoder->at[BLOCK_OPS] = ops;
	decoder->at[BLOCK_TIMES] = times;
	decoder->stack.count = (size_t)(top - bottom);
	decoder->now = now;
	out->events.count += (size_t)(event - first);
	return (size_t)(event - first);
}

/// `clock` is that of the event before the first.
static void take_off_costs(struct decoder *decoder, struct trace_event *event, size_t count,
			   uint64_t clock)
{
	const struct probe_cost *costs = decoder->reader->costs.items;
	struct probe_cost cost = decoder->cost;
	uint64_t discount = decoder->discount;
	for (const struct trace_event *end = event + count; event < end; event++) {
		uint64_t length = moment_clock(event->moment, false) - clock;
		clock += length;
		discount += probe_cost_of(cost, length, event->moment.time);
		event->moment.stopped += discount;
		if (LIKELY(event->kind != EVENT_NOTE))
			cost = costs[stretch_kind((uint32_t)event->number,
						  event->kind == EVENT_ENTER)];
	}
	decoder->cost = cost;
	decoder->discount = discount;
}

static void drop_samples(struct decoder *decoder, struct event_queue *queue, size_t first)
{
	size_t kept = first;
	for (size_t i = first; i < queue->events.count; i++) {
		const struct trace_event *event = &queue->events.items[i];
		if (event->kind != EVENT_NOTE || event->how != NOTE_SAMPLE)
			queue->events.items[kept++] = *event;
	}
	queue->events.count = kept;
	decoder->has_sample = false;
}

static void decode_events(struct decoder *decoder, struct event_queue *out)
{
	size_t wanted = (size_t)MIN(decoder->left, EVENTS_PER_READ), done = 0;
	uint64_t clock = moment_clock(decoder->now, false);
	VEC_RESERVE(&out->events, out->events.count + wanted);
	VEC_RESERVE(&decoder->stack, decoder->stack.count + wanted);
	for (; done < wanted; done++) {
		uint8_t op = decoder->at[BLOCK_OPS] < block_end(decoder, BLOCK_OPS)
				     ? *decoder->at[BLOCK_OPS]
				     : 0;
		if ((!op || op >= OP_CALL) && !debug_settings.is_plain)
			done += decode_plain(decoder, wanted - done, out);
		if (done == wanted || !decode_any(decoder, out))
			break;
	}
	if (decoder->reader->has_costs)
		take_off_costs(decoder, out->events.items + out->events.count - done, done, clock);
	if (decoder->has_sample && !decoder->keeps_samples)
		drop_samples(decoder, out, out->events.count - done);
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
	decoder_close_down_to(decoder, 0, out);
}

/// Encodes one thread's events. Codes, times and the rest go to separate blocks, since codes
/// repeat and times are noise: each then compresses in the way that suits it.
#include "base/encode.h"
#include "trace/gate.h"
#include "trace/verdicts.h"
#include "trace/write/writer_private.h"

#include <string.h>

#define MOST_EVENTS_PER_CHUNK (64u << 10)
#define FEWEST_EVENTS_PER_CHUNK (4u << 10)
#define EVENTS_HELD_BY_ALL_THREADS (4u << 20)
#define EXTRAS_PER_CHUNK (256u << 10)

/// Under --last, the share of its size that all threads together may hold back, in events.
#define LAST_BYTES_PER_HELD_EVENT 32

/// A stack this shallow is cheap enough to repeat in every chunk.
#define SHALLOW_STACK 64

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

static void end_record(struct writer_thread *thread, enum record_type type)
{
	struct writer *writer = thread->writer;
	writer_move_record(writer, type,
			   writer->last		       ? &thread->records
			   : type == RECORD_THREAD_END ? &writer->endings
						       : &writer->records);
	writer_check_batch(writer);
}

struct writer_thread *writer_thread_begin(struct writer *writer, const struct thread_record *record,
					  uint64_t time)
{
	struct writer_thread *thread = NEW(struct writer_thread);
	thread->writer = writer;
	thread->id = (uint32_t)++writer->totals.threads;
	thread->place = writer->threads.count;
	thread->now.time = thread->encoded.time = thread->stretch.began = time;
	thread->gate.min_duration = writer->options.min_duration;
	thread->gate.raw_time = thread->verdicts.raw_time = writer->options.raw_time;
	VEC_PUSH(&writer->threads, thread);

	ENCODE_ULEBS(&writer->record, thread->id, (uint32_t)record->pid, (uint32_t)record->tid,
		     (uint32_t)record->parent_tid, time);
	format_put_text(&writer->record, record->name);
	encode_append_uleb(&writer->record, record->is_goroutine);
	end_record(thread, RECORD_THREAD);
	return thread;
}

void writer_thread_rename(struct writer_thread *thread, const char *name, uint64_t time)
{
	struct writer *writer = thread->writer;
	ENCODE_ULEBS(&writer->record, thread->id, MAX(time, thread->now.time));
	format_put_text(&writer->record, name);
	end_record(thread, RECORD_THREAD_NAME);
}

void writer_thread_command(struct writer_thread *thread, const char *command_line)
{
	ENCODE_ULEBS(&thread->writer->record, thread->id, thread->now.time);
	format_put_text(&thread->writer->record, command_line);
	end_record(thread, RECORD_COMMAND);
}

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

static bool chunk_is_full(const struct writer_thread *thread)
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
			 (struct writer_frame){ event->moment, (uint32_t)event->number,
						event->how & 3 });
		thread->header.calls += entry_calls(event, values);
	} else if (event->kind == EVENT_LEAVE) {
		thread->stack.count--;
	} else if (event_is_loss(event)) {
		thread->header.lost += event->number;
	}
}

static void pass_gate(struct writer_thread *thread, const struct trace_event *event,
		      struct values values, const struct call_terms *terms)
{
	struct event_queue *released = &thread->writer->released;
	if (!terms && gate_is_idle(&thread->gate)) {
		encode_event(thread, event, values);
		return;
	}
	gate_feed(&thread->gate, event, values, terms, released);
	VEC_EACH(shown, &released->events)
		encode_event(thread, shown, event_queue_values(released, shown));
	event_queue_truncate(released, 0);
}

static size_t depth_of(const struct writer_thread *thread)
{
	return thread->writer->has_verdicts ? thread->verdicts.open.count
					    : thread->stack.count + gate_depth(&thread->gate);
}

/// A packet in the trace's encoding. The top byte of each field is how many of the others count.
struct encoded_packet {
	uint32_t op, time;
};

/// LEB128, for a value below 2^21.
static inline uint32_t encode_word(uint32_t value)
{
	if (UNLIKELY(value >= 1 << 14))
		return (value & 0x7f) | (value & 0x3f80) << 1 | (value >> 14) << 16 | 0x03008080;
	return value + (value & 0x3f80) + (value >= 0x80 ? 0x02000080 : 0x01000000);
}

static inline uint8_t *append_word(uint8_t *at, uint32_t word)
{
	memcpy(at, &word, sizeof(word));
	return at + (word >> 24);
}

/// What has been made of the start of a batch.
struct transcript {
	size_t count, words;  ///< Of the events, and of the packets that have been taken.
	uint64_t time;	      ///< Of the last event.
	size_t depth, lowest; ///< Of the stack: after them, and at its lowest.
	uint64_t headers[LONGEST_BATCH];
	uint16_t lengths[LONGEST_BATCH]; ///< Of the stretch before each.
	struct encoded_packet encoded[LONGEST_BATCH + 3];
};

/// The size of the values in the packet at `at`, which has PACKET_VALUES. 0 unless it ends by
/// `end`.
static inline size_t values_size(const uint64_t *at, const uint64_t *end)
{
	size_t size = at + 1 < end ? (uint16_t)__atomic_load_n(at + 1, __ATOMIC_RELAXED) : 0;
	return packet_words(PACKET_VALUES, size) <= (size_t)(end - at) ? size : 0;
}

/// Whether a whole call of a -N function is at `at`.
static inline bool is_dropped_call(const struct packet_batch *batch, const uint64_t *at,
				   const uint64_t *end)
{
	const uint64_t untimed = (1 << PACKET_CLOCK_SHIFT) - 1;
	return at + 1 < end && (at[0] & untimed) == PACKET_CALL &&
	       (at[1] & untimed) == PACKET_RETURN &&
	       packet_time(&batch->clock, at[1]) <= batch->until;
}

/// Where a load must wait for the addresses of earlier stores, as in many virtual machines, one
/// loop that also appended would run at a quarter of the speed.
static void transcribe(struct packet_batch *batch, size_t most, uint32_t functions,
		       struct transcript *out)
{
	const struct packet_clock clock = batch->clock;
	const uint64_t *at = batch->words, *end = at + MIN(batch->count, 4 * LONGEST_BATCH);
	uint64_t last = out->time, until = batch->until;
	ptrdiff_t depth = (ptrdiff_t)out->depth, lowest = depth;
	size_t i = 0;
	for (; i < most && at < end; at++) {
		// The ring was written on another processor, so each line of it is a miss.
		__builtin_prefetch(at + 64);
		uint64_t header = __atomic_load_n(at, __ATOMIC_RELAXED),
			 time = packet_time(&clock, header);
		uint32_t id = packet_id(header), is_call = header & PACKET_CALL;
		ptrdiff_t next = depth + 2 * (ptrdiff_t)is_call - 1;
		if (UNLIKELY(id - 1 >= functions || time - last >= 1 << 14 || time > until ||
			     next < 0)) {
			if (!is_dropped_call(batch, at, end))
				break;
			at++;
			continue;
		}
		uint32_t op = encode_word((id + OP_CALL) & -is_call);
		if (UNLIKELY(packet_kind(header) > PACKET_CALL)) {
			size_t size = packet_kind(header) < PACKET_FULL ? values_size(at, end) : 0;
			if (!size || id >= 1 << 14)
				break;
			// The code takes one byte, and a call's function follows it.
			op = is_call ? (encode_word(id) << 8 & 0xffffff) +
					       (id < 0x80 ? 2 << 24 : 3 << 24)
				     : 1 << 24;
			op |= OP_HAS_VALUES | is_call;
			batch->valued[batch->valued_count++] = (struct valued_packet){
				header,
				{ (const uint8_t *)at + packet_values_offset(PACKET_VALUES), size }
			};
			at += packet_words(PACKET_VALUES, size) - 1;
		}
		out->headers[i] = header;
		out->lengths[i] = (uint16_t)(time - last);
		out->encoded[i++] =
			(struct encoded_packet){ op, encode_word((uint32_t)(time - last)) };
		last = time;
		depth = next;
		lowest = MIN(lowest, depth);
	}
	memset(&out->encoded[i], 0, 3 * sizeof(*out->encoded));
	out->count = i;
	out->words = (size_t)(at - batch->words);
	out->time = last;
	out->depth = (size_t)depth;
	out->lowest = (size_t)lowest;
}

static void append_transcript(struct buffer *blocks, const struct transcript *transcript)
{
	size_t room = (transcript->count + 4) * sizeof(uint32_t);
	uint8_t *ops = buffer_reserve(&blocks[BLOCK_OPS], room),
		*times = buffer_reserve(&blocks[BLOCK_TIMES], room);
	const struct encoded_packet *end = transcript->encoded + transcript->count;
	for (const struct encoded_packet *next = transcript->encoded; next < end; next += 4) {
		const struct encoded_packet a = next[0], b = next[1], c = next[2], d = next[3];
		ops = append_word(append_word(append_word(append_word(ops, a.op), b.op), c.op),
				  d.op);
		times = append_word(
			append_word(append_word(append_word(times, a.time), b.time), c.time),
			d.time);
	}
	blocks[BLOCK_OPS].size = (size_t)(ops - blocks[BLOCK_OPS].bytes);
	blocks[BLOCK_TIMES].size = (size_t)(times - blocks[BLOCK_TIMES].bytes);
}

static void append_values(struct buffer *extras, const struct packet_batch *batch, size_t words)
{
	// A size takes no more room here than it did in its packet.
	uint8_t *at = buffer_reserve(extras, words * sizeof(uint64_t));
	for (size_t i = 0; i < batch->valued_count; i++) {
		struct values values = batch->valued[i].values;
		at = append_word(at, encode_word((uint32_t)values.size));
		at = mempcpy(at, values.bytes, values.size);
	}
	extras->size = (size_t)(at - extras->bytes);
}

/// Returns how many words the whole calls take with which the batch starts, and that -t drops. A
/// call with many inside it is left to the gate, so that deep ones are not searched again and
/// again.
static size_t skip_short_calls(const struct gate *gate, const struct packet_batch *batch)
{
	enum { LONGEST_SEARCH = 256 };
	const uint64_t *start = batch->words, *end = start + MIN(batch->count, 4 * LONGEST_BATCH);
	uint64_t began = 0;
	size_t depth = 0;
	for (const uint64_t *at = start; at < end && at - start < LONGEST_SEARCH;) {
		__builtin_prefetch(at + 64);
		uint64_t header = __atomic_load_n(at, __ATOMIC_RELAXED);
		uint64_t time = packet_time(&batch->clock, header);
		size_t size = header & PACKET_VALUES ? values_size(at, end) : 0;
		began = depth ? began : time;
		depth += 2 * (header & PACKET_CALL) - 1;
		if (packet_kind(header) >= PACKET_FULL || (header & PACKET_VALUES && !size) ||
		    depth == SIZE_MAX || time > batch->until ||
		    !gate_would_drop(gate, time - began))
			break;
		at += packet_words(packet_kind(header), size);
		start = depth ? start : at;
	}
	return (size_t)(start - batch->words);
}

static uint32_t kind_after(uint64_t header)
{
	return stretch_kind(packet_id(header), header & PACKET_CALL);
}

/// The start of a full batch stands for all of it.
static void tally_transcript(struct writer_thread *thread, const struct transcript *transcript)
{
	enum { FULL_WEIGHT = 8 };
	size_t weight = transcript->count == LONGEST_BATCH ? FULL_WEIGHT : 1;
	uint32_t kind = thread->stretch.kind;
	for (size_t i = 0; i < transcript->count / weight; i++) {
		costs_tally(&thread->writer->costs, kind, transcript->lengths[i], weight);
		kind = kind_after(transcript->headers[i]);
	}
	if (!transcript->count)
		return;
	thread->stretch.kind = kind_after(transcript->headers[transcript->count - 1]);
	thread->stretch.began = transcript->time - thread->given_stopped;
}

void writer_skip(struct writer_thread *thread, size_t events)
{
	thread->stretch.skipped += events;
}

size_t writer_add_packets(struct writer_thread *thread, struct packet_batch *batch,
			  struct moment *now, uint32_t *depth)
{
	if (thread->writer->has_verdicts)
		return 0;
	if (thread->gate.min_duration && !thread->has_terms) {
		size_t words = skip_short_calls(&thread->gate, batch);
		writer_skip(thread, words);
		return words;
	}
	size_t before = thread->stack.count;
	// Times count from the last event given, so that one must have been encoded.
	if (!batch->count || !thread->header.count || thread->stretch.samples ||
	    thread->stretch.faults || thread->writer->costs.options.applies_at_once ||
	    !gate_is_idle(&thread->gate) || thread->has_terms || thread->watch.calls.count ||
	    thread->writer->finish_time != UINT64_MAX || thread->encoded.time != thread->now.time ||
	    thread->given_stopped != now->stopped ||
	    packet_time(&batch->clock, *batch->words) < now->time || chunk_is_full(thread))
		return 0;
	struct transcript transcript;
	transcript.time = thread->now.time;
	transcript.depth = before;
	transcribe(batch, MIN(LONGEST_BATCH, TRACE_MAX_DEPTH - before),
		   MIN(thread->writer->function_count, PACKET_ID_LIMIT - 1 - OP_CALL), &transcript);
	append_transcript(thread->blocks, &transcript);
	tally_transcript(thread, &transcript);
	if (batch->valued_count)
		append_values(&thread->blocks[BLOCK_EXTRAS], batch, transcript.words);

	// Only the calls that are still open need frames.
	VEC_RESERVE(&thread->stack, transcript.depth);
	size_t level = transcript.depth, missing = level;
	for (const uint64_t *header = transcript.headers + transcript.count;
	     missing > transcript.lowest;) {
		level += 1 - 2 * (size_t)(*--header & PACKET_CALL);
		if (level < missing)
			thread->stack.items[--missing] =
				(struct writer_frame){ { packet_time(&batch->clock, *header),
							 thread->now.stopped },
						       packet_id(*header),
						       OPEN_CALL };
	}
	thread->stack.count = transcript.depth;
	thread->header.count += transcript.count;
	thread->header.calls += (transcript.count + transcript.depth - before) / 2;
	thread->encoded.time = thread->now.time = transcript.time;
	now->time = MAX(now->time, transcript.time);
	*depth += (uint32_t)(transcript.depth - before);
	return transcript.words;
}

void writer_thread_flush(struct writer_thread *thread)
{
	if (thread->header.count)
		flush(thread);
}

void writer_thread_count(struct writer_thread *thread, struct writer_totals *totals)
{
	totals->calls += thread->header.calls;
	totals->lost += thread->header.lost + thread->excess_events;
}

void writer_stop_at(struct writer *writer, uint64_t time)
{
	writer->finish_time = MIN(writer->finish_time, time);
}

void writer_set_terms(struct writer_thread *thread, const struct call_terms *terms)
{
	thread->terms = *terms;
	thread->has_terms = true;
}

uint32_t writer_innermost(const struct writer_thread *thread)
{
	if (thread->verdicts.open.count)
		return verdicts_innermost(&thread->verdicts);
	if (gate_depth(&thread->gate))
		return (uint32_t)gate_innermost(&thread->gate)->number;
	return thread->stack.count ? VEC_LAST(&thread->stack).function : 0;
}

uint64_t writer_last_time(const struct writer_thread *thread)
{
	return thread->now.time;
}

uint64_t writer_time_lost(const struct writer_thread *thread, struct moment now)
{
	return thread->now.stopped + now.stopped - MIN(now.stopped, thread->given_stopped) +
	       costs_left_to_reader(&thread->writer->costs, &thread->stretch,
				    thread->header.sequence + thread->header.count);
}

/// Clocks read on different processors can disagree a little. Durations must never be negative.
static void advance(struct writer_thread *thread, struct moment moment)
{
	uint64_t elapsed = moment.time > thread->now.time ? moment.time - thread->now.time : 0;
	uint64_t stop =
		moment.stopped > thread->given_stopped ? moment.stopped - thread->given_stopped : 0;
	thread->given_stopped += stop;
	thread->stop_in_stretch += stop;
	thread->now.time += elapsed;
	thread->now.stopped += MIN(stop, elapsed);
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

static void put(struct writer_thread *thread, struct trace_event event, struct values values,
		const struct call_terms *terms)
{
	if (!apply_depth_limit(thread, &event))
		return;
	event.moment = thread->now;
	if (values.size > TRACE_MAX_VALUES || event.kind == EVENT_NOTE)
		values.size = 0;
	if ((terms || thread->watch.calls.count) &&
	    finish_watch_feed(&thread->watch, &event, terms,
			      depth_of(thread) + (event.kind == EVENT_ENTER),
			      thread->gate.raw_time))
		writer_stop_at(thread->writer, event.moment.time);
	if (!thread->writer->has_verdicts) {
		pass_gate(thread, &event, values, terms);
		return;
	}
	if (verdicts_feed(&thread->verdicts, &event, values, terms))
		writer_stop_at(thread->writer, event.moment.time);
	for (struct judged_event judged; verdicts_next(&thread->verdicts, &judged);)
		pass_gate(thread, &judged.event, judged.values,
			  judged.has_terms ? &judged.terms : NULL);
}

/// The id under which the function's costs are kept.
static uint32_t known(const struct writer_thread *thread, uint64_t function)
{
	const struct map *bases = &thread->writer->bases;
	if (UNLIKELY(bases->count) && map_get(bases, function))
		return (uint32_t)map_get(bases, function);
	return function <= thread->writer->function_count ? (uint32_t)function : 0;
}

static uint32_t known_innermost(const struct writer_thread *thread)
{
	return known(thread, writer_innermost(thread));
}

static void put_sampled(struct writer_thread *thread, uint32_t function, uint64_t length,
			struct values calls)
{
	const struct trace_event entry = { .kind = EVENT_ENTER,
					   .how = OPEN_SAMPLED,
					   .number = function };
	put(thread, entry, calls, NULL);
	thread->now.time += length;
	put(thread, (struct trace_event){ .kind = EVENT_LEAVE }, (struct values){ 0 }, NULL);
}

/// Moves the thread on to `moment`. Of the time up to there, the tracer's part counts as stopped,
/// and frames are made for the part that samples have shown to be other functions'.
static void pass_time(struct writer_thread *thread, struct moment moment, bool ends_stretch)
{
	struct costs *costs = &thread->writer->costs;
	struct stretch *stretch = &thread->stretch;
	uint64_t left = -moment_clock(thread->now, false);
	advance(thread, moment);
	left += moment_clock(thread->now, false);
	uint64_t ours = stretch->owed;
	if (ends_stretch) {
		ours = costs_end_stretch(costs, stretch, thread->now.time - thread->given_stopped,
					 thread->stop_in_stretch);
		thread->stop_in_stretch = 0;
	} else {
		stretch->owed -= MIN(ours, left);
	}
	thread->now.stopped += MIN(ours, left);
	left -= MIN(ours, left);
	thread->now.time -= left;
	for (struct sampled_time part;
	     costs_take_sampled(costs, known_innermost(thread), left, &part); left -= part.length)
		put_sampled(thread, part.function, part.length, (struct values){ 0 });
	thread->now.time += left;
}

void writer_sample(struct writer_thread *thread, struct sample sample, struct moment moment)
{
	struct costs *costs = &thread->writer->costs;
	if (moment.time > thread->writer->finish_time)
		return;
	costs_sample(costs, &thread->stretch, moment_clock(moment, false), known_innermost(thread),
		     sample);
	if (sample.function)
		pass_time(thread, moment, false);
}

void writer_sampled_place(struct writer_thread *thread, uint32_t module, uint64_t address,
			  struct moment moment)
{
	// It has the time of the event before, so that it parts no stretch in two. But a reader
	// that follows the trace must hear of a long one.
	enum { LONG_STRETCH = 100 * NS_PER_MS };
	if (moment.time > thread->now.time + LONG_STRETCH &&
	    moment.time <= thread->writer->finish_time)
		pass_time(thread, moment, false);
	const struct trace_event note = { .kind = EVENT_NOTE,
					  .how = NOTE_SAMPLE,
					  .number = module && module < 1 << SAMPLE_MODULE_BITS
							    ? address << SAMPLE_MODULE_BITS | module
							    : 0 };
	if (depth_of(thread) && thread->now.time <= thread->writer->finish_time)
		put(thread, note, (struct values){ 0 }, NULL);
}

void writer_page_fault(struct writer_thread *thread)
{
	thread->stretch.faults++;
}

void writer_count(struct writer_thread *thread, uint32_t function, uint32_t calls)
{
	if (thread->now.time <= thread->writer->finish_time)
		put_sampled(thread, function, 0,
			    (struct values){ (const uint8_t *)&calls, sizeof(calls) });
}

static void add(struct writer_thread *thread, struct trace_event event, struct moment moment,
		const struct values *values)
{
	const struct call_terms *terms = thread->has_terms ? &thread->terms : NULL;
	thread->has_terms = false;
	if (moment.time > thread->writer->finish_time)
		return;
	pass_time(thread, moment, true);
	if (event.kind != EVENT_NOTE) {
		bool enters = event.kind == EVENT_ENTER;
		thread->stretch.kind = stretch_kind(
			enters ? known(thread, event.number) : known_innermost(thread), enters);
	}
	put(thread, event, values ? *values : (struct values){ 0 }, terms);
}

static void add_event(struct writer_thread *thread, enum event_kind kind, unsigned how,
		      uint64_t number, struct moment moment, const struct values *values)
{
	struct trace_event event = { .kind = (uint8_t)kind, .how = (uint8_t)how, .number = number };
	add(thread, event, moment, values);
}

void writer_enter(struct writer_thread *thread, uint32_t function, enum opening opening,
		  struct moment moment, const struct values *values)
{
	add_event(thread, EVENT_ENTER, opening, function, moment, values);
}

void writer_leave(struct writer_thread *thread, enum closing closing, struct moment moment,
		  const struct values *values)
{
	add_event(thread, EVENT_LEAVE, closing, 0, moment, values);
}

void writer_enter_event(struct writer_thread *thread, uint32_t function, struct moment moment,
			const struct values *values)
{
	struct trace_event event = { .kind = EVENT_ENTER, .number = function, .uncounted = true };
	add(thread, event, moment, values);
}

void writer_signal(struct writer_thread *thread, int number, uint32_t fault, struct moment moment)
{
	add_event(thread, EVENT_NOTE, NOTE_SIGNAL,
		  (uint64_t)fault << SIGNAL_BITS | (uint32_t)number, moment, NULL);
}

void writer_lost(struct writer_thread *thread, uint64_t count, struct moment moment)
{
	if (count)
		add_event(thread, EVENT_NOTE, NOTE_LOST, count, moment, NULL);
}

void writer_thread_end(struct writer_thread *thread, struct moment moment)
{
	struct writer *writer = thread->writer;
	if (moment.time > writer->finish_time)
		moment = (struct moment){ writer->finish_time, thread->given_stopped };
	pass_time(thread, moment, true);
	thread->watch.calls.count = 0;
	const struct trace_event leave = { .kind = EVENT_LEAVE, .how = CLOSE_UNFINISHED };
	while (depth_of(thread))
		put(thread, leave, (struct values){ 0 }, NULL);
	writer_thread_flush(thread);
	ENCODE_ULEBS(&writer->record, thread->id, thread->now.time, thread->header.sequence);
	end_record(thread, RECORD_THREAD_END);
	if (writer->last && thread->header.sequence) {
		packer_finish(writer->packer);
		backlog_add(&writer->backlog,
			    (struct chunk){ .type = CHUNK_RECORDS, .thread = thread->id },
			    &thread->header, &thread->records);
		writer_check_batch(writer);
	}

	struct writer_thread *moved = writer->threads.items[--writer->threads.count];
	writer->threads.items[thread->place] = moved;
	moved->place = thread->place;
	for (size_t i = 0; i < BLOCK_COUNT; i++)
		buffer_deinit(&thread->blocks[i]);
	VEC_FREE(&thread->stack);
	VEC_FREE(&thread->watch.calls);
	buffer_deinit(&thread->records);
	gate_deinit(&thread->gate);
	verdicts_deinit(&thread->verdicts);
	free(thread);
}

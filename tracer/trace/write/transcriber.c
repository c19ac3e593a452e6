/// The quick path from a ring to a chunk, for plain calls and returns. It writes the bytes that the
/// encoder would, a batch at a time.
#include "trace/write/writer_thread.h"

#include <string.h>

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
	    packet_time(&batch->clock, *batch->words) < now->time || encoder_is_full(thread))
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

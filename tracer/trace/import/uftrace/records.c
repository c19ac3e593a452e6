#include "trace/import/uftrace/records.h"

#include "base/debug.h"
#include "trace/import/uftrace/payload.h"
#include "trace/import/uftrace/record_file.h"
#include "trace/values.h"

#include <inttypes.h>

/// A record that is this much later than the one before is held against the one after.
#define LONG_STEP (UINT64_C(1) << 20)

/// How far a sound record may be older than the one before, as when a signal's handler cuts in.
#define MOST_DISORDER NS_PER_S

/// A call whose exit is recorded and whose entry is not, as when tracing was switched on inside it.
struct running_call {
	uint64_t offset; ///< Of the first record inside it.
	uint64_t word;	 ///< Of its exit.
};

struct task_reader {
	struct timeline timeline;
	struct record_file file;
	struct buffer values;
	bool is_cut;
	bool has_losses; ///< uftrace itself says that it has dropped records.
	bool has_looked_ahead;
	VEC(struct running_call) running;     ///< Those still to be opened, the next one last.
	uint64_t first_stray;		      ///< The offset at which the timeline had its first.
	uint64_t unread_values, first_unread; ///< How many, and the offset of the first.
	uint64_t skipped, first_skipped;      ///< The same for damaged bytes.
};

static bool is_sound(const struct conversion *conversion, struct their_record record,
		     uint64_t after)
{
	enum their_type type = their_type(record.word);
	if ((record.word & THEIR_MAGIC_MASK) != THEIR_MAGIC ||
	    (type == THEIR_EVENT && !recorded_event_is_likely(their_address(record.word))))
		return false;
	if (type == THEIR_LOSS &&
	    (record.word & THEIR_MORE || their_address(record.word) > UINT32_MAX))
		return false;
	if (type == THEIR_LOSS && !record.time)
		return true;
	return range_has(conversion->times, record.time) && record.time + MOST_DISORDER >= after;
}

/// A garbled time that is too late would hold up all those after it.
static bool is_ahead_of_next(const struct task_reader *reader, struct their_record record)
{
	uint64_t last = reader->timeline.where.time;
	struct cursor in = reader->file.in;
	if (record.time < last + LONG_STEP || record.word & THEIR_MORE ||
	    cursor_left(&in) < 2 * (size_t)THEIR_RECORD_SIZE)
		return false;
	struct their_record next = their_record_at(in.at + THEIR_RECORD_SIZE);
	return is_sound(reader->timeline.conversion, next, last) && next.time >= last &&
	       next.time + LONG_STEP < record.time;
}

/// Other bytes may look like a record by chance. Where the recording's end is not known, so that
/// nearly any time will do, a search asks for a known address too.
static bool is_good_start(struct task_reader *reader, struct their_record record)
{
	struct timeline *timeline = &reader->timeline;
	struct conversion *conversion = timeline->conversion;
	if (!is_sound(conversion, record, timeline->where.time) ||
	    their_type(record.word) == THEIR_LOSS)
		return false;
	return conversion->times.end < INT64_MAX || their_type(record.word) == THEIR_EVENT ||
	       recorded_address_is_known(&conversion->functions, timeline->where,
					 their_address(record.word));
}

/// Whether `in` ends, or goes on with a record.
static bool is_boundary(struct task_reader *reader, struct cursor in)
{
	if (in.failed || cursor_left(&in) < THEIR_RECORD_SIZE)
		return !in.failed && reader->file.is_all_read;
	struct their_record next = their_record_at(in.at);
	return their_type(next.word) != THEIR_LOSS ? is_good_start(reader, next)
						   : is_sound(reader->timeline.conversion, next, 0);
}

/// Returns how many bytes lie before the next record, or before the end.
static uint64_t find_next_record(struct task_reader *reader)
{
	struct record_file *file = &reader->file;
	uint64_t start = record_file_offset(file);
	for (size_t held; (held = record_file_fill(file));) {
		if (held >= THEIR_RECORD_SIZE &&
		    is_good_start(reader, their_record_at(file->in.at)))
			break;
		// Bytes may have been lost or added too, so a record can start anywhere.
		file->in.at++;
	}
	return record_file_offset(file) - start;
}

static void skip_damage(struct task_reader *reader)
{
	if (!reader->skipped)
		reader->first_skipped = record_file_offset(&reader->file);
	reader->file.in.at++;
	uint64_t size = 1 + find_next_record(reader);
	reader->skipped += size;
	reader->is_cut = !cursor_left(&reader->file.in);
	timeline_lose(&reader->timeline, align_up(size, THEIR_RECORD_SIZE) / THEIR_RECORD_SIZE);
}

/// Accepts the values that end at `rest`, if a record follows them. Otherwise they are not what we
/// took them for, and are passed over.
static bool end_values(struct task_reader *reader, struct cursor rest)
{
	struct cursor *in = &reader->file.in;
	size_t size = (size_t)(rest.at - in->at);
	cursor_bytes(&rest, align_up(size, THEIR_ALIGNMENT) - size);
	if (is_boundary(reader, rest)) {
		*in = rest;
		return true;
	}
	if (!reader->unread_values++)
		reader->first_unread = record_file_offset(&reader->file);
	find_next_record(reader);
	reader->is_cut = !cursor_left(in);
	reader->timeline.doubtful = reader->timeline.stack.count;
	return false;
}

static void name_pointer(void *context, uint64_t address)
{
	struct timeline *timeline = context;
	recorded_functions_name_pointer(&timeline->conversion->functions, timeline->where, address);
}

static struct values read_values(struct task_reader *reader, uint64_t word, enum value_side side)
{
	static const uint8_t all_missing = UINT8_MAX;
	struct timeline *timeline = &reader->timeline;
	if (!(word & THEIR_MORE))
		return (struct values){ 0 };
	struct recorded_function *function = timeline_function(timeline, their_address(word));
	recorded_function_prepare_values(&timeline->conversion->functions, function);
	struct cursor rest = reader->file.in;
	payload_convert(function->signature, side, &function->specs[side], &rest, &reader->values);
	rest.failed |= !function->specs[side].count;
	if (!end_values(reader, rest))
		return (struct values){ &all_missing, sizeof(all_missing) };
	struct values values = { reader->values.bytes, reader->values.size };
	values_each_pointer(function->signature, side, values, name_pointer, timeline);
	return values;
}

/// An event's data start with their size.
static void take_event(struct task_reader *reader, uint64_t word)
{
	struct timeline *timeline = &reader->timeline;
	struct cursor rest = reader->file.in;
	struct values data = { .size = word & THEIR_MORE ? (size_t)cursor_unsigned(&rest, 2) : 0 };
	data.bytes = cursor_bytes(&rest, data.size);
	if (word & THEIR_MORE && !end_values(reader, rest))
		data = (struct values){ 0 };
	uint64_t pointer;
	uint32_t function =
		recorded_event_convert(&timeline->conversion->events, their_address(word), data,
				       &reader->values, &pointer);
	if (pointer)
		name_pointer(timeline, pointer);
	timeline_event(timeline, function,
		       (struct values){ reader->values.bytes, reader->values.size });
}

static int compare_running(const void *a, const void *b)
{
	const struct running_call *one = a, *other = b;
	return one->offset != other->offset
		       ? COMPARE(other->offset, one->offset)
		       : COMPARE(their_depth(other->word), their_depth(one->word));
}

/// When the first exec after `time` happens, or UINT64_MAX.
static uint64_t next_exec(const struct recorded_task *task, uint64_t time)
{
	VEC_EACH(session, &task->sessions) {
		if ((*session)->since > time)
			return (*session)->since;
	}
	return UINT64_MAX;
}

/// Only its exit names a running call, so this reads the file once more, from `start` to its end.
/// Values are passed over as damage would be.
static void find_running_calls(struct task_reader *reader, uint64_t start)
{
	const uint64_t has_entry = UINT64_MAX;
	const struct timeline *timeline = &reader->timeline;
	SCOPED(vec) VEC(uint64_t) starts = { 0 }; // Of the open calls, by depth.
	struct folder folder = *reader->file.folder;
	folder.damage = (struct warner){ 0 };
	struct record_file file = record_file_open(&folder, timeline->task->tid);
	record_file_seek(&file, start);
	uint64_t time = timeline->where.time, exec = next_exec(timeline->task, time);
	while (record_file_fill(&file) >= THEIR_RECORD_SIZE) {
		struct their_record record = their_record_at(file.in.at);
		uint64_t offset = record_file_offset(&file);
		bool is_record = is_sound(timeline->conversion, record, time);
		file.in.at += is_record ? THEIR_RECORD_SIZE : 1;
		if (!is_record || their_type(record.word) > THEIR_EXIT)
			continue;
		if (record.time >= exec) {
			starts.count = 0;
			exec = next_exec(timeline->task, record.time);
		}
		unsigned depth = their_depth(record.word);
		while (starts.count <= depth)
			VEC_PUSH(&starts, offset);
		starts.count = depth;
		if (their_type(record.word) == THEIR_ENTRY)
			VEC_PUSH(&starts, has_entry);
		else if (starts.items[depth] < offset)
			VEC_PUSH(&reader->running,
				 (struct running_call){ starts.items[depth], record.word });
	}
	record_file_close(&file);
	VEC_SORT(&reader->running, compare_running);
}

/// Opens the calls that the record at `offset` is the first to lie in.
static void open_running_calls(struct task_reader *reader, uint64_t offset, uint64_t word)
{
	if (their_type(word) > THEIR_EXIT || !timeline_lacks_frames(&reader->timeline, word))
		return;
	if (!reader->has_looked_ahead)
		find_running_calls(reader, offset);
	reader->has_looked_ahead = true;
	for (; reader->running.count && VEC_LAST(&reader->running).offset <= offset;
	     reader->running.count--) {
		if (VEC_LAST(&reader->running).offset == offset)
			timeline_open_running(&reader->timeline, VEC_LAST(&reader->running).word);
	}
}

static void take_record(struct task_reader *reader)
{
	struct timeline *timeline = &reader->timeline;
	struct cursor *in = &reader->file.in;
	struct their_record record = record_file_peek(&reader->file);
	if (!is_sound(timeline->conversion, record, timeline->where.time) ||
	    is_ahead_of_next(reader, record)) {
		skip_damage(reader);
		return;
	}
	uint64_t offset = record_file_offset(&reader->file);
	reader->first_stray = timeline->strays ? reader->first_stray : offset;
	in->at += THEIR_RECORD_SIZE;
	timeline_advance(timeline, record.time);
	open_running_calls(reader, offset, record.word);
	switch (their_type(record.word)) {
	case THEIR_ENTRY:
		timeline_enter(timeline, record.word,
			       read_values(reader, record.word, VALUES_ARGUMENTS));
		break;
	case THEIR_EXIT:
		timeline_leave(timeline, record.word,
			       read_values(reader, record.word, VALUES_RESULT));
		break;
	case THEIR_LOSS:
		reader->has_losses = true;
		timeline_lose(timeline, MAX(their_address(record.word), 1));
		break;
	case THEIR_EVENT:
		take_event(reader, record.word);
	}
}

/// Turns plain calls and returns into packets, up to the first record that needs a closer look.
static size_t transcribe(struct timeline *timeline, struct cursor *in, uint64_t *packets)
{
	const uint64_t low_bits = (1 << THEIR_ADDRESS_SHIFT) - 1;
	const uint64_t depths = THEIR_DEPTH_MASK << THEIR_DEPTH_SHIFT;
	size_t most = MIN(cursor_left(in) / THEIR_RECORD_SIZE, LONGEST_BATCH), count = 0;
	VEC_RESERVE(&timeline->stack, timeline->stack.count + most);
	struct recorded_frame *top = &VEC_LAST(&timeline->stack);
	const struct recorded_frame *floor = &timeline->stack.items[MAX(timeline->doubtful, 1) - 1];
	const struct map functions = timeline->by_address;
	const uint8_t *at = in->at;
	uint64_t last = timeline->where.time;
	uint64_t until = MIN(timeline->next_change, timeline->conversion->times.end);
	for (; count < most; at += THEIR_RECORD_SIZE) {
		struct their_record record = their_record_at(at);
		if (UNLIKELY(record.time - last >= LONG_STEP || record.time >= until))
			break;
		uint64_t packet = record.time << PACKET_CLOCK_SHIFT;
		if (record.word == top->word + THEIR_EXIT && top > floor &&
		    top->function->quick_id) {
			packet |= packet_header(PACKET_RETURN, top->function->quick_id);
			top--;
		} else {
			uint64_t entry =
				((top->word + (1 << THEIR_DEPTH_SHIFT)) & depths) | THEIR_MAGIC;
			const struct recorded_function *function =
				map_get_pointer(&functions, their_address(record.word));
			if (UNLIKELY((record.word & low_bits) != entry || !function ||
				     !function->quick_id))
				break;
			*++top = (struct recorded_frame){ record.word, function };
			packet |= packet_header(PACKET_CALL, function->quick_id);
		}
		packets[count++] = packet;
		last = record.time;
	}
	in->at = at;
	timeline->stack.count = (size_t)(top - timeline->stack.items) + 1;
	timeline->where.time = last;
	return count;
}

/// A quick path for take_record(). Returns whether it has taken any.
static bool take_plain_records(struct task_reader *reader)
{
	struct timeline *timeline = &reader->timeline;
	uint64_t packets[LONGEST_BATCH];
	struct valued_packet none;
	struct moment now = { .time = timeline->where.time };
	struct packet_batch batch = { .words = packets,
				      .clock = { now.time, now.time, 1 << PACKET_CLOCK_SHIFT },
				      .until = UINT64_MAX,
				      .valued = &none };
	batch.count = transcribe(timeline, &reader->file.in, packets);
	for (uint32_t depth = 0; batch.count;) {
		size_t taken = writer_add_packets(timeline->out, &batch, &now, &depth);
		if (!taken) {
			uint64_t packet = batch.words[taken++];
			now.time = packet_time(&batch.clock, packet);
			if (packet & PACKET_CALL)
				writer_enter(timeline->out, packet_id(packet), OPEN_CALL, now,
					     NULL);
			else
				writer_leave(timeline->out, CLOSE_RETURN, now, NULL);
		}
		batch.words += taken;
		batch.count -= taken;
	}
	return batch.words > packets;
}

static void name_damage(const struct task_reader *reader)
{
	const struct record_file *file = &reader->file;
	const struct warner *damage = &file->folder->damage;
	if (reader->is_cut && reader->skipped < THEIR_RECORD_SIZE && reader->skipped)
		warner_say(damage, "%s breaks off inside its last record", file->name);
	else if (reader->skipped)
		warner_say(damage,
			   "%" PRIu64 " bytes of %s, from byte %" PRIu64
			   " on, are damaged and are left out",
			   reader->skipped, file->name, reader->first_skipped);
	else if (!file->end && file->fd >= 0)
		warner_say(damage, "%s is empty", file->name);
	else if (reader->timeline.strays && !reader->has_losses && !reader->unread_values &&
		 reader->timeline.conversion->functions.header->is_unfiltered)
		warner_say(damage,
			   "%s has returns that fit no call, from byte %" PRIu64
			   " on, so records are lost or garbled",
			   file->name, reader->first_stray);
	if (reader->unread_values)
		warner_say(damage,
			   "the values of %" PRIu64 " record%s in %s, from byte %" PRIu64
			   " on, cannot be read and are left out",
			   reader->unread_values, reader->unread_values == 1 ? "" : "s", file->name,
			   reader->first_unread);
}

uint64_t recorded_task_convert(struct conversion *conversion, struct recorded_task *task)
{
	struct task_reader reader = { .file = record_file_open(conversion->events.folder,
							       task->tid) };
	struct their_record first = record_file_peek(&reader.file);
	if (!is_sound(conversion, first, 0) || !first.time)
		first = (struct their_record){ 0 };
	uint64_t start = range_has(conversion->times, task->start) ? task->start : 0;
	if (first.time && (!start || first.time < start))
		start = first.time;
	timeline_begin(&reader.timeline, conversion, task, MAX(start, conversion->times.start),
		       first.word);
	while (record_file_fill(&reader.file)) {
		if (debug_settings.is_plain || !take_plain_records(&reader))
			take_record(&reader);
	}
	name_damage(&reader);
	record_file_close(&reader.file);
	buffer_deinit(&reader.values);
	VEC_FREE(&reader.running);
	return timeline_end(&reader.timeline, reader.is_cut);
}

/// Finds a trace's chunks: through its index where that is whole, else by scanning.
#include "trace/read/reader.h"

#include "trace/read/catalog.h"
#include "trace/read/labels.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_DAMAGE_WARNINGS 10
#define RESYNC_WINDOW (64u << 10)

/// A follower that has fallen behind catches up in steps, so that its tables stay small.
#define CHUNKS_PER_REFRESH 4096

typedef VEC(struct chunk) chunk_list;

static void add_damage(struct reader *reader, uint64_t offset, const char *message)
{
	if (map_get(&reader->damage_by_offset, offset))
		return;
	map_put(&reader->damage_by_offset, offset, 1);
	VEC_PUSH(&reader->damage, (struct trace_damage){ offset, text_copy(message) });

	const struct warner *warner = &reader->options.warner;
	if (reader->damage.count <= MOST_DAMAGE_WARNINGS)
		warner_say(warner, "%s: %s", reader->path, VEC_LAST(&reader->damage).message);
	else if (reader->damage.count == MOST_DAMAGE_WARNINGS + 1)
		warner_say(warner, "%s has more damage; `ptr-trace info` lists it all",
			   reader->path);
}

void reader_note_damage(struct reader *reader, uint64_t offset, const char *format, ...)
{
	SCOPED(heap) char *message = FORMATTED(format);
	pthread_mutex_lock(&reader->damage_lock);
	add_damage(reader, offset, message);
	pthread_mutex_unlock(&reader->damage_lock);
}

static bool read_at(const struct reader *reader, uint64_t offset, uint8_t *bytes, size_t size)
{
	if (offset > reader->size || size > reader->size - offset)
		return false;
	while (size) {
		ssize_t got = pread(reader->fd, bytes, size, (off_t)offset);
		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return false;
		bytes += got;
		offset += (size_t)got;
		size -= (size_t)got;
	}
	return true;
}

static bool read_header(const struct reader *reader, uint64_t offset, struct chunk *chunk)
{
	uint8_t bytes[CHUNK_HEADER_SIZE];
	chunk->offset = offset;
	return read_at(reader, offset, bytes, sizeof(bytes)) &&
	       format_get_chunk_header(bytes, chunk);
}

static bool load_quietly(const struct reader *reader, const struct chunk *chunk,
			 struct buffer *room, struct cursor *payload)
{
	if (chunk->size > MIN(TRACE_MAX_CHUNK, reader->size))
		return false;
	size_t size = CHUNK_HEADER_SIZE + (size_t)chunk->size;
	uint8_t *bytes = buffer_reserve(room, size);
	struct chunk found;
	*payload = cursor_over(bytes + CHUNK_HEADER_SIZE, chunk->size);
	return read_at(reader, chunk->offset, bytes, size) &&
	       format_get_chunk_header(bytes, &found) && found.type == chunk->type &&
	       found.size == chunk->size && format_payload_is_sound(bytes, chunk->size);
}

bool reader_load_into(struct reader *reader, const struct chunk *chunk, struct buffer *room,
		      struct cursor *payload)
{
	if (load_quietly(reader, chunk, room, payload))
		return true;
	const char *contents = chunk->type == CHUNK_EVENTS    ? "events"
			       : chunk->type == CHUNK_RECORDS ? "names"
							      : "bookkeeping";
	reader_note_damage(reader, chunk->offset,
			   "the chunk of %s at byte %" PRIu64 " is damaged and is left out",
			   contents, chunk->offset);
	return false;
}

static void take_records(struct reader *reader, const struct chunk *chunk)
{
	struct cursor payload;
	SCOPED(buffer) struct buffer records = { 0 };
	if (reader_load(reader, chunk, &payload) &&
	    !(format_get_block(&payload, reader->unpacker, &records) &&
	      catalog_add_records(reader, cursor_over(records.bytes, records.size))))
		reader_note_damage(reader, chunk->offset,
				   "the chunk of names at byte %" PRIu64 " is malformed",
				   chunk->offset);
}

static void take_chunk(struct reader *reader, const struct chunk *chunk)
{
	struct cursor payload;
	switch (chunk->type) {
	case CHUNK_RECORDS:
		take_records(reader, chunk);
		break;
	case CHUNK_EVENTS: {
		struct trace_thread *thread =
			catalog_thread(reader, chunk->thread, chunk->first_time);
		VEC_PUSH(&thread->chunks, *chunk);
		thread->end_time = MAX(thread->end_time, chunk->last_time);
		reader->end_time = MAX(reader->end_time, chunk->last_time);
		break;
	}
	case CHUNK_SYNC:
		if (reader_load(reader, chunk, &payload))
			reader->horizon =
				MAX(reader->horizon, MIN(chunk->last_time, UINT64_MAX - 1));
		break;
	case CHUNK_INDEX:
		// A scan has no use for it, except to say why the index was not used.
		reader_load(reader, chunk, &payload);
		break;
	case CHUNK_END:
		reader_load(reader, chunk, &payload);
		reader->complete = true;
		reader->end_time = MAX(reader->end_time, chunk->last_time);
		break;
	default:
		break;
	}
}

/// The offset of the first sound chunk header after `offset`, or 0.
static uint64_t find_next_chunk(struct reader *reader, uint64_t offset)
{
	uint8_t *window = buffer_reserve(&reader->chunk, RESYNC_WINDOW);
	for (offset++; offset + CHUNK_HEADER_SIZE <= reader->size;) {
		size_t size = (size_t)MIN(RESYNC_WINDOW, reader->size - offset);
		if (!read_at(reader, offset, window, size))
			break;
		struct chunk chunk;
		for (size_t i = 0; i + CHUNK_HEADER_SIZE <= size; i++, offset++)
			if (window[i] == (uint8_t)CHUNK_MARKER[0] &&
			    format_get_chunk_header(window + i, &chunk))
				return offset;
	}
	return 0;
}

static bool starts_trace(const struct reader *reader, uint64_t offset)
{
	uint8_t magic[TRACE_MAGIC_SIZE];
	struct chunk first;
	return read_at(reader, offset, magic, sizeof(magic)) &&
	       !memcmp(magic, TRACE_MAGIC, sizeof(magic)) &&
	       read_header(reader, offset + TRACE_HEADER_SIZE, &first);
}

/// A trace that was cut short may have another appended, whose chunks must not pass for its own.
/// Looks for one whose first chunk lies after `from`, and no later than `to`.
static bool find_second_trace(struct reader *reader, uint64_t from, uint64_t to)
{
	uint64_t at = MAX(from, TRACE_HEADER_SIZE);
	while (!reader->second_trace && (at = find_next_chunk(reader, at)) && at <= to) {
		if (starts_trace(reader, at - TRACE_HEADER_SIZE))
			reader->second_trace = at - TRACE_HEADER_SIZE;
	}
	return reader->second_trace;
}

static bool scan_one(struct reader *reader)
{
	struct chunk chunk;
	if (reader->complete || reader->second_trace)
		return false;
	if (!read_header(reader, reader->scanned, &chunk)) {
		uint64_t next = find_next_chunk(reader, reader->scanned);
		if (!next || find_second_trace(reader, reader->last_chunk, next))
			return false;
		reader_note_damage(reader, reader->scanned,
				   "bytes %" PRIu64 " to %" PRIu64 " are damaged and are left out",
				   reader->scanned, next - 1);
		reader->scanned = next;
		return true;
	}
	uint64_t end = chunk.offset + CHUNK_HEADER_SIZE + chunk.size;
	if (end > reader->size)
		return false;
	take_chunk(reader, &chunk);
	reader->last_chunk = chunk.offset;
	reader->scanned = end;
	return true;
}

static bool read_index_piece(struct reader *reader, uint64_t offset, uint64_t *previous,
			     chunk_list *chunks)
{
	struct chunk chunk;
	struct cursor payload;
	SCOPED(buffer) struct buffer raw = { 0 };
	if (!read_header(reader, offset, &chunk) || chunk.type != CHUNK_INDEX ||
	    !load_quietly(reader, &chunk, &reader->chunk, &payload))
		return false;
	*previous = cursor_unsigned(&payload, 8);
	if (*previous >= offset || !format_get_block(&payload, reader->unpacker, &raw))
		return false;
	struct cursor entries = cursor_over(raw.bytes, raw.size);
	while (cursor_left(&entries) && chunks->count <= reader->size / CHUNK_HEADER_SIZE)
		VEC_PUSH(chunks, format_get_index_entry(&entries));
	return !entries.failed && !cursor_left(&entries);
}

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(((const struct chunk *)a)->offset, ((const struct chunk *)b)->offset);
}

static bool chunks_are_apart(const chunk_list *chunks, uint64_t limit)
{
	uint64_t end = TRACE_HEADER_SIZE;
	VEC_EACH(chunk, chunks) {
		if (chunk->offset < end || chunk->offset > limit)
			return false;
		end = chunk->offset + CHUNK_HEADER_SIZE + chunk->size;
	}
	return end <= limit;
}

static void take_indexed_chunks(struct reader *reader)
{
	struct chunk end;
	struct cursor payload;
	if (reader->size < TRACE_HEADER_SIZE + CHUNK_END_SIZE ||
	    !read_header(reader, reader->size - CHUNK_END_SIZE, &end) || end.type != CHUNK_END ||
	    !load_quietly(reader, &end, &reader->chunk, &payload))
		return;
	SCOPED(vec) chunk_list chunks = { 0 };
	uint64_t offset = cursor_unsigned(&payload, 8);
	// The last piece lies just before the end, unless that is the end of an appended trace.
	struct chunk last;
	bool sound = offset && read_header(reader, offset, &last) &&
		     offset + CHUNK_HEADER_SIZE + last.size == end.offset;
	while (sound && offset)
		sound = read_index_piece(reader, offset, &offset, &chunks);
	VEC_SORT(&chunks, compare_offsets);
	if (sound && chunks_are_apart(&chunks, end.offset)) {
		VEC_EACH(chunk, &chunks)
			take_chunk(reader, chunk);
		take_chunk(reader, &end);
		reader->scanned = reader->size;
	}
}

static void update_size(struct reader *reader)
{
	struct stat status;
	if (!fstat(reader->fd, &status))
		reader->size = (uint64_t)status.st_size;
}

void reader_stop_following(struct reader *reader)
{
	if (!reader->options.follow)
		return;
	reader->options.follow = false;
	update_size(reader);
	while (scan_one(reader))
		continue;
	if (!reader->complete && !find_second_trace(reader, reader->last_chunk, reader->size)) {
		reader_note_damage(reader, reader->scanned,
				   "the trace breaks off at byte %" PRIu64
				   ": it was cut short, or is still being recorded",
				   reader->scanned);
		// Threads that were alive are known to have lived up to the last promise.
		reader->end_time = MAX(reader->end_time, reader->horizon);
		VEC_EACH(thread, &reader->threads)
			if (!(*thread)->ended)
				(*thread)->end_time = MAX((*thread)->end_time, reader->horizon);
	}
	if (!reader->start_time && reader->threads.count)
		reader->start_time = reader->threads.items[0]->start_time;
	reader->horizon = UINT64_MAX;
}

struct error *reader_check_end(struct reader *reader)
{
	update_size(reader);
	bool has_more = reader->complete && reader->scanned < reader->size;
	if (has_more)
		find_second_trace(reader, reader->scanned, reader->size);
	uint64_t second = reader->second_trace;
	if (second)
		return error_new("%s holds one trace after another, and a view reads only one; "
				 "part them with `head -c %" PRIu64 "` and `tail -c +%" PRIu64 "`",
				 reader->path, second, second + 1);
	if (has_more)
		reader_note_damage(reader, reader->scanned,
				   "what follows the trace's end at byte %" PRIu64 " is ignored",
				   reader->scanned);
	return NULL;
}

bool reader_refresh(struct reader *reader)
{
	size_t count = 0;
	update_size(reader);
	while (count < CHUNKS_PER_REFRESH && scan_one(reader))
		count++;
	if (reader->complete || reader->second_trace)
		reader_stop_following(reader);
	return count > 0;
}

static struct error *refuse_other_file(const char *path, const uint8_t start[TRACE_HEADER_SIZE])
{
	static const struct {
		const char *magic, *program;
	} packers[] = { { "\x1f\x8b", "gzip" },
			{ "\x28\xb5\x2f\xfd", "zstd" },
			{ "\3757zXZ", "xz" },
			{ "BZh", "bzip2" },
			{ "\x04\x22\x4d\x18", "lz4" } };
	for (size_t i = 0; i < COUNT(packers); i++) {
		if (!memcmp(start, packers[i].magic, strlen(packers[i].magic)))
			return error_new(
				"%s is compressed; unpack it with `%s -dc`, into a file or a pipe to `-d -`",
				path, packers[i].program);
	}
	return error_new("%s is not a ptr-trace recording", path);
}

static struct error *check_file_header(struct reader *reader)
{
	uint8_t found[TRACE_HEADER_SIZE] = { 0 }, wanted[TRACE_HEADER_SIZE];
	size_t size = (size_t)MIN(reader->size, sizeof(found));
	if (!size)
		return error_new("%s is empty", reader->path);
	if (!read_at(reader, 0, found, size))
		return error_os(errno, "cannot read %s", reader->path);
	struct cursor in = cursor_over(found + TRACE_MAGIC_SIZE, 4);
	uint32_t version = (uint32_t)cursor_unsigned(&in, 4);
	format_put_file_header(wanted, version);
	if (size == sizeof(found) && !memcmp(found, wanted, size)) {
		if (version && version <= TRACE_VERSION)
			return NULL;
		return error_new("%s has format version %" PRIu32
				 ", which is %s than this ptr-trace reads (%d)",
				 reader->path, version, version > TRACE_VERSION ? "newer" : "older",
				 TRACE_VERSION);
	}
	struct chunk first;
	bool has_magic = !memcmp(found, TRACE_MAGIC, MIN(size, TRACE_MAGIC_SIZE));
	if (has_magic && size < sizeof(found))
		return error_new("%s is cut short inside its header", reader->path);
	bool has_chunk = read_header(reader, TRACE_HEADER_SIZE, &first);
	// A later version may lay out the rest of its header differently, so its checksum is no
	// guide.
	if (has_magic && (!version || version > TRACE_VERSION))
		return error_new(
			"%s has format version %" PRIu32
			" where this ptr-trace reads %d: it is newer, or its header is damaged",
			reader->path, version, TRACE_VERSION);
	if (!has_magic && !has_chunk)
		return refuse_other_file(reader->path, found);
	reader_note_damage(reader, 0, "the file's header is damaged");
	return NULL;
}

struct error *reader_open(int fd, const char *path, const struct reader_options *options,
			  struct reader **out)
{
	struct stat status;
	if (fstat(fd, &status))
		return error_os(errno, "cannot read %s", path);
	if (S_ISDIR(status.st_mode))
		return error_new("%s is a folder, not a trace file", path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a regular file, so it cannot be read as a trace", path);

	SCOPED(reader) struct reader *reader = NEW(struct reader);
	reader->fd = fd;
	reader->path = text_copy(path);
	reader->options = *options;
	reader->size = (uint64_t)status.st_size;
	reader->scanned = TRACE_HEADER_SIZE;
	pthread_mutex_init(&reader->damage_lock, NULL);
	reader->unpacker = ZSTD_createDCtx();
	if (!reader->unpacker)
		return error_os(ENOMEM, "cannot start zstd");
	catalog_init(reader);
	TRY(check_file_header(reader));
	if (options->follow) {
		reader_refresh(reader);
	} else {
		take_indexed_chunks(reader);
		reader->options.follow = true;
		reader_stop_following(reader);
		TRY(reader_check_end(reader));
		labels_assign(reader);
	}
	*out = TAKE(reader);
	return NULL;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	catalog_deinit(reader);
	VEC_EACH(damage, &reader->damage)
		free(damage->message);
	VEC_FREE(&reader->damage);
	map_deinit(&reader->damage_by_offset);
	buffer_deinit(&reader->chunk);
	ZSTD_freeDCtx(reader->unpacker);
	free(reader->path);
	free(reader);
}

struct thread_totals reader_thread_totals(struct reader *reader, const struct trace_thread *thread)
{
	struct thread_totals totals = { 0 };
	uint64_t events = 0, expected = thread->event_count;
	VEC_EACH(chunk, &thread->chunks) {
		struct cursor payload;
		if (!reader_load(reader, chunk, &payload))
			continue;
		struct events_header header = format_get_events_header(&payload);
		totals.calls += header.calls;
		totals.lost += header.lost;
		events += header.count + (chunk->flags & CHUNK_AFTER_GAP ? header.sequence : 0);
		expected = MAX(expected, header.sequence + header.count);
	}
	totals.lost += expected - MIN(events, expected);
	return totals;
}

#include "trace/read/excerpt.h"

#include "base/map.h"
#include "trace/format/format.h"

#include <errno.h>
#include <unistd.h>

void excerpt_deinit(struct excerpt *excerpt)
{
	if (excerpt->records)
		fclose(excerpt->records);
}

/// The header of the chunk at `offset`, if that ends by `end`.
static bool read_header(int fd, uint64_t offset, uint64_t end, struct chunk *out)
{
	uint8_t bytes[CHUNK_HEADER_SIZE];
	bool is_sound = pread(fd, bytes, sizeof(bytes), (off_t)offset) == sizeof(bytes) &&
			format_get_chunk_header(bytes, out);
	out->offset = offset;
	return is_sound && offset + CHUNK_HEADER_SIZE + out->size <= end;
}

static uint64_t end_of(const struct chunk *chunk)
{
	return chunk->offset + CHUNK_HEADER_SIZE + chunk->size;
}

static bool copy_chunk(int fd, const struct chunk *chunk, FILE *out)
{
	size_t size = CHUNK_HEADER_SIZE + chunk->size;
	SCOPED(heap) uint8_t *bytes = mem_alloc(size);
	if (pread(fd, bytes, size, (off_t)chunk->offset) != (ssize_t)size)
		return false;
	format_put_chunk_header(bytes, chunk);
	return fwrite(bytes, size, 1, out) == 1;
}

uint64_t excerpt_advance(struct excerpt *excerpt, uint64_t offset)
{
	excerpt->start = MAX(excerpt->start, TRACE_HEADER_SIZE);
	for (struct chunk chunk; read_header(excerpt->fd, excerpt->start, offset, &chunk);
	     excerpt->start = end_of(&chunk)) {
		if (!excerpt->records)
			excerpt->records = tmpfile();
		if (!excerpt->records || (chunk.type == CHUNK_RECORDS &&
					  !copy_chunk(excerpt->fd, &chunk, excerpt->records)))
			break;
	}
	return excerpt->start;
}

/// A thread's events start with the first chunk that can be decoded alone.
static bool copy_chunks(int fd, struct range part, bool has_gap, FILE *out)
{
	SCOPED(map) struct map threads = { 0 };
	for (struct chunk chunk; read_header(fd, part.start, part.end, &chunk);
	     part.start = end_of(&chunk)) {
		bool is_first = chunk.type == CHUNK_EVENTS && !map_get(&threads, chunk.thread);
		if (chunk.type > CHUNK_EVENTS ||
		    (is_first && has_gap && !(chunk.flags & CHUNK_HAS_STACK)))
			continue;
		if (is_first && has_gap)
			chunk.flags |= CHUNK_AFTER_GAP;
		map_put(&threads, chunk.thread, 1);
		if (!copy_chunk(fd, &chunk, out))
			return false;
	}
	return true;
}

struct error *excerpt_save(struct excerpt *excerpt, uint64_t offset, uint64_t time, int out,
			   const char *path)
{
	uint8_t header[TRACE_HEADER_SIZE], end[CHUNK_END_SIZE] = { 0 };
	format_put_file_header(header, TRACE_VERSION);
	format_put_chunk_header(end,
				&(struct chunk){ 0, time, time, CHUNK_END_SIZE - CHUNK_HEADER_SIZE,
						 .type = CHUNK_END });
	FILE *file = fdopen(dup(out), "w");
	bool is_written =
		file && fwrite(header, sizeof(header), 1, file) == 1 &&
		(!excerpt->records ||
		 (!fflush(excerpt->records) &&
		  copy_chunks(fileno(excerpt->records), (struct range){ 0, UINT64_MAX }, false,
			      file))) &&
		copy_chunks(excerpt->fd,
			    (struct range){ MAX(excerpt->start, TRACE_HEADER_SIZE), offset },
			    excerpt->records, file) &&
		fwrite(end, sizeof(end), 1, file) == 1;
	is_written &= file && !fclose(file);
	return is_written ? NULL : error_os(errno, "cannot write %s", path);
}

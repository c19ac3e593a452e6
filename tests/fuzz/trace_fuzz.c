/// Reads a trace file or an Android method trace, and walks, prints and exports it.
#include "output/dump/dump.h"
#include "printing.h"
#include "trace/import/dmtrace.h"

#include <fcntl.h>

/// Checksums would turn nearly every mutation away at the door. So each chunk gets the right
/// ones, unless the last byte of its header is zero.
static void reseal(uint8_t *bytes, size_t size)
{
	for (size_t at = TRACE_HEADER_SIZE; at + CHUNK_HEADER_SIZE <= size; at++) {
		uint8_t *header = bytes + at;
		if (memcmp(header, CHUNK_MARKER, CHUNK_MARKER_SIZE) != 0 ||
		    !header[CHUNK_HEADER_SIZE - 1])
			continue;

		struct cursor in = cursor_over(header + CHUNK_MARKER_SIZE,
					       CHUNK_HEADER_SIZE - CHUNK_MARKER_SIZE);
		struct chunk chunk;
		chunk.type = (uint16_t)cursor_unsigned(&in, 2);
		chunk.flags = (uint16_t)cursor_unsigned(&in, 2);
		chunk.size = (uint32_t)cursor_unsigned(&in, 4);
		chunk.thread = (uint32_t)cursor_unsigned(&in, 4);
		chunk.first_time = cursor_unsigned(&in, 8);
		chunk.last_time = cursor_unsigned(&in, 8);
		if (chunk.size <= size - at - CHUNK_HEADER_SIZE)
			format_put_chunk_header(header, &chunk);
	}
}

/// Whatever the file says, every frame that a view sees open is closed.
static void check_balance(struct reader *reader, const struct walk_options *options)
{
	SCOPED(walker) struct walker *walker = NULL;
	if (!accepted(walker_new(reader, options, WALK_BY_THREAD, &walker)))
		return;

	uint32_t depth = 0;
	for (const struct step *step; (step = walker_next(walker));) {
		depth -= step->kind == STEP_LEAVE;
		assert(step->depth == depth);
		depth += step->kind == STEP_ENTER;
	}
	assert(depth == 0);
}

static void export(struct reader *reader, const struct dump_format *format)
{
	const struct walk_options all = { 0 };
	SCOPED(walker) struct walker *walker = NULL;
	if (!accepted(walker_new(reader, &all, format->walk_mode, &walker)))
		return;

	SCOPED(fd) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	SCOPED(sink) struct sink sink = { .fd = nowhere };
	accepted(format->run(&(struct dump_job){ .reader = reader,
						 .walk = &all,
						 .walker = walker,
						 .options.sample_time = 1000,
						 .sink = &sink }));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(heap) uint8_t *bytes = mem_copy(data, size);
	reseal(bytes, size);

	SCOPED(fd) int fd = file_holding(bytes, size);
	SCOPED(fd) int imported = dmtrace_is_one(fd) ? file_holding(bytes, 0) : -1;
	if (imported >= 0 &&
	    !accepted(dmtrace_import(fd, "input", imported, &(struct warner){ 0 })))
		return 0;
	SCOPED(reader) struct reader *reader = NULL;
	if (!accepted(reader_open(imported < 0 ? fd : imported, "input",
				  &(struct reader_options){ 0 }, &reader)))
		return 0;
	check_balance(reader, &(struct walk_options){ 0 });
	check_balance(reader, &(struct walk_options){ .filter.depth = 3, .min_duration = 500 });
	print_trace(reader);
	export(reader, &dump_formats[size % DUMP_FORMAT_COUNT]);
	return 0;
}

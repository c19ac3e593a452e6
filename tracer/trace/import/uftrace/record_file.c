#include "trace/import/uftrace/record_file.h"

#include <errno.h>
#include <unistd.h>

/// Small enough to stay in a processor's cache between the kernel's copy and our reading.
#define WINDOW_SIZE (256u << 10)
#define LEAST_HELD (16u << 10)

struct record_file record_file_open(const struct folder *folder, int tid)
{
	struct record_file file = { .folder = folder, .window = mem_alloc(WINDOW_SIZE) };
	file.name = text_format("%d.dat", tid);
	file.fd = folder_has(folder, file.name) ? folder_open_file(folder, file.name) : -1;
	file.is_all_read = file.fd < 0;
	file.in = cursor_over(file.window, 0);
	return file;
}

void record_file_close(struct record_file *file)
{
	fd_cleanup(&file->fd);
	free(file->name);
	free(file->window);
}

void record_file_seek(struct record_file *file, uint64_t offset)
{
	file->is_all_read |= lseek(file->fd, (off_t)offset, SEEK_SET) < 0;
	file->end = offset;
}

size_t record_file_fill(struct record_file *file)
{
	size_t held = cursor_left(&file->in);
	while (held < LEAST_HELD && !file->is_all_read) {
		memmove(file->window, file->in.at, held);
		ssize_t size = read(file->fd, file->window + held, WINDOW_SIZE - held);
		if (size < 0)
			warner_say(&file->folder->damage, "cannot read %s: %s", file->name,
				   strerror(errno));
		file->is_all_read = size <= 0;
		held += (size_t)MAX(size, 0);
		file->end += (size_t)MAX(size, 0);
		file->in = cursor_over(file->window, held);
	}
	return held;
}

struct their_record record_file_peek(struct record_file *file)
{
	return record_file_fill(file) >= THEIR_RECORD_SIZE ? their_record_at(file->in.at)
							   : (struct their_record){ 0 };
}

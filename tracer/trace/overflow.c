#include "trace/overflow.h"

#include <string.h>
#include <unistd.h>

void overflow_deinit(struct overflow *queue)
{
	buffer_deinit(&queue->newest);
	buffer_deinit(&queue->window);
	if (queue->has_file)
		close(queue->fd);
	*queue = (struct overflow){ 0 };
}

void overflow_append(struct overflow *queue, const void *bytes, size_t size)
{
	buffer_append(&queue->newest, bytes, size);
	queue->end += size;
}

bool overflow_settle(struct overflow *queue)
{
	struct buffer *newest = &queue->newest;
	if (newest->size < OVERFLOW_MEMORY)
		return true;
	size_t taken = (size_t)(MAX(queue->start, queue->newest_at) - queue->newest_at);
	if (taken >= newest->size / 2) {
		memmove(newest->bytes, newest->bytes + taken, newest->size -= taken);
		queue->newest_at += taken;
		return true;
	}
	if (!queue->has_file) {
		queue->fd = temporary_file_open();
		queue->has_file = queue->fd >= 0;
		queue->file_at = queue->newest_at;
	}
	if (!queue->has_file ||
	    pwrite(queue->fd, newest->bytes, newest->size,
		   (off_t)(queue->newest_at - queue->file_at)) != (ssize_t)newest->size)
		return false;
	queue->newest_at = queue->end;
	newest->size = 0;
	return true;
}

bool overflow_rewrite(struct overflow *queue, uint64_t position, const void *bytes, size_t size)
{
	if (position >= queue->newest_at)
		return memcpy(queue->newest.bytes + (position - queue->newest_at), bytes, size);
	queue->window.size = 0;
	return pwrite(queue->fd, bytes, size, (off_t)(position - queue->file_at)) == (ssize_t)size;
}

const uint8_t *overflow_peek(struct overflow *queue, size_t size)
{
	struct buffer *window = &queue->window;
	if (queue->start >= queue->newest_at)
		return queue->newest.bytes + (queue->start - queue->newest_at);
	if (queue->start + size > queue->window_at + window->size) {
		size_t wanted =
			(size_t)MIN(MAX(size, OVERFLOW_MEMORY), queue->newest_at - queue->start);
		window->size = 0;
		queue->window_at = queue->start;
		if (wanted < size ||
		    pread(queue->fd, buffer_reserve(window, wanted), wanted,
			  (off_t)(queue->start - queue->file_at)) != (ssize_t)wanted)
			return NULL;
		window->size = wanted;
	}
	return window->bytes + (queue->start - queue->window_at);
}

/// The file goes as soon as nothing is in it, since a thread may never need another.
static void tidy(struct overflow *queue)
{
	if (queue->has_file && queue->start >= queue->newest_at) {
		close(queue->fd);
		queue->has_file = false;
		queue->window.size = 0;
	}
	if (queue->start == queue->end) {
		queue->newest_at = queue->end;
		queue->newest.size = 0;
	}
}

void overflow_drop_first(struct overflow *queue, uint64_t size)
{
	queue->start += size;
	tidy(queue);
}

void overflow_truncate(struct overflow *queue, uint64_t position)
{
	queue->end = position;
	queue->newest_at = MIN(queue->newest_at, position);
	queue->newest.size = (size_t)(position - queue->newest_at);
	queue->window.size = 0;
	tidy(queue);
}

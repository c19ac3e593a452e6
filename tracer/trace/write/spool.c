#include "trace/write/spool.h"

#include "base/buffer.h"
#include "base/worker.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/// A slow reader's progress shows after each write.
#define LARGEST_WRITE (64u << 10)

struct spool {
	int fd;
	bool has_worker;
	pthread_t worker;
	struct buffer in_hand; ///< The worker's own.

	pthread_mutex_t lock; ///< For the rest. It is not held during a write.
	pthread_cond_t changed;
	struct buffer queued;
	uint64_t added;
	struct spool_progress progress;
	bool closing;
	bool orphaned; ///< The owner has gone during a write, so the worker frees the spool.
};

/// The lock must be held.
static void write_all(struct spool *spool, const uint8_t *bytes, size_t size)
{
	while (size && !spool->progress.failure && !spool->closing) {
		pthread_mutex_unlock(&spool->lock);
		ssize_t written = write(spool->fd, bytes, MIN(size, LARGEST_WRITE));
		int code = written ? errno : ENOSPC;
		// An inherited pipe may not block, and its flags are not ours to change.
		if (written < 0 && code == EAGAIN)
			poll(&(struct pollfd){ .fd = spool->fd, .events = POLLOUT }, 1, -1);
		pthread_mutex_lock(&spool->lock);
		if (written > 0) {
			bytes += written;
			size -= (size_t)written;
			spool->progress.written += (size_t)written;
		} else if (code != EINTR && code != EAGAIN) {
			spool->progress.failure = code;
		}
	}
}

static void release(struct spool *spool)
{
	buffer_deinit(&spool->in_hand);
	buffer_deinit(&spool->queued);
	pthread_cond_destroy(&spool->changed);
	pthread_mutex_destroy(&spool->lock);
	free(spool);
}

static void *work(void *context)
{
	struct spool *spool = context;
	// Waking must not take the processor from the target, or from the drain.
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){ 0 });
	pthread_mutex_lock(&spool->lock);
	while (!spool->closing) {
		if (!spool->queued.size) {
			pthread_cond_wait(&spool->changed, &spool->lock);
			continue;
		}
		struct buffer spare = spool->in_hand;
		spool->in_hand = spool->queued;
		spool->queued = (struct buffer){ .bytes = spare.bytes, .capacity = spare.capacity };
		write_all(spool, spool->in_hand.bytes, spool->in_hand.size);
	}
	bool orphaned = spool->orphaned;
	pthread_mutex_unlock(&spool->lock);
	if (orphaned)
		release(spool);
	return NULL;
}

struct error *spool_new(int fd, bool in_background, struct spool **out)
{
	struct spool *spool = NEW(struct spool);
	spool->fd = fd;
	spool->has_worker = in_background;
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	int code = in_background ? worker_start(&spool->worker, work, spool) : 0;
	if (code) {
		release(spool);
		return error_os(code, "cannot start a thread to write the trace");
	}
	*out = spool;
	return NULL;
}

void spool_free(struct spool *spool)
{
	if (!spool)
		return;
	pthread_mutex_lock(&spool->lock);
	spool->closing = true;
	bool busy = !spool->progress.failure && spool->progress.written < spool->added;
	spool->orphaned = busy;
	if (busy)
		pthread_detach(spool->worker);
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	if (busy)
		return;
	if (spool->has_worker)
		pthread_join(spool->worker, NULL);
	release(spool);
}

void spool_add(struct spool *spool, const void *bytes, size_t size)
{
	pthread_mutex_lock(&spool->lock);
	spool->added += size;
	if (spool->has_worker)
		buffer_append(&spool->queued, bytes, size);
	else
		write_all(spool, bytes, size);
	pthread_mutex_unlock(&spool->lock);
	pthread_cond_signal(&spool->changed);
}

struct spool_progress spool_progress(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	struct spool_progress progress = spool->progress;
	pthread_mutex_unlock(&spool->lock);
	return progress;
}

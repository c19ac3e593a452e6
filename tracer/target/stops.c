#include "target/stops.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static enum stop_kind classify(int status)
{
	if (!WIFSTOPPED(status))
		return STOP_GONE;
	switch (status >> 16) {
	case 0:
		return WSTOPSIG(status) == (SIGTRAP | 0x80) ? STOP_SYSCALL : STOP_SIGNAL;
	case PTRACE_EVENT_STOP:
		return WSTOPSIG(status) == SIGTRAP ? STOP_INTERRUPT : STOP_GROUP;
	case PTRACE_EVENT_EXEC:
		return STOP_EXEC;
	case PTRACE_EVENT_EXIT:
		return STOP_EXIT;
	default:
		return STOP_CLONE;
	}
}

struct stop stop_from_status(int tid, int status)
{
	return (struct stop){
		.tid = tid,
		.status = status,
		.signal = WSTOPSIG(status),
		.kind = classify(status),
		.time = now_ns(),
	};
}

void stops_put(struct stop_queue *queue, struct stop stop)
{
	VEC_PUSH(&queue->stops, stop);
}

bool stops_collect(struct stop_queue *queue, size_t most)
{
	int tid, status;
	while (most-- && (tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0)
		stops_put(queue, stop_from_status(tid, status));
	return queue->stops.count > 0;
}

bool stops_expected(void)
{
	siginfo_t info;
	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

bool stops_take(struct stop_queue *queue, struct stop *out)
{
	if (!queue->stops.count)
		return false;
	*out = queue->stops.items[queue->next++];
	if (queue->next == queue->stops.count)
		queue->next = queue->stops.count = 0;
	return true;
}

static struct stop *find(const struct stop_queue *queue, int tid)
{
	for (size_t i = queue->next; i < queue->stops.count; i++) {
		if (queue->stops.items[i].tid == tid)
			return &queue->stops.items[i];
	}
	return NULL;
}

bool stops_has(const struct stop_queue *queue, int tid)
{
	return find(queue, tid);
}

struct stop stops_wait_for(struct stop_queue *queue, int tid)
{
	struct stop *queued = find(queue, tid);
	if (queued) {
		struct stop stop = *queued, *first = &queue->stops.items[queue->next];
		memmove(first + 1, first, (size_t)(queued - first) * sizeof(stop));
		*first = stop;
		stops_take(queue, &stop);
		return stop;
	}
	// A short spin is quicker than a sleep and a wake-up, and the stop is rarely far off.
	for (int tries = 0;; tries++) {
		int status, got = waitpid(-1, &status, __WALL | (tries < 100 ? WNOHANG : 0));
		if (got < 0 && errno != EINTR)
			return stop_from_status(tid, SIGKILL);
		if (got <= 0)
			continue;
		struct stop stop = stop_from_status(got, status);
		if (got == tid)
			return stop;
		// A leader's death is not reported while another of its threads is held.
		if (stop.kind == STOP_EXIT)
			stop.resumed = !ptrace(PTRACE_CONT, got, 0, 0);
		stops_put(queue, stop);
	}
}

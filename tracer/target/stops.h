/// The stops and deaths that waitpid reports, in the order that they are handled.
#pragma once

#include "base/vec.h"

enum stop_kind {
	STOP_GONE,	///< It has died.
	STOP_SIGNAL,	///< It is about to take `signal`.
	STOP_INTERRUPT, ///< We asked for it, or the thread is new, or SIGCONT has arrived.
	STOP_GROUP,	///< Job control has stopped its process.
	STOP_SYSCALL,
	STOP_CLONE, ///< It has made a thread or a process.
	STOP_EXEC,
	STOP_EXIT, ///< It is about to die.
};

struct stop {
	int tid;
	int status; ///< As waitpid gave it.
	int signal;
	enum stop_kind kind;
	bool resumed; ///< A STOP_EXIT that has been let go already.
	uint64_t time;
};

struct stop_queue {
	VEC(struct stop) stops;
	size_t next;
};

struct stop stop_from_status(int tid, int status);

/// Queues the stops that are ready, at most `most`, without waiting. Taking them all before
/// handling any keeps a busy thread from starving the rest. Returns whether the queue has any.
bool stops_collect(struct stop_queue *queue, size_t most);

/// Whether any thread is still ours to hear from.
bool stops_expected(void);

bool stops_take(struct stop_queue *queue, struct stop *out);
bool stops_has(const struct stop_queue *queue, int tid);
void stops_put(struct stop_queue *queue, struct stop stop);

/// Takes or waits for the next stop of `tid`, and queues those of other threads.
struct stop stops_wait_for(struct stop_queue *queue, int tid);

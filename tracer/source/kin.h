/// Keeps what tracing costs a thread out of the time that another spends waiting for it.
#pragma once

#include "source/engine.h"

enum kin_tie {
	KIN_PIPE,     ///< The waiter reads a pipe that the other's process has open.
	KIN_PIPELINE, ///< It reads its standard input, which is the other's standard output.
	KIN_WAIT,     ///< It waits for a child, and the other's process has just ended.
	KIN_JOIN,     ///< It joins the other, which has just ended.
};

/// What tracing has cost a thread over some time.
struct kin_loss {
	enum kin_tie tie;
	int tid, pid;
	uint64_t from, until, lost;
};

// These return false if the loss is too small to be worth a look at any waiter.

/// What has gathered since the last time, or since `began`.
bool kin_take_recent_loss(struct thread *thread, uint64_t began, struct kin_loss *out);

/// All since `began`, for a thread that has ended.
bool kin_whole_loss(const struct thread *thread, uint64_t began, enum kin_tie tie,
		    struct kin_loss *out);

/// Does nothing unless `waiter` is asleep, and tied to the loser as the loss says.
void kin_pass_loss(struct thread *waiter, const struct kin_loss *loss);

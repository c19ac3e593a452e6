/// A *session* is uftrace's word for an address space, from an exec on. `sid-ID.map` lists what
/// was mapped at its start, and task.txt what was loaded later.
#pragma once

#include "trace/import/uftrace/modules.h"

struct placed_module {
	struct saved_module *module;
	struct range range; ///< One that was loaded later has only a start.
	uint64_t since;
	int pid; ///< Who loaded it. A forked child goes on in its parent's session.
};

struct uftrace_session {
	char *id, *program;
	uint64_t since;
	bool is_read;
	VEC(struct placed_module) mapped; ///< The program is the first.
	VEC(struct placed_module) loaded; ///< In order of time.
};

/// `program` is "" if it is not known.
struct uftrace_session *uftrace_session_new(const char *id, const char *program, uint64_t since);
void uftrace_session_free(struct uftrace_session *session);

/// Reads its map, the first time.
void uftrace_session_read(struct uftrace_session *session, struct saved_modules *modules);

/// What process `pid` had at `address` at `time`, with its symbols loaded; or NULL.
const struct placed_module *uftrace_session_find(struct uftrace_session *session,
						 struct saved_modules *modules, int pid,
						 uint64_t address, uint64_t time);

/// The module that a call of `name` through a PLT most likely reaches at `time`, or NULL.
const struct saved_module *uftrace_session_definer(struct uftrace_session *session,
						   struct saved_modules *modules, const char *name,
						   uint64_t time);

/// When the first library after `time` is loaded, or UINT64_MAX.
uint64_t uftrace_session_next_load(const struct uftrace_session *session, uint64_t time);

/// What several views say of a function.
#pragma once

#include "output/sink.h"
#include "trace/read/reader.h"

#include <string.h>

/// The first function of this row.
static inline const struct trace_function *function_named(const struct reader *reader,
							  uint32_t name)
{
	return &reader->functions.items[reader->names.items[name].function];
}

/// What tells it from its namesakes, or "".
static inline const char *name_suffix(const struct trace_name *name)
{
	const char *end = name->label + strlen(name->text);
	return *end ? end + 1 : end;
}

/// Its name, and after that its process's command line if it has that.
static inline void print_thread_name(struct sink *sink, const struct trace_thread *thread)
{
	sink_escaped(sink, thread->name);
	if (thread->command_line) {
		sink_text(sink, "  (");
		sink_escaped(sink, thread->command_line);
		sink_text(sink, ")");
	}
}

/// What exports call an event's kind. NULL for an ordinary function.
static inline const char *kind_name(const struct trace_function *function)
{
	static const char *const names[] = { [KIND_SCHEDULE] = "schedule",
					     [KIND_SYSCALL] = "syscall",
					     [KIND_PROBE] = "probe",
					     [KIND_LOCK] = "lock" };
	return names[function->kind];
}

/// A wait of this name as two events, which is how uftrace has it.
static inline const char *wait_event_name(const char *name, bool is_end)
{
	return is_end			      ? "linux:sched-in"
	       : strcmp(name, PREEMPTED_NAME) ? "linux:sched-out"
					      : "linux:sched-out (pre-empted)";
}

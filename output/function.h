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

/// The name of the file that has its code, which for a library call is the library. An event has
/// its kind.
static inline const char *module_name(const struct reader *reader,
				      const struct trace_function *function)
{
	if (function->kind)
		return kind_name(function);
	if (function->library)
		return *function->library ? path_name(function->library) : "(library)";
	return reader->modules.items[function->module].name;
}

/// The command line of the thread's process, or NULL.
static inline const char *command_line_of(const struct reader *reader,
					  const struct trace_thread *thread)
{
	for (size_t i = thread->index + 1; i--;)
		if (reader->threads.items[i]->pid == thread->pid &&
		    reader->threads.items[i]->command_line)
			return reader->threads.items[i]->command_line;
	return NULL;
}

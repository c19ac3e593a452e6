/// What a trace says about its own recording.
#include "control/session.h"

#include "target/procfs.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>

enum { MOST_DECLINES_LISTED = 1000 };

#define FACT(session, key, ...)                                                                    \
	do {                                                                                       \
		SCOPED(heap) char *value_ = text_format(__VA_ARGS__);                              \
		writer_metadata((session)->engine.writer, key, value_);                            \
	} while (0)

void metadata_begin(struct session *session)
{
	const struct record_config *config = session->config;
	char date[64] = "";
	struct tm now;
	if (localtime_r(&(time_t){ time(NULL) }, &now))
		strftime(date, sizeof(date), "%F %T %z", &now);
	FACT(session, "recorded by", "ptr-trace %s", PTR_TRACE_VERSION);
	FACT(session, "recorded on", "%s", date);
	FACT(session, "command", "%s", config->command_line);
	FACT(session, "engine", "%s", config->fast ? "fast" : "breakpoint");
	VEC_EACH(pid, &config->pids) {
		SCOPED(heap) char *command = procfs_command_line(procfs_live_thread(*pid));
		FACT(session, "attached to", "%d (%s)", *pid, command);
	}
	struct utsname system;
	if (!uname(&system))
		FACT(session, "system", "%s %s %s", system.sysname, system.release, system.machine);
}

struct census {
	struct session *session;
	struct tracing_summary *summary;
};

static void count_decline(void *context, struct function *function)
{
	struct census *census = context;
	struct tracing_summary *summary = census->summary;
	if (!function->declined || summary->functions_declined++ >= MOST_DECLINES_LISTED)
		return;
	SCOPED(heap)
	char *name = inventory_shown_name(&census->session->engine.inventory, function);
	FACT(census->session, "not traced", "%s in %s: %s", name, function->objfile->name,
	     decline_reason(function->declined));
}

static void count_function(void *context, struct function *function)
{
	struct tracing_summary *summary = ((struct census *)context)->summary;
	summary->functions_found++;
	summary->functions_traced += function->selected && !function->declined;
	if (function->selected || function->declined != DECLINE_UNKNOWN_STUB)
		count_decline(context, function);
}

void metadata_end(struct session *session, struct tracing_summary *summary)
{
	const struct engine *engine = &session->engine;
	int status = session->root_status;
	if (!session->root_ended)
		FACT(session, "exit status", "still running when the recording ended");
	else if (WIFEXITED(status))
		FACT(session, "exit status", "%d", WEXITSTATUS(status));
	else
		FACT(session, "exit status", "killed by signal %d (%s)", WTERMSIG(status),
		     strsignal(WTERMSIG(status)));

	struct census census = { session, summary };
	VEC_EACH(objfile, &engine->inventory.objfiles)
		inventory_each_candidate(*objfile, count_function, &census);
	MAP_EACH(slot, &engine->events.functions)
		count_decline(&census, map_slot_pointer(slot));
	FACT(session, "functions", "%" PRIu64 " traced of %" PRIu64 " found",
	     summary->functions_traced, summary->functions_found);
	summary->lock_waits = session->lock_waits.count;
	summary->functions_muted = session->budget.functions_muted;
	summary->has_muted_all = session->budget.has_muted_all;
	if (session->config->selection.locks)
		FACT(session, LOCKS_FACT, "%s",
		     engine->events.has_locks ? "watched" : "none found");
	FACT(session, "stops", "%" PRIu64, engine->stops);
	if (session->config->fast)
		FACT(session, "repeated traps", "%" PRIu64, engine->repeated_traps);
	FACT(session, "time stopped", "%.3f s", (double)engine->stopped_time / (double)NS_PER_S);
}

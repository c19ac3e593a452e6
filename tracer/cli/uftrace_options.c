/// The options of uftrace that ptr-trace has no use for, or has not built.
#include "cli/groups.h"

enum { KEY_IGNORED = FIRST_LONG_KEY, FIRST_UNBUILT_KEY };

/// Help leaves out a hidden option's text, which serves here to name the nearest thing.
#define UNBUILT(name, key, value, nearest)                                                         \
	{                                                                                          \
		name, key, value, OPTION_HIDDEN, nearest, 0                                        \
	}

#define IGNORED(name, key, value) UNBUILT(name, key, value, NULL)

#define FOR_KERNEL "--syscalls shows system calls, and time off the CPU is shown by default"
#define FOR_HOST "record to a file and copy it, since a trace opens on any machine"

static const struct argp_option options[] = {
	IGNORED("buffer", 'b', "SIZE"),
	IGNORED("estimate-return", 'e', NULL),
	IGNORED("event-full", KEY_IGNORED, NULL),
	IGNORED("keep-pid", KEY_IGNORED, NULL),
	IGNORED("libmcount-path", KEY_IGNORED, "PATH"),
	IGNORED("libmcount-single", KEY_IGNORED, NULL),
	IGNORED("no-pltbind", KEY_IGNORED, NULL),
	IGNORED("num-thread", KEY_IGNORED, "COUNT"),
	IGNORED("rt-prio", KEY_IGNORED, "PRIORITY"),
	IGNORED("kernel-buffer", KEY_IGNORED, "SIZE"),
	IGNORED("kernel-skip-out", KEY_IGNORED, NULL),
	UNBUILT("kernel", 'k', NULL, FOR_KERNEL),
	UNBUILT("kernel-depth", 'K', "DEPTH", FOR_KERNEL),
	UNBUILT("kernel-full", FIRST_UNBUILT_KEY, NULL, FOR_KERNEL),
	UNBUILT("kernel-only", FIRST_UNBUILT_KEY + 1, NULL, FOR_KERNEL),
	UNBUILT("script", 'S', "FILE", "`dump --json` gives a script every call"),
	UNBUILT("agent", 'g', NULL,
		"-p PID attaches to any process, and --signal switches tracing"),
	UNBUILT("watch", 'W', "POINT", "-a records arguments and return values"),
	UNBUILT("host", FIRST_UNBUILT_KEY + 2, "HOST", FOR_HOST),
	UNBUILT("port", FIRST_UNBUILT_KEY + 3, "PORT", FOR_HOST),
	UNBUILT("run-cmd", FIRST_UNBUILT_KEY + 4, "COMMAND", FOR_HOST),
	UNBUILT("clock", FIRST_UNBUILT_KEY + 5, "CLOCK", "times are always on CLOCK_MONOTONIC"),
	UNBUILT("flat", FIRST_UNBUILT_KEY + 6, NULL,
		"`dump --json` lists calls with no indentation"),
	UNBUILT("list-event", FIRST_UNBUILT_KEY + 7, NULL,
		"`readelf -n PROGRAM` lists the probes that -E takes"),
	UNBUILT("logfile", FIRST_UNBUILT_KEY + 8, "FILE",
		"messages go to standard error, and -o takes the results"),
	UNBUILT("no-randomize-addr", FIRST_UNBUILT_KEY + 9, NULL, "run `setarch -R ptr-trace ...`"),
	UNBUILT("nop", FIRST_UNBUILT_KEY + 10, NULL, "`record --last 1M` writes next to nothing"),
	UNBUILT("record", FIRST_UNBUILT_KEY + 11, NULL, "run `ptr-trace record` first"),
	UNBUILT("symbols", FIRST_UNBUILT_KEY + 12, NULL,
		"`ptr-trace list PROGRAM` prints the functions"),
	UNBUILT("time", FIRST_UNBUILT_KEY + 13, NULL, "`ptr-trace info` gives the elapsed time"),
	{ 0 },
};

static struct error *take(struct invocation *invocation, void *target, int key, const char *value)
{
	const struct argp_option *option = options;
	while (option->key != key)
		option++;
	if (!option->doc)
		return NULL;
	if (key < FIRST_LONG_KEY)
		return error_new("uftrace's -%c (--%s) is not built; %s", key, option->name,
				 option->doc);
	return error_new("uftrace's --%s is not built; %s", option->name, option->doc);
}

const struct option_group uftrace_group = { NULL, options, take };

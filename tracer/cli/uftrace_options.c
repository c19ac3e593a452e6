/// The options of uftrace that ptr-trace has no use for, or has not built.
#include "cli/advice.h"
#include "cli/groups.h"

enum { KEY_IGNORED = FIRST_LONG_KEY, KEY_CLOCK, FIRST_UNBUILT_KEY };

/// Help leaves out a hidden option's text, which serves here to name the nearest thing.
#define UNBUILT(name, key, value, nearest)                                                         \
	{                                                                                          \
		name, key, value, OPTION_HIDDEN, nearest, 0                                        \
	}

#define IGNORED(name, key, value) UNBUILT(name, key, value, NULL)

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
	UNBUILT("kernel", 'k', NULL, FOR_THE_KERNEL),
	UNBUILT("kernel-depth", 'K', "DEPTH", FOR_THE_KERNEL),
	UNBUILT("kernel-full", FIRST_UNBUILT_KEY, NULL, FOR_THE_KERNEL),
	UNBUILT("kernel-only", FIRST_UNBUILT_KEY + 1, NULL, FOR_THE_KERNEL),
	UNBUILT("agent", 'g', NULL,
		"-p PID attaches to any process, and --signal switches tracing"),
	UNBUILT("watch", 'W', "POINT",
		"-A 'FUNCTION@::NAME' records a global variable at each call"),
	UNBUILT("host", FIRST_UNBUILT_KEY + 2, "HOST", FOR_ANOTHER_HOST),
	UNBUILT("port", FIRST_UNBUILT_KEY + 3, "PORT", FOR_ANOTHER_HOST),
	UNBUILT("run-cmd", FIRST_UNBUILT_KEY + 4, "COMMAND", FOR_ANOTHER_HOST),
	UNBUILT("nop", FIRST_UNBUILT_KEY + 5, NULL, "`record --last 1M` writes next to nothing"),
	UNBUILT("record", FIRST_UNBUILT_KEY + 6, NULL, "run `ptr-trace record` first"),
	UNBUILT("symbols", FIRST_UNBUILT_KEY + 7, NULL,
		"`ptr-trace list PROGRAM` prints the functions"),
	IGNORED("clock", KEY_CLOCK, "CLOCK"),
	{ 0 },
};

static struct error *take(struct invocation *invocation, void *target, int key, const char *value)
{
	if (key == KEY_CLOCK && strcmp(value, "mono") != 0)
		return error_new(
			"uftrace's --clock=%s is not built; times are always on CLOCK_MONOTONIC, which is --clock=mono",
			value);
	const struct argp_option *option = option_keyed(options, key);
	if (!option->doc)
		return NULL;
	if (key < FIRST_LONG_KEY)
		return error_new("uftrace's -%c (--%s) is not built; %s", key, option->name,
				 option->doc);
	return error_new("uftrace's --%s is not built; %s", option->name, option->doc);
}

const struct option_group uftrace_group = { NULL, options, take };

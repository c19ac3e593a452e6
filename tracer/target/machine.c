#include "target/machine.h"

#include "base/base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

struct listener {
	fact_visitor *visit;
	void *context;
};

PRINTF(3, 4) static void tell(struct listener listener, const char *key, const char *format, ...)
{
	SCOPED(heap) char *value = FORMATTED(format);
	listener.visit(listener.context, key, value);
}

/// Tells what follows `label` on the first line of the file that starts with it. False if none
/// does.
static bool tell_line(struct listener listener, const char *key, const char *path,
		      const char *label)
{
	FILE *file = fopen(path, "re");
	char line[256];
	bool is_found = false;
	while (file && !is_found && fgets(line, sizeof(line), file))
		is_found = starts_with(line, label);
	if (file)
		fclose(file);
	if (is_found) {
		const char *value = line + strlen(label);
		value += strspn(value, " \t:=");
		tell(listener, key, "%.*s", (int)strcspn(value, "\n"), value);
	}
	return is_found;
}

static void tell_memory_and_load(struct listener listener)
{
	struct sysinfo now;
	if (sysinfo(&now))
		return;
	double gigabyte = (double)(1 << 30) / now.mem_unit, one = 1 << SI_LOAD_SHIFT;
	tell(listener, "memory info", "%.1f / %.1f GB (free / total)",
	     (double)now.freeram / gigabyte, (double)now.totalram / gigabyte);
	tell(listener, "system load", "%.2f / %.2f / %.2f (1 / 5 / 15 min)",
	     (double)now.loads[0] / one, (double)now.loads[1] / one, (double)now.loads[2] / one);
}

void machine_describe(fact_visitor *visit, void *context)
{
	const struct listener listener = { visit, context };
	struct utsname system = { 0 };
	uname(&system);
	if (!tell_line(listener, "cpu info", "/proc/cpuinfo", "model name"))
		tell(listener, "cpu info", "%s", system.machine);
	tell(listener, "number of cpus", "%ld / %ld (online / possible)",
	     sysconf(_SC_NPROCESSORS_ONLN), sysconf(_SC_NPROCESSORS_CONF));
	tell_memory_and_load(listener);
	tell(listener, "kernel version", "%s %s", system.sysname, system.release);
	tell(listener, "hostname", "%s", system.nodename);
	tell_line(listener, "distro", "/etc/os-release", "PRETTY_NAME");
	tell_line(listener, "perf_event_paranoid", "/proc/sys/kernel/perf_event_paranoid", "");
	tell_line(listener, "ptrace_scope", "/proc/sys/kernel/yama/ptrace_scope", "");
}

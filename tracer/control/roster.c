#include "control/roster.h"

#include <unistd.h>

/// A child that cannot be traced could go on making others.
enum { MOST_ROUNDS = 16 };

static bool is_ours(int pid)
{
	struct thread_status status;
	return procfs_status(procfs_live_thread(pid), &status) && status.tracer == getpid();
}

static void add(struct roster *roster, struct process_entry process, bool is_named)
{
	VEC_PUSH(&roster->entries, (struct roster_entry){ process, is_named });
	map_put(&roster->listed, (uint64_t)process.pid, 1);
}

/// Adds the descendants of the listed processes, parents first. We may be among those ourselves.
static void add_descendants(struct roster *roster)
{
	SCOPED(vec) process_list all = procfs_processes();
	for (size_t before = 0; before != roster->entries.count;) {
		before = roster->entries.count;
		VEC_EACH(process, &all) {
			if (map_get(&roster->listed, (uint64_t)process->parent) &&
			    !map_get(&roster->listed, (uint64_t)process->pid) &&
			    process->pid != getppid())
				add(roster, *process, false);
		}
	}
}

void roster_init(struct roster *roster, const struct record_config *config)
{
	VEC_EACH(pid, &config->pids) {
		struct thread_status status;
		int leader = procfs_status(*pid, &status) ? status.pid : *pid;
		if (!map_get(&roster->listed, (uint64_t)leader))
			add(roster, (struct process_entry){ .pid = leader }, true);
	}
	if (config->children)
		add_descendants(roster);
	roster->rounds_left =
		config->children && !config->no_follow && !config->on_stacks ? MOST_ROUNDS : 0;
}

void roster_deinit(struct roster *roster)
{
	VEC_FREE(&roster->entries);
	map_deinit(&roster->listed);
}

/// Its id may have gone to a stranger since it was listed.
static bool is_wanted(const struct roster_entry *entry)
{
	int pid = entry->process.pid;
	return (entry->is_named ||
		(procfs_start_time(pid) == entry->process.start_time && procfs_live_thread(pid))) &&
	       !is_ours(pid);
}

const struct roster_entry *roster_next(struct roster *roster)
{
	for (bool has_searched = false;; has_searched = true) {
		while (roster->next < roster->entries.count) {
			const struct roster_entry *entry = &roster->entries.items[roster->next++];
			if (is_wanted(entry))
				return entry;
		}
		if (has_searched || !roster->rounds_left)
			return NULL;
		roster->rounds_left--;
		add_descendants(roster);
	}
}

size_t roster_count_left_out(const struct roster *roster)
{
	struct roster family = { 0 };
	VEC_EACH(entry, &roster->entries)
		add(&family, entry->process, true);
	family.next = family.entries.count;
	add_descendants(&family);
	size_t count = 0;
	while (roster_next(&family))
		count++;
	roster_deinit(&family);
	return count;
}

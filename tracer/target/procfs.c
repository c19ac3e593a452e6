#include "target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int procfs_open(int tid, const char *name, int flags)
{
	char path[96];
	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	return open(path, flags | O_CLOEXEC);
}

/// Reads at most `size - 1` bytes and ends them with a NUL.
static size_t read_text(int fd, char *text, size_t size)
{
	ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
	got = MAX(got, 0);
	text[got] = 0;
	return (size_t)got;
}

size_t procfs_read(int tid, const char *name, char *text, size_t size)
{
	SCOPED(fd) int fd = procfs_open(tid, name, O_RDONLY);
	return read_text(fd, text, size);
}

/// The text after `label`, or "".
static const char *field(const char *text, const char *label)
{
	const char *found = strstr(text, label);
	return found ? found + strlen(label) : "";
}

static int number(const char *text, const char *label)
{
	return (int)strtol(field(text, label), NULL, 10);
}

static int last_number(const char *line, int otherwise)
{
	for (char *rest = (char *)line; *rest == '\t';)
		otherwise = (int)strtol(rest, &rest, 10);
	return otherwise;
}

static void three_ids(const char *text, unsigned ids[3])
{
	char *next = (char *)text;
	for (int i = 0; i < 3; i++)
		ids[i] = (unsigned)strtoul(next, &next, 10);
}

bool procfs_status(int tid, struct thread_status *out)
{
	char text[16384];
	if (!procfs_read(tid, "status", text, sizeof(text)))
		return false;
	const char *features = field(text, "\nx86_Thread_features:\t");
	*out = (struct thread_status){
		.state = *field(text, "\nState:\t"),
		.pid = number(text, "\nTgid:"),
		.parent = number(text, "\nPPid:"),
		.tracer = number(text, "\nTracerPid:"),
		.ignored = strtoull(field(text, "\nSigIgn:"), NULL, 16),
		.caught = strtoull(field(text, "\nSigCgt:"), NULL, 16),
		.pending = strtoull(field(text, "\nSigPnd:"), NULL, 16) |
			   strtoull(field(text, "\nShdPnd:"), NULL, 16),
		.own_tid = last_number(field(text, "\nNSpid:"), tid),
		.capability_bounds = strtoull(field(text, "\nCapBnd:"), NULL, 16),
		.no_new_privileges = number(text, "\nNoNewPrivs:"),
		.capabilities = strtoull(field(text, "\nCapPrm:"), NULL, 16),
		.seccomp_mode = number(text, "\nSeccomp:"),
		.seccomp_filters = number(text, "\nSeccomp_filters:"),
		.shadow_stack = !strncmp(features, "shstk", 5),
		.mapped = strtoull(field(text, "\nVmSize:"), NULL, 10) << 10,
		.locked = strtoull(field(text, "\nVmLck:"), NULL, 10) << 10,
		.kernel_thread = number(text, "\nKthread:"),
	};
	const char *name = field(text, "Name:\t");
	snprintf(out->name, sizeof(out->name), "%.*s", (int)strcspn(name, "\n"), name);
	three_ids(field(text, "\nUid:"), out->uids);
	three_ids(field(text, "\nGid:"), out->gids);
	return true;
}

bool procfs_is_alive(int tid, struct thread_status *out)
{
	return procfs_status(tid, out) && out->state != 'Z' && out->state != 'X';
}

void procfs_name(int tid, char name[static 16])
{
	char text[32];
	size_t length = procfs_read(tid, "comm", text, sizeof(text));
	length = length ? MIN(length - 1, 15) : 0;
	memcpy(name, text, length);
	name[length] = 0;
}

static void each_number(int pid, const char *folder, void (*visit)(void *context, int number),
			void *context)
{
	struct kernel_dirent {
		uint64_t inode, offset;
		unsigned short size;
		unsigned char type;
		char name[];
	};
	SCOPED(fd) int fd = procfs_open(pid, folder, O_RDONLY | O_DIRECTORY);
	_Alignas(struct kernel_dirent) char entries[4096];
	long size;
	while (fd >= 0 && (size = syscall(SYS_getdents64, fd, entries, sizeof(entries))) > 0) {
		for (long at = 0; at < size;) {
			const struct kernel_dirent *entry = (const void *)(entries + at);
			if (entry->name[0] != '.')
				visit(context, (int)strtol(entry->name, NULL, 10));
			at += entry->size;
		}
	}
}

void procfs_each_thread(int pid, void (*visit)(void *context, int tid), void *context)
{
	each_number(pid, "task", visit, context);
}

struct file_search {
	int tid;
	const struct stat *wanted;
	const char *link; ///< What a descriptor is to lead to, if `wanted` is NULL.
	bool found;
};

static void compare_file(struct file_search *search, const char *folder, const char *name)
{
	SCOPED(heap) char *path = text_format("/proc/%d/%s/%s", search->tid, folder, name);
	struct stat status;
	char link[64] = "";
	search->found |=
		search->wanted
			? !stat(path, &status) && status.st_dev == search->wanted->st_dev &&
				  status.st_ino == search->wanted->st_ino
			: readlink(path, link, sizeof(link) - 1) > 0 && !strcmp(link, search->link);
}

static void compare_descriptor(void *search, int fd)
{
	SCOPED(heap) char *name = text_format("%d", fd);
	compare_file(search, "fd", name);
}

bool procfs_uses_file(int tid, const struct stat *file)
{
	struct file_search search = { tid, .wanted = file };
	each_number(tid, "fd", compare_descriptor, &search);
	char words[4096];
	size_t length = procfs_read(tid, "cmdline", words, sizeof(words));
	for (const char *word = words; word < words + length; word += strlen(word) + 1)
		compare_file(&search, *word == '/' ? "root" : "cwd", word);
	return search.found;
}

bool procfs_has_descriptor(int tid, const char *link)
{
	struct file_search search = { tid, .link = link };
	each_number(tid, "fd", compare_descriptor, &search);
	return search.found;
}

void procfs_each_memory_sharer(int tid, void (*visit)(void *context, int pid), void *context)
{
	char name[48], text[8192];
	snprintf(name, sizeof(name), "task/%d/children", tid);
	size_t length = procfs_read(tid, name, text, sizeof(text) - 16);
	struct thread_status status;
	if (procfs_status(tid, &status))
		snprintf(text + length, 16, " %d", status.parent);
	char *next = text;
	for (long other; (other = strtol(next, &next, 10));) {
		if (!syscall(SYS_kcmp, tid, other, KCMP_VM, 0, 0))
			visit(context, (int)other);
	}
}

static void keep_first_live(void *context, int tid)
{
	int *found = context;
	struct thread_status status;
	if (!*found && procfs_is_alive(tid, &status))
		*found = tid;
}

int procfs_live_thread(int pid)
{
	int found = 0;
	procfs_each_thread(pid, keep_first_live, &found);
	return found;
}

char *procfs_command_line(int tid)
{
	char text[4096];
	size_t length = procfs_read(tid, "cmdline", text, sizeof(text));
	while (length && !text[length - 1])
		length--;
	for (size_t i = 0; i < length; i++) {
		if (!text[i])
			text[i] = ' ';
	}
	return text_copy(text);
}

char *procfs_variable(int tid, const char *name)
{
	int fd = procfs_open(tid, "environ", O_RDONLY);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!file) {
		fd_cleanup(&fd);
		return NULL;
	}
	SCOPED(heap) char *entry = NULL;
	char *value = NULL;
	for (size_t size = 0, length = strlen(name);
	     !value && getdelim(&entry, &size, 0, file) > 0;) {
		if (!strncmp(entry, name, length) && entry[length] == '=')
			value = text_copy(entry + length + 1);
	}
	fclose(file);
	return value;
}

/// The fields of `stat`, as proc(5) numbers them.
enum stat_field {
	STAT_NAME = 2,
	STAT_PARENT = 4,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_START_TIME = 22,
	STAT_FIRST_SP = 28,
	STAT_HEAP_START = 47,
	STAT_ARGUMENTS_START,
	STAT_ARGUMENTS_END,
};

static uint64_t stat_field(int tid, enum stat_field field)
{
	char text[2048];
	procfs_read(tid, "stat", text, sizeof(text));
	const char *at = strrchr(text, ')');
	for (unsigned i = STAT_NAME; i < field && at; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

uint64_t procfs_start_time(int pid)
{
	return stat_field(pid, STAT_START_TIME);
}

static void list_process(void *context, int pid)
{
	if (pid)
		VEC_PUSH((process_list *)context,
			 (struct process_entry){ pid, (int)stat_field(pid, STAT_PARENT),
						 procfs_start_time(pid) });
}

process_list procfs_processes(void)
{
	process_list all = { 0 };
	each_number(getpid(), "..", list_process, &all);
	return all;
}

uint64_t procfs_first_sp(int tid)
{
	return stat_field(tid, STAT_FIRST_SP);
}

struct limit procfs_limit(int pid, const char *label)
{
	char text[2048], *soft_end, *hard_end;
	procfs_read(pid, "limits", text, sizeof(text));
	const char *start = field(text, label);
	uint64_t soft = strtoull(start, &soft_end, 10), hard = strtoull(soft_end, &hard_end, 10);
	return (struct limit){ soft_end == start ? LIMIT_NONE : soft,
			       hard_end == soft_end ? LIMIT_NONE : hard };
}

int procfs_descriptor_flags(int tid, int fd)
{
	char name[32], text[256];
	snprintf(name, sizeof(name), "fdinfo/%d", fd);
	procfs_read(tid, name, text, sizeof(text));
	return (int)strtol(field(text, "\nflags:"), NULL, 8);
}

uint64_t procfs_stack_limit(int pid)
{
	// A larger or unlimited stack is taken to stay within this.
	uint64_t limit = procfs_limit(pid, "Max stack size").soft;
	return MIN(limit, UINT64_C(1) << 32);
}

static bool shares_namespace(int tid, const char *entry)
{
	SCOPED(fd) int theirs = procfs_open(tid, entry, O_RDONLY);
	char ours[32];
	snprintf(ours, sizeof(ours), "/proc/self/%s", entry);
	struct stat a, b;
	return theirs >= 0 && !fstat(theirs, &a) && !stat(ours, &b) && a.st_ino == b.st_ino;
}

struct thread_times procfs_times(int tid)
{
	char text[80];
	procfs_read(tid, "schedstat", text, sizeof(text));
	char *rest;
	uint64_t ran = strtoull(text, &rest, 10);
	uint64_t delayed = strtoull(rest, &rest, 10);
	return (struct thread_times){ ran, delayed, strtoull(rest, NULL, 10) };
}

struct process_faults procfs_faults(int tid)
{
	return (struct process_faults){ stat_field(tid, STAT_MAJOR_FAULTS),
					stat_field(tid, STAT_MINOR_FAULTS) };
}

struct process_memory procfs_memory_use(int tid)
{
	char text[160], *rest;
	procfs_read(tid, "statm", text, sizeof(text));
	uint64_t mapped = strtoull(text, &rest, 10) * page_size();
	uint64_t resident = strtoull(rest, &rest, 10) * page_size();
	return (struct process_memory){ mapped, resident, strtoull(rest, NULL, 10) * page_size() };
}

bool procfs_shares_our_mounts(int tid)
{
	return shares_namespace(tid, "ns/mnt");
}

bool procfs_shares_our_clock(int tid)
{
	return access("/proc/self/ns/time", F_OK) || shares_namespace(tid, "ns/time");
}

static int64_t read_clock_offset(int fd)
{
	// The first line is CLOCK_MONOTONIC's: its name, or on Linux 5.6 its number, then seconds
	// and nanoseconds.
	char text[128], *rest;
	read_text(fd, text, sizeof(text));
	int64_t seconds = strtoll(field(text, " "), &rest, 10);
	return seconds * (int64_t)NS_PER_S + strtoll(rest, NULL, 10);
}

int64_t procfs_our_clock_offset(void)
{
	SCOPED(fd) int fd = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
	return read_clock_offset(fd);
}

int64_t procfs_clock_lead(int pid)
{
	SCOPED(fd) int fd = procfs_open(pid, "timens_offsets", O_RDONLY);
	return fd < 0 ? 0 : read_clock_offset(fd) - procfs_our_clock_offset();
}

bool procfs_has_clock_source(const char *name)
{
	char text[512], *rest = text;
	SCOPED(fd)
	int fd = open("/sys/devices/system/clocksource/clocksource0/available_clocksource",
		      O_RDONLY | O_CLOEXEC);
	read_text(fd, text, sizeof(text));
	while (rest) {
		if (!strcmp(strsep(&rest, " \n"), name))
			return true;
	}
	return false;
}

char *procfs_foreign_root(int tid)
{
	return procfs_shares_our_mounts(tid) ? NULL : text_format("/proc/%d/root", tid);
}

const struct arch *procfs_arch(int tid, const char **obstacle)
{
	SCOPED(fd) int fd = procfs_open(tid, "exe", O_RDONLY);
	return arch_of_program(fd, obstacle);
}

bool procfs_call(int tid, struct syscall *out)
{
	uint64_t sp, pc;
	return procfs_sleep(tid, out, &sp, &pc);
}

bool procfs_sleep(int tid, struct syscall *out, uint64_t *sp, uint64_t *pc)
{
	char text[256], *rest;
	SCOPED(fd) int fd = procfs_open(tid, "syscall", O_RDONLY);
	bool closed = fd < 0 && errno == EACCES;
	read_text(fd, text, sizeof(text));
	long number = strtol(text, &rest, 10);
	*out = (struct syscall){ .number = rest == text ? -1 : number };
	for (size_t i = 0; i < COUNT(out->arguments) && out->number >= 0; i++)
		out->arguments[i] = strtoull(rest, &rest, 16);
	*sp = strtoull(rest, &rest, 16);
	*pc = strtoull(rest, &rest, 16);
	return !closed && !strstr(text, "running");
}

struct vfork_search {
	int parent;
	bool found;
};

static void note_vfork_child(void *context, int pid)
{
	struct vfork_search *search = context;
	search->found |= pid != search->parent;
}

bool procfs_awaits_vfork_child(int tid)
{
	struct thread_status status;
	if (!procfs_status(tid, &status) || status.state != 'D')
		return false;
	struct vfork_search search = { .parent = status.parent };
	procfs_each_memory_sharer(tid, note_vfork_child, &search);
	return search.found;
}

bool procfs_first_argument(int tid, uint64_t *out)
{
	struct syscall call;
	bool found = procfs_call(tid, &call) && call.number >= 0;
	*out = call.arguments[0];
	return found;
}

uint64_t procfs_heap_start(int tid)
{
	return stat_field(tid, STAT_HEAP_START);
}

void procfs_rename_self(const char *name)
{
	prctl(PR_SET_NAME, name);
	uint64_t start = stat_field(getpid(), STAT_ARGUMENTS_START);
	uint64_t end = stat_field(getpid(), STAT_ARGUMENTS_END);
	// /proc may belong to another pid namespace, where this id is another process's.
	if (!program_invocation_name || start != (uintptr_t)program_invocation_name || end <= start)
		return;
	memset(program_invocation_name, 0, end - start);
	snprintf(program_invocation_name, end - start, "%s", name);
}

int procfs_kernel_setting(const char *name)
{
	char text[16];
	SCOPED(heap) char *path = text_format("/proc/sys/kernel/%s", name);
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	read_text(fd, text, sizeof(text));
	return number(text, "");
}

/// Not getpwuid(), which in a static program loads modules of whatever C library the board has.
static char *user_name(uid_t uid)
{
	FILE *users = fopen("/etc/passwd", "re");
	const struct passwd *user = users ? fgetpwent(users) : NULL;
	while (user && user->pw_uid != uid)
		user = fgetpwent(users);
	char *name = user ? text_copy(user->pw_name) : text_format("%u", uid);
	if (users)
		fclose(users);
	return name;
}

static struct error *explain_owner(const struct thread_status *target)
{
	for (int i = 0; i < 3; i++) {
		if (target->uids[i] == getuid())
			continue;
		SCOPED(heap) char *name = user_name(target->uids[i]);
		return error_new("it belongs to user %s; %s", name,
				 getuid() ? "run with sudo"
					  : "run with the capability CAP_SYS_PTRACE");
	}
	for (int i = 0; i < 3; i++) {
		if (target->gids[i] != getgid())
			return error_new("it runs in group %u; run with sudo", target->gids[i]);
	}
	return NULL;
}

static struct error *explain_rules(int pid, const struct thread_status *target, int code)
{
	enum { PTRACE_CAPABILITY = 19 };
	struct thread_status self = { 0 }, tracer = { .name = "unknown" };
	procfs_status(getpid(), &self);
	int scope = procfs_kernel_setting("yama/ptrace_scope");
	if (target->kernel_thread)
		return error_new("it is a kernel thread");
	if (!procfs_live_thread(pid))
		return error_new("it has ended, and is a zombie");
	if (target->tracer && target->tracer != getpid()) {
		procfs_status(target->tracer, &tracer);
		return error_new(
			"it is already traced by process %d (%s); detach that tracer first",
			target->tracer, tracer.name);
	}
	if (scope >= 3)
		return error_new(
			"kernel.yama.ptrace_scope is 3, which forbids ptrace until a reboot");
	if (!(self.capabilities >> PTRACE_CAPABILITY & 1)) {
		TRY(explain_owner(target));
		if (target->capabilities & ~self.capabilities)
			return error_new(
				"it has capabilities that we lack; run with sudo or CAP_SYS_PTRACE");
		if (scope)
			return error_new("Yama forbids it; run with sudo, or set "
					 "kernel.yama.ptrace_scope=0 with sysctl");
		SCOPED(fd) int fd = procfs_open(pid, "mem", O_RDONLY);
		if (fd < 0)
			return error_new(
				"it has made itself non-dumpable; run with sudo or CAP_SYS_PTRACE");
	}
	return error_new(
		"%s; a seccomp filter or security module may forbid ptrace (in a container, "
		"add the capability SYS_PTRACE)",
		strerror(code));
}

struct error *procfs_explain_refusal(int pid, int code)
{
	struct thread_status target;
	if (!procfs_status(pid, &target))
		return error_new("cannot attach to %d: no such process", pid);
	return error_wrap(explain_rules(pid, &target, code), "cannot attach to %d (%s)", pid,
			  target.name);
}

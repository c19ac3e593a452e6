/// What /proc says of a thread.
#pragma once

#include "arch/arch.h"
#include "base/error.h"
#include "base/vec.h"

#include <sys/types.h>

/// Opens /proc/TID/NAME, close-on-exec. Does not allocate.
int procfs_open(int tid, const char *name, int flags);

struct thread_status {
	char name[32];
	char state; ///< R, S, D, T, t, Z or X.
	int pid, parent, tracer;
	uid_t uids[3]; ///< Real, effective and saved.
	gid_t gids[3];
	int own_tid;			   ///< Its id in its own pid namespace.
	uint64_t ignored, caught, pending; ///< Signal sets.
	uint64_t capabilities;		   ///< The permitted set.
	uint64_t capability_bounds;
	int seccomp_mode;
	int seccomp_filters; ///< 0 before Linux 5.9.
	bool no_new_privileges;
	uint64_t mapped, locked; ///< Bytes of its address space.
	bool shadow_stack, kernel_thread;
};

/// False if there is no such thread.
bool procfs_status(int tid, struct thread_status *out);

/// Whether the thread exists, and is not a zombie.
bool procfs_is_alive(int tid, struct thread_status *out);

/// The thread's name, exactly as it set it, or "".
void procfs_name(int tid, char name[static 16]);

/// Calls `visit` with the id of each thread of `pid`. Does not allocate.
void procfs_each_thread(int pid, void (*visit)(void *context, int tid), void *context);

struct process_entry {
	int pid, parent;
	uint64_t start_time; ///< Tells it from a later process with the same id.
};

typedef VEC(struct process_entry) process_list;

/// All that we can see. The caller frees the vector.
process_list procfs_processes(void);

uint64_t procfs_start_time(int pid);

/// Whether the thread has the file open, or its command line names it.
struct stat;
bool procfs_uses_file(int tid, const struct stat *file);

/// Whether one of its descriptors is shown as `link`.
bool procfs_has_descriptor(int tid, const char *link);

/// Calls `visit` with each child of the thread, and its parent, that shares its memory without
/// being a thread of its process: the other side of a vfork, or a clone with CLONE_VM.
void procfs_each_memory_sharer(int tid, void (*visit)(void *context, int pid), void *context);

/// A thread of `pid` that is not a zombie, or 0.
int procfs_live_thread(int pid);

/// The arguments, joined by spaces. The caller frees the result.
char *procfs_command_line(int tid);

/// The value of a variable of its first environment, or NULL. The caller frees it.
char *procfs_variable(int tid, const char *name);

/// Reads the entry `name`, and ends it with a NUL. Returns its size, or 0.
size_t procfs_read(int tid, const char *name, char *text, size_t size);

/// Where its stack pointer was when the program started.
uint64_t procfs_first_sp(int tid);

/// The number and arguments of the thread's system call. False if the thread is runnable, or
/// if it is another user's and we may not read all files.
bool procfs_call(int tid, struct syscall *out);

/// The same, with its stack pointer and pc.
bool procfs_sleep(int tid, struct syscall *out, uint64_t *sp, uint64_t *pc);

/// Whether the thread sleeps uninterruptibly, and has a child that shares its memory.
bool procfs_awaits_vfork_child(int tid);

/// The first argument of the stopped thread's system call.
bool procfs_first_argument(int tid, uint64_t *out);

#define LIMIT_NONE UINT64_MAX

struct limit {
	uint64_t soft, hard;
};

/// The limit that /proc/PID/limits calls `label`. Unlike prlimit, this reads another user's.
struct limit procfs_limit(int pid, const char *label);

/// The open flags of one of its descriptors, or 0.
int procfs_descriptor_flags(int tid, int fd);

/// The soft limit on the stack of the first thread.
uint64_t procfs_stack_limit(int pid);

/// How long a thread has had a processor, and waited for one. All 0 if the kernel does not count.
struct thread_times {
	uint64_t ran, delayed;
	uint64_t turns; ///< How often it was given one.
};

struct thread_times procfs_times(int tid);

struct process_faults {
	uint64_t major, minor;
};

struct process_memory {
	uint64_t mapped, resident, shared; ///< In bytes.
};

/// Of the thread's whole process. They are zero once that has gone.
struct process_faults procfs_faults(int tid);
struct process_memory procfs_memory_use(int tid);

bool procfs_shares_our_mounts(int tid);
bool procfs_shares_our_clock(int tid);

/// How far our time namespace puts CLOCK_MONOTONIC ahead of the kernel's own, in nanoseconds. The
/// kernel shows the namespace of our children, so this is for a process that has been forked.
int64_t procfs_our_clock_offset(void);

/// How far CLOCK_MONOTONIC is ahead of ours in a process that has just been forked.
int64_t procfs_clock_lead(int pid);

/// The number in /proc/sys/kernel/NAME, or 0.
int procfs_kernel_setting(const char *name);

/// Whether the kernel could keep its time by the counter that it calls `name`.
bool procfs_has_clock_source(const char *name);

/// The path of the thread's root folder, or NULL if its mounts are ours. The caller frees it.
char *procfs_foreign_root(int tid);

/// arch_of_program(), for the thread's program. Does not allocate.
const struct arch *procfs_arch(int tid, const char **obstacle);

/// Where the heap of brk starts or will start, or 0.
uint64_t procfs_heap_start(int tid);

/// Sets this process's name, and overwrites its arguments, to which nothing may still refer.
void procfs_rename_self(const char *name);

/// Names the cause and the cure, after attaching to `pid` failed with the errno value `code`.
MUST_USE struct error *procfs_explain_refusal(int pid, int code);

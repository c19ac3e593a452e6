#include "target/memory.h"

#include "target/procfs.h"
#include "target/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

/// How long an interrupted thread may take to get a processor.
#define INTERRUPT_PATIENCE NS_PER_S

typedef __typeof__(process_vm_readv) *vm_call;

static ssize_t transfer(vm_call call, int tid, uint64_t address, const void *bytes, size_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	struct iovec ours = { (void *)bytes, size }, theirs = { (void *)(uintptr_t)address, size };
	return call(tid, &ours, 1, &theirs, 1, 0);
}

/// The kernel checks the right to trace before it looks at the address.
static bool may_trace(int tid)
{
	char byte = 0;
	return transfer(process_vm_readv, tid, 0, &byte, 1) >= 0 || errno == EFAULT;
}

int memory_open(struct memory *memory, int tid)
{
	*memory = (struct memory){ procfs_open(tid, "mem", O_RDWR), -1, tid };
	int code = memory->fd < 0 ? errno : 0;
	if (code && (code != EACCES || !may_trace(tid)))
		return code;
	memory->maps_fd = procfs_open(tid, "maps", O_RDONLY);
	return 0;
}

void memory_close(struct memory *memory)
{
	fd_cleanup(&memory->fd);
	fd_cleanup(&memory->maps_fd);
	*memory = (struct memory){ -1, -1, 0 };
}

static bool peek_word(int tid, uint64_t address, long *word)
{
	errno = 0;
	*word = ptrace(PTRACE_PEEKTEXT, tid, (uintptr_t)address, 0);
	return !errno;
}

/// Reads what the program itself cannot, such as code that is only executable.
static size_t peek(int tid, uint64_t address, uint8_t *bytes, size_t size)
{
	long word;
	size_t done = 0;
	while (done < size && peek_word(tid, align_down(address + done, sizeof(word)), &word)) {
		size_t skip = (address + done) % sizeof(word);
		size_t part = MIN(size - done, sizeof(word) - skip);
		memcpy(bytes + done, (uint8_t *)&word + skip, part);
		done += part;
	}
	return done;
}

size_t memory_read_some(const struct memory *memory, uint64_t address, void *bytes, size_t size)
{
	ssize_t got = memory->fd >= 0
			      ? pread(memory->fd, bytes, size, (off_t)address)
			      : transfer(process_vm_readv, memory->tid, address, bytes, size);
	size_t done = got < 0 ? 0 : (size_t)got;
	if (memory->fd < 0)
		done += peek(memory->tid, address + done, (uint8_t *)bytes + done, size - done);
	return done;
}

size_t memory_read_as_program(const struct memory *memory, uint64_t address, void *bytes,
			      size_t size)
{
	ssize_t got = transfer(process_vm_readv, memory->tid, address, bytes, size);
	// The call can be missing, or forbidden once the program has changed its user.
	if (got < 0 && errno != EFAULT)
		return memory_read_some(memory, address, bytes, size);
	return got < 0 ? 0 : (size_t)got;
}

uint64_t memory_read_word(const struct memory *memory, uint64_t address, size_t size)
{
	uint64_t word = 0; // Every target is little-endian.
	return memory_read(memory, address, &word, size) ? word : 0;
}

static bool poke(int tid, uint64_t address, const uint8_t *bytes, size_t size)
{
	while (size) {
		long before, word;
		uint64_t start = align_down(address, sizeof(word));
		size_t skip = address - start, part = MIN(size, sizeof(word) - skip);
		if (!peek_word(tid, start, &before))
			return false;
		word = before;
		memcpy((uint8_t *)&word + skip, bytes, part);
		if (word != before && ptrace(PTRACE_POKETEXT, tid, (uintptr_t)start, word))
			return false;
		address += part;
		bytes += part;
		size -= part;
	}
	return true;
}

/// One that is stopped at an exec has left the address space that we know it by.
static void keep_if_stopped(void *context, int tid)
{
	int *found = context;
	siginfo_t info;
	enum stop_kind kind = *found ? STOP_GONE : tracee_inspect(tid, &info);
	if (kind != STOP_GONE && kind != STOP_EXEC)
		*found = tid;
}

static void interrupt_and_keep(void *context, int tid)
{
	int *found = context;
	struct thread_status status;
	siginfo_t info;
	if (*found || tracee_inspect(tid, &info) == STOP_EXEC)
		return;
	tracee_interrupt(tid);
	// A thread in state D may sleep on for ever.
	for (uint64_t end = now_ns() + INTERRUPT_PATIENCE;
	     tracee_inspect(tid, &info) == STOP_GONE && now_ns() < end &&
	     procfs_is_alive(tid, &status) && status.tracer == getpid() && status.state != 'D';)
		usleep(10);
	keep_if_stopped(found, tid);
}

/// Offers `choose` the memory's thread, and then the others of its process. Returns its pick, or 0.
static int find_thread(const struct memory *memory, void (*choose)(void *found, int tid))
{
	int found = 0;
	choose(&found, memory->tid);
	if (!found)
		procfs_each_thread(memory->tid, choose, &found);
	return found;
}

bool memory_write(const struct memory *memory, uint64_t address, const void *bytes, size_t size)
{
	ssize_t written = pwrite(memory->fd, bytes, size, (off_t)address);
	// 0 means that this address space is gone, and the thread may have a new one.
	if (written == (ssize_t)size || !written)
		return written == (ssize_t)size;
	int tid = find_thread(memory, keep_if_stopped);
	if (!tid)
		tid = find_thread(memory, interrupt_and_keep);
	// A poke rewrites a whole word, so it could undo a running thread's store to the rest of
	// it.
	return tid && (transfer(process_vm_writev, tid, address, bytes, size) == (ssize_t)size ||
		       poke(tid, address, bytes, size));
}

bool memory_is_writable(const struct memory *memory)
{
	return memory->fd >= 0 || find_thread(memory, keep_if_stopped);
}

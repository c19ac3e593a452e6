#include "target/memory.h"

#include "target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

int memory_open(struct memory *memory, int tid)
{
	*memory = (struct memory){ procfs_open(tid, "mem", O_RDWR), -1, tid };
	if (memory->fd < 0)
		return errno;
	memory->maps_fd = procfs_open(tid, "maps", O_RDONLY);
	return 0;
}

void memory_close(struct memory *memory)
{
	fd_cleanup(&memory->fd);
	fd_cleanup(&memory->maps_fd);
	memory->fd = memory->maps_fd = -1;
}

size_t memory_read_some(const struct memory *memory, uint64_t address, void *bytes, size_t size)
{
	ssize_t got = pread(memory->fd, bytes, size, (off_t)address);
	return got < 0 ? 0 : (size_t)got;
}

size_t memory_read_as_program(const struct memory *memory, uint64_t address, void *bytes,
			      size_t size)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	struct iovec ours = { bytes, size }, theirs = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv(memory->tid, &ours, 1, &theirs, 1, 0);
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

static bool poke(const struct memory *memory, uint64_t address, const uint8_t *bytes, size_t size)
{
	while (size) {
		long word;
		uint64_t start = align_down(address, sizeof(word));
		size_t skip = address - start, part = MIN(size, sizeof(word) - skip);
		errno = 0;
		word = ptrace(PTRACE_PEEKTEXT, memory->tid, (uintptr_t)start, 0);
		memcpy((uint8_t *)&word + skip, bytes, part);
		if (errno || ptrace(PTRACE_POKETEXT, memory->tid, (uintptr_t)start, word))
			return false;
		address += part;
		bytes += part;
		size -= part;
	}
	return true;
}

bool memory_write(const struct memory *memory, uint64_t address, const void *bytes, size_t size)
{
	ssize_t written = pwrite(memory->fd, bytes, size, (off_t)address);
	// 0 means that this address space is gone, and the thread may have a new one.
	return written == (ssize_t)size || (written && poke(memory, address, bytes, size));
}

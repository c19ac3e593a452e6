#include "target/pagemap.h"

#include "target/maps.h"
#include "target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

static bool is_present(int fd, uint64_t page)
{
	enum { PRESENT_BIT = 63 };
	uint64_t entry = 0;
	off_t offset = (off_t)(page / page_size() * sizeof(entry));
	return pread(fd, &entry, sizeof(entry), offset) > 0 && entry >> PRESENT_BIT;
}

/// Whether the page may hold memory, as opposed to nothing or a device's registers.
static bool may_be_memory(const struct memory *memory, uint64_t page)
{
	if (!maps_range_at(memory, page).end)
		return false;
	SCOPED(maps) struct maps maps;
	maps_read(memory, &maps);
	const struct mapping *mapping = maps_find(&maps, page);
	const char *path = mapping ? mapping->path : "";
	if (starts_with(path, "/dev/"))
		return starts_with(path, "/dev/shm/") || starts_with(path, "/dev/hugepages") ||
		       !strcmp(path, "/dev/zero");
	return !starts_with(path, "/sys/") && !starts_with(path, "anon_inode:");
}

/// Has the kernel bring the page in, if it can do so by itself.
static bool bring_in(const struct memory *memory, uint64_t page)
{
	char byte;
	if (memory->fd >= 0)
		return memory_read(memory, page, &byte, 1);
	errno = 0;
	ptrace(PTRACE_PEEKDATA, memory->tid, (uintptr_t)page, 0);
	return !errno;
}

static bool is_ready(const struct pagemap *pagemap, const struct memory *memory, uint64_t page)
{
	// Without the table, every read would need the list of mappings.
	if (pagemap->fd < 0)
		return bring_in(memory, page);
	return is_present(pagemap->fd, page) ||
	       (may_be_memory(memory, page) && bring_in(memory, page));
}

size_t pagemap_read(struct pagemap *pagemap, uint32_t space, const struct memory *memory,
		    uint64_t address, void *bytes, size_t size)
{
	if (pagemap->space != space) {
		if (pagemap->space)
			fd_cleanup(&pagemap->fd);
		*pagemap = (struct pagemap){ space, procfs_open(memory->tid, "pagemap", O_RDONLY) };
	}
	uint64_t step = page_size(), ready = 0;
	while (ready < size && is_ready(pagemap, memory, align_down(address + ready, step)))
		ready += step - (address + ready) % step;
	return ready ? memory_read_as_program(memory, address, bytes, (size_t)MIN(ready, size)) : 0;
}

#include "base/base.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static void *checked(void *block)
{
	if (!block) {
		fputs("ptr-trace: out of memory\n", stderr);
		abort();
	}
	return block;
}

void fd_cleanup(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

void heap_cleanup(void *variable)
{
	free(*(void **)variable);
}

void *mem_alloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *mem_zeroed(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *mem_resize(void *block, size_t count, size_t size)
{
	size_t total;
	if (__builtin_mul_overflow(count, size, &total))
		return checked(NULL);
	return checked(realloc(block, total ? total : 1));
}

void *mem_copy(const void *bytes, size_t size)
{
	void *copy = mem_alloc(size);
	if (size)
		memcpy(copy, bytes, size);
	return copy;
}

char *text_copy(const char *text)
{
	return checked(strdup(text));
}

char *text_copy_n(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *text_vformat(const char *format, va_list arguments)
{
	char *text;
	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
	return FORMATTED(format);
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint32_t page_size(void)
{
	return (uint32_t)sysconf(_SC_PAGESIZE);
}

int temporary_file_open(void)
{
	const char *folder = getenv("TMPDIR");
	int fd = open(folder && *folder ? folder : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	return fd >= 0 ? fd : memfd_create("ptr-trace", MFD_CLOEXEC);
}

bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

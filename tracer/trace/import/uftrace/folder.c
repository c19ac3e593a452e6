#include "trace/import/uftrace/folder.h"

#include "base/escape.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/// For a file that is read whole. It may be a sparse one, of any size.
#define LARGEST_FILE (UINT64_C(1) << (sizeof(size_t) < 8 ? 28 : 32))

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct error *folder_open(struct folder *folder, int fd, const char *path, struct warner damage)
{
	*folder = (struct folder){ fd, damage, { 0 } };
	int copy = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = copy < 0 ? NULL : fdopendir(copy);
	if (!listing) {
		struct error *error = error_os(errno, "cannot read %s", path);
		fd_cleanup(&copy);
		return error;
	}
	for (const struct dirent *entry; (entry = readdir(listing));)
		VEC_PUSH(&folder->names, text_copy(entry->d_name));
	closedir(listing);
	VEC_SORT(&folder->names, compare_names);
	return NULL;
}

void folder_close(struct folder *folder)
{
	VEC_EACH(name, &folder->names)
		free(*name);
	VEC_FREE(&folder->names);
}

bool folder_has(const struct folder *folder, const char *name)
{
	return folder->names.count && bsearch(&name, folder->names.items, folder->names.count,
					      sizeof(name), compare_names);
}

bool name_is_framed(const char *name, const char *start, const char *end)
{
	size_t length = strlen(name);
	return length > strlen(start) + strlen(end) && starts_with(name, start) &&
	       !strcmp(name + length - strlen(end), end);
}

int folder_open_file(const struct folder *folder, const char *name)
{
	// The listing keeps a name from the files, which may hold a slash, inside the folder.
	if (!folder_has(folder, name)) {
		warner_say(&folder->damage, "%s is missing", name);
		return -1;
	}
	struct stat status;
	int fd = openat(folder->fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode))
		return fd;
	warner_say(&folder->damage, "cannot read %s: %s", name,
		   fd < 0 ? strerror(errno) : "it is not a regular file");
	fd_cleanup(&fd);
	return -1;
}

bool folder_read(const struct folder *folder, const char *name, struct buffer *out)
{
	SCOPED(fd) int fd = folder_open_file(folder, name);
	struct stat status;
	if (fd < 0 || fstat(fd, &status))
		return false;
	if ((uint64_t)status.st_size >= LARGEST_FILE) {
		warner_say(&folder->damage, "%s is too large to be read", name);
		return false;
	}
	for (size_t left = (size_t)status.st_size; left;) {
		ssize_t size = read(fd, buffer_reserve(out, left), left);
		if (size < 0)
			warner_say(&folder->damage, "cannot read %s: %s", name, strerror(errno));
		if (size <= 0)
			break;
		out->size += (size_t)size;
		left -= (size_t)size;
	}
	return true;
}

struct lines lines_open(const struct folder *folder, const char *name)
{
	struct lines lines = { .folder = folder, .name = name };
	lines.is_read = folder_read(folder, name, &lines.text);
	return lines;
}

char *lines_next(struct lines *lines)
{
	while (lines->at < lines->text.size) {
		char *line = (char *)lines->text.bytes + lines->at;
		char *end = memchr(line, '\n', lines->text.size - lines->at);
		lines->at = end ? lines->at + (size_t)(end - line) + 1 : lines->text.size;
		lines->number++;
		if (!end || memchr(line, 0, (size_t)(end - line))) {
			lines_reject(lines);
			continue;
		}
		end[end > line && end[-1] == '\r' ? -1 : 0] = 0;
		if (*line)
			return line;
	}
	return NULL;
}

void lines_reject(struct lines *lines)
{
	if (!lines->rejected++)
		lines->first_rejected = lines->number;
}

void lines_close(struct lines *lines)
{
	if (lines->rejected == 1)
		warner_say(&lines->folder->damage, "line %zu of %s is damaged and is left out",
			   lines->first_rejected, lines->name);
	else if (lines->rejected)
		warner_say(&lines->folder->damage,
			   "%zu lines of %s, from line %zu on, are damaged and are left out",
			   lines->rejected, lines->name, lines->first_rejected);
	buffer_deinit(&lines->text);
}

bool line_is_text(const char *line)
{
	for (size_t size; *line; line += size) {
		uint32_t character = (unsigned char)*line;
		size = character < 0x80 ? 1 : utf8_decode(line, &character);
		if (!size || character == 0x7f || (character < ' ' && character != '\t'))
			return false;
	}
	return true;
}

char *line_after(char *line, const char *start)
{
	return starts_with(line, start) ? line + strlen(start) : NULL;
}

bool line_take_number(char **text, int base, uint64_t *out)
{
	char *end;
	if (!isxdigit((unsigned char)**text))
		return false;
	*out = strtoull(*text, &end, base);
	if (end == *text)
		return false;
	*text = end + (*end == ' ');
	return true;
}

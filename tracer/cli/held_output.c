#include "cli/held_output.h"

#include "cli/message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct error *held_output_begin(struct held_output *held)
{
	const char *folder = getenv("TMPDIR");
	SCOPED(heap)
	char *path =
		text_format("%s/ptr-trace-output.XXXXXX", folder && *folder ? folder : P_tmpdir);
	SCOPED(fd)
	int file = mkostemp(path, O_CLOEXEC | O_APPEND),
	    null = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return error_os(errno, "cannot make %s", path);
	held->path = TAKE(path);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		held->saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
		if (held->saved[fd] >= 0)
			dup2(fd == STDIN_FILENO ? null : file, fd);
	}
	return NULL;
}

void held_output_forked(struct held_output *held)
{
	for (int fd = STDIN_FILENO; held->path && fd <= STDERR_FILENO; fd++) {
		if (held->saved[fd] >= 0)
			dup2(held->saved[fd], fd);
		fd_cleanup(&held->saved[fd]);
	}
}

void held_output_end(struct held_output *held, bool has_ended)
{
	SCOPED(heap) char *path = TAKE(held->path);
	if (path && !has_ended)
		message_say("the program's output goes to %s", path);
	if (!path || !has_ended)
		return;
	SCOPED(fd) int file = open(path, O_RDONLY | O_CLOEXEC);
	char bytes[16384];
	for (ssize_t size; (size = read(file, bytes, sizeof(bytes))) > 0;)
		fwrite(bytes, 1, (size_t)size, stdout);
	fflush(stdout);
	unlink(path);
}

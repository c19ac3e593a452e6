#include "cli/message.h"

#include "base/debug.h"
#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static void say_to(int fd, const char *text)
{
	SCOPED(sink) struct sink sink = { .fd = fd };
	sink_text(&sink, "ptr-trace: ");
	sink_escaped(&sink, text);
	sink_text(&sink, "\n");
	sink_flush(&sink);
}

void message_say(const char *format, ...)
{
	SCOPED(heap) char *text = FORMATTED(format);
	say_to(debug_settings.log_fd, text);
}

/// As a trace or a program does, which a slip of the hand may have named.
static bool holds_binary(const char *path)
{
	char start[64];
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	ssize_t size = fd < 0 ? 0 : pread(fd, start, sizeof(start), 0);
	return size > 0 && memchr(start, 0, (size_t)size);
}

struct error *message_log_to(const char *path)
{
	if (holds_binary(path))
		return error_new("--logfile %s is not a file of text", path);
	SCOPED(fd) int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666);
	// A standard descriptor that is closed must stay so for the program.
	int log = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (log < 0)
		return error_os(errno, "cannot write --logfile %s", path);
	if (debug_settings.log_fd != STDERR_FILENO)
		close(debug_settings.log_fd);
	debug_settings.log_fd = log;
	return NULL;
}

int message_fail(struct error *error, int status)
{
	if (!error)
		return STATUS_OK;
	say_to(debug_settings.log_fd, error->message);
	if (debug_settings.log_fd != STDERR_FILENO)
		say_to(STDERR_FILENO, error->message);
	error_free(error);
	return status;
}

static void say_warning(void *context, const char *message)
{
	message_say("%s", message);
}

const struct warner message_warner = { .emit = say_warning };

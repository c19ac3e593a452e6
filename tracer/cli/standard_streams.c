#include "cli/standard_streams.h"

#include "base/debug.h"
#include "base/worker.h"
#include "cli/trace_file.h"
#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define POLL_INTERVAL_MS 20

struct arrival {
	struct sink file;
	int read_error; ///< An errno value, or 0.
	pthread_t copier;
	bool has_copier;
	bool has_ended, is_closing; ///< Atomic.
};

struct error *standard_output_take(int *fd, bool *is_pipe)
{
	struct stat output, messages;
	if (fstat(STDOUT_FILENO, &output) ||
	    (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return error_new("-d - writes the trace to standard output, which is closed");
	if (isatty(STDOUT_FILENO))
		return error_new(
			"-d - would write the trace to a terminal; send it to a file or a pipe, and use ssh without -t");
	if (!S_ISCHR(output.st_mode) && !fstat(STDERR_FILENO, &messages) &&
	    is_same_file(&output, &messages))
		return error_new(
			"-d - would mix the trace with messages; send standard error somewhere else");
	*is_pipe = !S_ISREG(output.st_mode);
	*fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (*fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return error_os(errno, "cannot write to " STANDARD_OUTPUT_NAME);
	return NULL;
}

static void *copy_input(void *context)
{
	struct arrival *arrival = context;
	struct sink *file = &arrival->file;
	while (!file->error && !__atomic_load_n(&arrival->is_closing, __ATOMIC_ACQUIRE)) {
		struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
		if (poll(&input, 1, POLL_INTERVAL_MS) <= 0)
			continue;
		char *room = sink_reserve(file, SINK_FLUSH_SIZE);
		ssize_t size = read(STDIN_FILENO, room, SINK_FLUSH_SIZE);
		if (size < 0 && (errno == EINTR || errno == EAGAIN))
			continue;
		if (size <= 0) {
			arrival->read_error = size ? errno : 0;
			break;
		}
		sink_commit(file, room + size);
		sink_flush(file);
	}
	__atomic_store_n(&arrival->has_ended, true, __ATOMIC_RELEASE);
	return NULL;
}

static struct error *arrival_new(struct arrival **out)
{
	if (fcntl(STDIN_FILENO, F_GETFL) < 0 || isatty(STDIN_FILENO))
		return error_new("-d - reads a trace from standard input, which is %s",
				 isatty(STDIN_FILENO) ? "a terminal" : "closed");
	int fd = temporary_file_open();
	if (fd < 0)
		return error_os(errno, "cannot make a temporary file for " STANDARD_INPUT_NAME);
	*out = NEW(struct arrival);
	(*out)->file.fd = fd;
	return NULL;
}

struct error *standard_input_read(int *fd)
{
	struct stat status;
	if (!fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode) &&
	    !lseek(STDIN_FILENO, 0, SEEK_CUR)) {
		*fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		return *fd < 0 ? error_os(errno, "cannot read " STANDARD_INPUT_NAME) : NULL;
	}
	struct arrival *arrival = NULL;
	TRY(arrival_new(&arrival));
	ASSERT(arrival);
	copy_input(arrival);
	*fd = arrival->file.fd;
	arrival->file.fd = -1;
	return arrival_close(arrival);
}

struct error *arrival_open(struct arrival **out, int *fd)
{
	struct arrival *arrival = NULL;
	TRY(arrival_new(&arrival));
	ASSERT(arrival);
	int code = worker_start(&arrival->copier, copy_input, arrival);
	arrival->has_copier = !code;
	if (code) {
		error_free(arrival_close(arrival));
		return error_os(code, "cannot start a thread to read " STANDARD_INPUT_NAME);
	}
	*fd = arrival->file.fd;
	*out = arrival;
	return NULL;
}

bool arrival_has_ended(void *arrival)
{
	return __atomic_load_n(&((struct arrival *)arrival)->has_ended, __ATOMIC_ACQUIRE);
}

struct error *arrival_close(struct arrival *arrival)
{
	if (!arrival)
		return NULL;
	__atomic_store_n(&arrival->is_closing, true, __ATOMIC_RELEASE);
	if (arrival->has_copier)
		pthread_join(arrival->copier, NULL);
	struct error *error =
		arrival->read_error
			? error_os(arrival->read_error, "cannot read " STANDARD_INPUT_NAME)
		: arrival->file.error
			? error_os(arrival->file.error, "cannot keep " STANDARD_INPUT_NAME
							" in a temporary file in TMPDIR")
			: NULL;
	fd_cleanup(&arrival->file.fd);
	sink_deinit(&arrival->file);
	free(arrival);
	return error;
}

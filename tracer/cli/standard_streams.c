#include "cli/standard_streams.h"

#include "base/debug.h"
#include "base/worker.h"
#include "cli/message.h"
#include "cli/trace_file.h"
#include "output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define POLL_INTERVAL_MS 20
#define HINT_DELAY NS_PER_S

static bool is_interrupted; ///< Atomic.

struct arrival {
	const char *name;
	int source;
	struct sink file;
	int read_error; ///< An errno value, or 0.
	pthread_t copier;
	bool has_copier;
	bool has_ended, is_closing; ///< Atomic.
	struct sigaction old_sigint;
	uint64_t hint_time; ///< When to say why Ctrl-C has not ended us. 0 until it is pressed.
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

static void note_interrupt(int number)
{
	__atomic_store_n(&is_interrupted, true, __ATOMIC_RELAXED);
}

/// The terminal sends Ctrl-C to the recorder too, which then finishes its trace. So the first one
/// leaves us reading.
static void outlast_interrupt(struct arrival *arrival)
{
	is_interrupted = false;
	sigaction(SIGINT, NULL, &arrival->old_sigint);
	if (arrival->old_sigint.sa_handler == SIG_DFL)
		sigaction(SIGINT,
			  &(struct sigaction){ .sa_handler = note_interrupt,
					       .sa_flags = SA_RESETHAND | SA_RESTART },
			  NULL);
}

static void explain_long_wait(struct arrival *arrival)
{
	if (!__atomic_load_n(&is_interrupted, __ATOMIC_RELAXED))
		return;
	if (!arrival->hint_time)
		arrival->hint_time = now_ns() + HINT_DELAY;
	if (now_ns() < arrival->hint_time)
		return;
	message_say("reading %s to its end; press Ctrl-C again to quit", arrival->name);
	arrival->hint_time = UINT64_MAX;
}

static void *copy_input(void *context)
{
	struct arrival *arrival = context;
	struct sink *file = &arrival->file;
	while (!file->error && !__atomic_load_n(&arrival->is_closing, __ATOMIC_ACQUIRE)) {
		explain_long_wait(arrival);
		// A FIFO is not ready until it has had a writer.
		struct pollfd input = { arrival->source, POLLIN, 0 };
		if (poll(&input, 1, POLL_INTERVAL_MS) <= 0)
			continue;
		char *room = sink_reserve(file, SINK_FLUSH_SIZE);
		ssize_t size = read(arrival->source, room, SINK_FLUSH_SIZE);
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

bool names_stream(const char *path)
{
	struct stat status;
	return names_standard_stream(path) || (!stat(path, &status) && S_ISFIFO(status.st_mode));
}

bool names_standard_input(const char *path)
{
	struct stat named, input;
	return names_standard_stream(path) ||
	       (!stat(path, &named) && !fstat(STDIN_FILENO, &input) &&
		is_same_file(&named, &input));
}

static struct error *open_source(const char *path, int *fd)
{
	bool is_input = names_standard_input(path);
	if (is_input && (fcntl(STDIN_FILENO, F_GETFL) < 0 || isatty(STDIN_FILENO)))
		return error_new("-d - reads a trace from standard input, which is %s",
				 isatty(STDIN_FILENO) ? "a terminal" : "closed");
	*fd = is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
		       : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return *fd < 0 ? error_os(errno, "cannot open %s", input_name(path)) : NULL;
}

static struct error *arrival_new(const char *path, struct arrival **out)
{
	SCOPED(fd) int source = -1;
	TRY(open_source(path, &source));
	int fd = temporary_file_open();
	if (fd < 0)
		return error_os(errno, "cannot make a temporary file for %s", input_name(path));
	*out = NEW(struct arrival);
	**out = (struct arrival){ .name = input_name(path), .source = source, .file.fd = fd };
	source = -1;
	outlast_interrupt(*out);
	return NULL;
}

struct error *stream_read(const char *path, int *fd)
{
	struct stat status;
	if (names_standard_stream(path) && !fstat(STDIN_FILENO, &status) &&
	    S_ISREG(status.st_mode) && !lseek(STDIN_FILENO, 0, SEEK_CUR))
		return open_source(path, fd);
	struct arrival *arrival = NULL;
	TRY(arrival_new(path, &arrival));
	ASSERT(arrival);
	copy_input(arrival);
	*fd = arrival->file.fd;
	arrival->file.fd = -1;
	return arrival_close(arrival);
}

struct error *arrival_open(const char *path, struct arrival **out, int *fd)
{
	struct arrival *arrival = NULL;
	TRY(arrival_new(path, &arrival));
	ASSERT(arrival);
	int code = worker_start(&arrival->copier, copy_input, arrival);
	arrival->has_copier = !code;
	if (code) {
		error_free(arrival_close(arrival));
		return error_os(code, "cannot start a thread to read %s", input_name(path));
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
	sigaction(SIGINT, &arrival->old_sigint, NULL);
	struct error *error =
		arrival->read_error ? error_os(arrival->read_error, "cannot read %s", arrival->name)
		: arrival->file.error
			? error_os(arrival->file.error,
				   "cannot keep %s in a temporary file in TMPDIR", arrival->name)
			: NULL;
	fd_cleanup(&arrival->source);
	fd_cleanup(&arrival->file.fd);
	sink_deinit(&arrival->file);
	free(arrival);
	return error;
}

#include "cli/destination.h"

#include "cli/message.h"
#include "cli/trace_file.h"
#include "target/procfs.h"
#include "trace/read/reader.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRIVATE_MODE 0600

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);
	return value && *value;
}

static struct error *check_not_among(const char *path, const struct stat *output,
				     const char *const *inputs)
{
	struct stat input;
	for (; inputs && *inputs; inputs++) {
		if (!stat(*inputs, &input) && is_same_file(&input, output))
			return error_new("-o %s would overwrite %s, which this command uses", path,
					 *inputs);
	}
	return NULL;
}

static struct error *check_is_no_input(const struct output_options *options, int fd)
{
	const char *path = options->path;
	struct stat output, input;
	if (fstat(fd, &output) || !S_ISREG(output.st_mode))
		return NULL;
	TRY(check_not_among(path, &output, options->inputs));
	TRY(check_not_among(path, &output, options->option_files ? *options->option_files : NULL));
	if (output.st_size && !fstat(STDIN_FILENO, &input) && is_same_file(&input, &output))
		return error_new("-o %s would overwrite the standard input", path);
	for (size_t i = 0; i < options->pid_count; i++) {
		if (procfs_uses_file(procfs_live_thread(options->pids[i]), &output))
			return error_new("-o %s would overwrite a file that process %d uses", path,
					 options->pids[i]);
	}
	// Which libraries and debug files will be read is not known yet, but no output is ELF.
	char magic[SELFMAG] = "";
	SCOPED(fd) int contents = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (read(contents, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		return error_new("-o %s would overwrite a program, a library or a debug file",
				 path);
	if (trace_file_is_being_written(contents) && !memcmp(magic, TRACE_MAGIC, SELFMAG))
		return error_new("-o %s would overwrite a trace that is being recorded", path);
	return NULL;
}

static struct error *open_file(const struct output_options *options, int *out, mode_t *final_mode)
{
	const char *path = options->path;
	bool is_new = access(path, F_OK);
	SCOPED(fd) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, PRIVATE_MODE);
	if (fd < 0)
		return error_os(errno, "cannot write to %s", path);
	struct error *error = check_is_no_input(options, fd);
	if (error) {
		if (is_new)
			unlink(path);
		return error;
	}
	mode_t mask = umask(0);
	umask(mask);
	*final_mode = is_new ? 0666 & ~mask : 0;
	*out = fd;
	fd = -1;
	return NULL;
}

/// A copy of the standard output or error if `path` names its file, as /dev/stderr does. Else -1.
/// The shell has chosen whether that is emptied or appended to.
static int copy_own_stream(const char *path)
{
	struct stat named, stream;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && !stat(path, &named); fd++) {
		if (!fstat(fd, &stream) && S_ISREG(stream.st_mode) && is_same_file(&named, &stream))
			return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	}
	return -1;
}

struct error *destination_open(const struct output_options *options, struct destination **out)
{
	mode_t final_mode = 0;
	const char *path = options->path && strcmp(options->path, "-") != 0 ? options->path : NULL;
	int fd = path ? copy_own_stream(path) : STDOUT_FILENO;
	bool is_ours = fd < 0;
	if (is_ours)
		TRY(open_file(options, &fd, &final_mode));

	const char *terminal_type = getenv("TERM");
	struct destination *destination = NEW(struct destination);
	destination->path = path;
	destination->final_mode = final_mode;
	destination->is_emptied = is_ours;
	destination->terminal = isatty(fd);
	bool capable = destination->terminal && terminal_type && strcmp(terminal_type, "dumb") != 0;
	destination->wants_pager = capable && !path && !options->no_pager;
	destination->sink.fd = fd;
	destination->sink.color = options->color == COLOR_ALWAYS ||
				  (options->color == COLOR_AUTO && capable && !is_set("NO_COLOR"));
	*out = destination;
	return NULL;
}

struct error *destination_check_apart(const struct output_options *options, int fd)
{
	struct stat input, output;
	if (!options->path || fstat(fd, &input) || stat(options->path, &output))
		return NULL;
	if (is_same_file(&input, &output))
		return error_new("-o %s is the trace itself", options->path);
	SCOPED(heap) char *real = S_ISDIR(input.st_mode) ? realpath(options->path, NULL) : NULL;
	if (real && output.st_size && !fstatat(fd, path_name(real), &input, 0) &&
	    is_same_file(&input, &output))
		return error_new("-o %s would overwrite a file in the recording's folder",
				 options->path);
	return NULL;
}

void destination_protect_values(struct destination *destination, const struct reader *reader)
{
	if (!destination->path || destination->holds_values)
		return;
	VEC_EACH(function, &reader->functions)
		destination->holds_values |= function->signature != NULL;
	struct stat status;
	int fd = destination->sink.fd;
	if (destination->holds_values && !fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    fchmod(fd, PRIVATE_MODE))
		message_say("%s will hold captured values, but cannot be made private: %s",
			    destination->path, strerror(errno));
}

/// With no pager to be had, output simply goes to the terminal.
static void start_pager(struct destination *destination)
{
	char *chosen = getenv("PAGER");
	int ends[2];
	if ((chosen && !*chosen) || pipe2(ends, O_CLOEXEC))
		return;

	// Quit if it fits on one screen, pass colours, and leave the text on the screen.
	setenv("LESS", "FRX", 0);
	char *shell[] = { "sh", "-c", chosen, NULL }, *less[] = { "less", NULL };
	char **command = chosen ? shell : less;
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	if (posix_spawnp(&destination->pager, command[0], &actions, NULL, command, environ)) {
		destination->pager = 0;
		close(ends[1]);
	} else {
		destination->sink.fd = ends[1];
	}
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
}

void destination_empty(struct destination *destination)
{
	struct sink *sink = &destination->sink;
	struct stat status;
	if (destination->is_emptied && !fstat(sink->fd, &status) && S_ISREG(status.st_mode) &&
	    ftruncate(sink->fd, 0))
		sink->error = errno;
	destination->is_emptied = false;
}

struct sink *destination_begin(struct destination *destination, bool paged)
{
	struct sink *sink = &destination->sink;
	if (destination->begun)
		return sink;
	destination->begun = true;
	destination_empty(destination);
	if (paged && destination->wants_pager)
		start_pager(destination);
	sigaction(SIGPIPE, &(struct sigaction){ .sa_handler = SIG_IGN }, &destination->old_sigpipe);
	return sink;
}

/// Ctrl-C is then meant for the pager, and the shell must not get the terminal back before it ends.
static void wait_for_pager(pid_t pager)
{
	struct sigaction old;
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = SIG_IGN }, &old);
	while (waitpid(pager, NULL, 0) < 0 && errno == EINTR)
		continue;
	sigaction(SIGINT, &old, NULL);
}

struct error *destination_close(struct destination *destination)
{
	if (!destination)
		return NULL;
	struct sink *sink = &destination->sink;
	sink_flush(sink);
	if (destination->final_mode && !destination->holds_values)
		fchmod(sink->fd, destination->final_mode);
	if ((destination->path || destination->pager) && close(sink->fd) && !sink->error)
		sink->error = errno;
	if (destination->pager)
		wait_for_pager(destination->pager);
	if (destination->begun)
		sigaction(SIGPIPE, &destination->old_sigpipe, NULL);

	struct error *error = NULL;
	if (sink->error && sink->error != EPIPE)
		error = error_os(sink->error, "cannot write to %s",
				 destination->path ? destination->path : "standard output");
	sink_deinit(sink);
	free(destination);
	return error;
}

void destination_discard(struct destination *destination)
{
	error_free(destination_close(destination));
}

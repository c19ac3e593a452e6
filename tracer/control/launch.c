#include "control/launch.h"

#include "control/channel.h"
#include "policy/survey.h"
#include "target/procfs.h"
#include "target/tracee.h"

#include <errno.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

_Noreturn static void run_child(const struct record_config *config, const char *path, int socket)
{
	char *const *program = config->program;
	// Under Yama this lets the front's other child, the controller, attach.
	prctl(PR_SET_PTRACER, getppid());
	char go = 0;
	if (send(socket, &go, 1, MSG_NOSIGNAL) == 1 && recv(socket, &go, 1, 0) == 1) {
		execvp(program[0], program);
		// `path` is in the current folder, if it is not in PATH.
		if ((errno == ENOENT || errno == EACCES) && strchr(path, '/'))
			execvp(path, program);
		int code = errno;
		send(socket, &code, sizeof(code), MSG_NOSIGNAL);
	}
	_exit(127);
}

struct error *launch_fork(const struct record_config *config, int *pid, int *socket)
{
	char *const *program = config->program;
	TRY(survey_check_architecture(program[0]));
	SCOPED(heap) char *path = survey_find_program(program[0]);
	// The child inherits it, and it takes effect at an exec.
	int persona = config->no_randomize_addr ? personality(UINT32_MAX) : 0;
	if (config->no_randomize_addr &&
	    (persona < 0 || personality((unsigned)persona | ADDR_NO_RANDOMIZE) < 0))
		return error_os(errno, "cannot switch off address randomization for %s",
				program[0]);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "cannot start %s", program[0]);
	*pid = fork();
	int code = errno;
	if (!*pid) {
		close(ends[0]);
		run_child(config, path, ends[1]);
	}
	if (config->no_randomize_addr)
		personality((unsigned)persona);
	close(ends[1]);
	*socket = ends[0];
	return *pid < 0 ? error_os(code, "cannot start %s", program[0]) : NULL;
}

struct error *launch_seize(int pid, int socket, const char *name)
{
	char go;
	if (recv(socket, &go, 1, 0) != 1)
		return error_new("%s was killed before it started", name);
	int code;
	while ((code = tracee_seize(pid, true)) == EAGAIN)
		continue;
	if (code)
		return error_wrap(procfs_explain_refusal(pid, code), "cannot trace %s", name);
	tracee_interrupt(pid);
	send(socket, &go, 1, MSG_NOSIGNAL);
	return NULL;
}

struct error *launch_failure(int socket, const char *name, int *failure)
{
	int code;
	*failure = FAILURE_TRACING;
	if (recv(socket, &code, sizeof(code), MSG_DONTWAIT) != sizeof(code))
		return error_new("%s was killed before it started", name);

	struct stat file;
	bool has_path = strchr(name, '/') || survey_is_program(name), exists = !stat(name, &file);
	*failure = code == ENOENT && !(has_path && exists) ? FAILURE_NOT_FOUND : FAILURE_CANNOT_RUN;
	if (code == ENOENT && has_path && exists)
		return error_new("cannot run %s: its interpreter is missing", name);
	if (code == ENOENT && !has_path && exists)
		return error_new("cannot run %s: not found in PATH, and ./%s is not executable",
				 name, name);
	if (code == ENOENT && !has_path)
		return error_new("cannot run %s: not found in PATH", name);
	return error_os(has_path && exists && S_ISDIR(file.st_mode) ? EISDIR : code,
			"cannot run %s", name);
}

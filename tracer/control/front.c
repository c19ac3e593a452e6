#include "control/front.h"

#include "base/worker.h"
#include "control/launch.h"
#include "control/rescue.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct front {
	struct front_setup setup;
	struct journal *journal;
	int controller, child;
	uint64_t launched_at;
	int channel, signals;
	/// Signals are heard on a thread of their own, since this one can be stuck on a stalled
	/// terminal or disk. It asks for the detach, and relays each signal from [1] to [0].
	pthread_t listener;
	int relay[2];
	bool listening;
	sigset_t old_mask;
	bool done, rescued, is_abandoned;
	bool program_stopped;
	int pending_stop; ///< A job-control signal that we have yet to act on.
	struct front_outcome outcome;
};

struct heard_signal {
	int number;
	bool ends_recording;
};

static void send_request(const struct front *front, struct request request)
{
	send(front->channel, &request, sizeof(request), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void front_detach(struct front *front)
{
	send_request(front, (struct request){ 0 });
}

void front_abandon(struct front *front)
{
	__atomic_store_n(&front->is_abandoned, true, __ATOMIC_RELEASE);
	front_detach(front);
}

void front_open_function(struct front *front, uint32_t id)
{
	send_request(front, (struct request){ .opens = true, .function = id });
}

/// Leaves an ended program for check_program() to reap.
static bool program_runs(const struct front *front)
{
	siginfo_t end = { 0 };
	return front->child &&
	       !waitid(P_PID, (id_t)front->child, &end, WEXITED | WNOHANG | WNOWAIT) && !end.si_pid;
}

static void hear_signal(const struct front *front, const struct signalfd_siginfo *info)
{
	int signal = (int)info->ssi_signo;
	bool runs = program_runs(front), asks = signal != SIGCHLD && signal != SIGTSTP;
	// What the terminal sends goes to the program too, which decides what it means.
	bool from_terminal = runs && info->ssi_code == SI_KERNEL && signal != SIGHUP;
	struct heard_signal heard = { signal, asks && !from_terminal };
	send(front->relay[1], &heard, sizeof(heard), MSG_DONTWAIT | MSG_NOSIGNAL);
	if (asks)
		send_request(front,
			     (struct request){ runs ? signal : 0, .from_terminal = from_terminal });
}

/// Runs until the other end of the relay is closed.
static void *listen_for_signals(void *context)
{
	const struct front *front = context;
	struct pollfd sources[] = { { front->signals, POLLIN, 0 }, { front->relay[1], 0, 0 } };
	while (poll(sources, COUNT(sources), -1) < 0 || !sources[1].revents) {
		struct signalfd_siginfo info;
		if (read(front->signals, &info, sizeof(info)) == sizeof(info))
			hear_signal(front, &info);
	}
	return NULL;
}

static struct error *start_listener(struct front *front)
{
	int code = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, front->relay)
			   ? errno
			   : worker_start(&front->listener, listen_for_signals, front);
	front->listening = !code;
	return code ? error_os(code, "cannot watch for signals") : NULL;
}

static struct error *block_signals(struct front *front)
{
	static const int ending[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	for (size_t i = 0; i < COUNT(ending); i++) {
		// Under nohup, a hang-up is to be ignored.
		struct sigaction action;
		if (ending[i] != SIGHUP || sigaction(SIGHUP, NULL, &action) ||
		    action.sa_handler != SIG_IGN)
			sigaddset(&set, ending[i]);
	}
	if (front->child)
		sigaddset(&set, SIGTSTP);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, &front->old_mask);
	front->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return front->signals < 0 ? error_os(errno, "cannot watch for signals") : NULL;
}

static struct error *start_controller(struct front *front, int child_socket)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "cannot start the controller");
	front->channel = ends[0];
	SCOPED(fd) int theirs = ends[1];
	front->controller = fork();
	if (front->controller < 0)
		return error_os(errno, "cannot start the controller");
	if (front->controller)
		return NULL;

	close(front->channel);
	close(front->signals);
	struct controller_setup *setup = &front->setup.controller;
	setup->journal = front->journal;
	setup->channel = theirs;
	setup->child = front->child;
	setup->child_socket = child_socket;
	controller_run(setup);
	_exit(0);
}

struct error *front_open(const struct front_setup *setup, struct front **out)
{
	SCOPED(front) struct front *front = NEW(struct front);
	*front = (struct front){ .setup = *setup,
				 .launched_at = now_ns(),
				 .channel = -1,
				 .signals = -1,
				 .relay = { -1, -1 } };
	sigprocmask(SIG_BLOCK, NULL, &front->old_mask);
	SCOPED(fd) int child_socket = -1;
	if (setup->controller.config->program)
		TRY(launch_fork(setup->controller.config, &front->child, &child_socket));
	TRY(block_signals(front));
	TRY(journal_open(&front->journal));
	TRY(start_controller(front, child_socket));
	TRY(start_listener(front));
	*out = TAKE(front);
	return NULL;
}

void front_close(struct front *front)
{
	fd_cleanup(&front->relay[0]);
	if (front->listening)
		pthread_join(front->listener, NULL);
	fd_cleanup(&front->relay[1]);
	struct signalfd_siginfo stale;
	while (read(front->signals, &stale, sizeof(stale)) > 0)
		continue;
	fd_cleanup(&front->channel);
	fd_cleanup(&front->signals);
	journal_cleanup(&front->journal);
	error_free(front->outcome.error);
	sigprocmask(SIG_SETMASK, &front->old_mask, NULL);
	free(front);
}

static void fail(struct front *front, enum failure failure, struct error *error)
{
	error_free(front->outcome.error);
	front->outcome.failure = failure;
	front->outcome.error = error;
}

/// Has a new controller remove what the killed one has left in a process that can outlive it.
static bool clean_up(const struct front *front, int pid)
{
	struct record_config config = { .pids = { &pid, 1 },
					.selection = front->setup.controller.config->selection,
					.no_sched = true,
					.no_sample = true,
					.only_cleans_up = true,
					.command_line = "" };
	SCOPED(fd) int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct front_setup setup = { .controller = { .config = &config, .trace_fd = null } };
	SCOPED(front) struct front *cleaner = NULL;
	SCOPED(error) struct error *error = front_open(&setup, &cleaner);
	if (error)
		return false;
	struct front_outcome outcome = front_finish(cleaner);
	error_free(outcome.error);
	return !outcome.failure;
}

static void controller_ended(struct front *front)
{
	int status = 0;
	// Its descriptors close before its tracees are released, which a repair must wait for.
	waitpid(front->controller, &status, 0);
	front->done = true;
	if (front->outcome.summarised || front->rescued)
		return;
	const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "Exited";
	if (front->child) {
		fail(front, FAILURE_TRACING,
		     error_new(
			     "the controller was killed (%s), and the program with it, so that it is not left half patched",
			     cause));
		return;
	}
	size_t count, cleaned = 0;
	struct journal_process *processes = journal_processes(front->journal, &count);
	for (size_t i = 0; i < count; i++) {
		if (processes[i].pid && !processes[i].is_exposed) {
			cleaned += clean_up(front, processes[i].pid);
			processes[i].pid = 0;
		}
	}
	struct rescue_outcome outcome = rescue_all(front->journal, true);
	cleaned += outcome.restored;
	fail(front, FAILURE_TRACING,
	     error_new("the controller was killed (%s); the code of %zu process%s is restored%s",
		       cause, cleaned, cleaned == 1 ? "" : "es",
		       outcome.lost ? ", and the rest had ended, perhaps at a breakpoint"
		       : outcome.restored
			       ? ", but a thread that was at a breakpoint may have been harmed"
			       : ""));
}

static void read_report(struct front *front)
{
	struct report report = { 0 };
	if (recv(front->channel, &report, sizeof(report), 0) <= 0) {
		// A request that the controller never read makes one call fail, ahead of its
		// reports.
		if (errno != ECONNRESET)
			controller_ended(front);
		errno = 0;
		return;
	}
	switch (report.kind) {
	case REPORT_WARNING:
	case REPORT_NOTICE:
		warner_say(report.kind == REPORT_WARNING ? &front->setup.warnings
							 : &front->setup.notices,
			   "%s", report.text);
		break;
	case REPORT_STARTED:
		front->outcome.started = true;
		break;
	case REPORT_RESCUED:
		front->rescued = true;
		fail(front, FAILURE_TRACING,
		     error_new(
			     "the controller crashed (%s); the target's code is restored, and it runs on",
			     strsignal(report.code)));
		break;
	case REPORT_DONE:
		if (report.unsaid)
			warner_say(&front->setup.warnings,
				   "%" PRIu64 " more messages came too fast to be shown",
				   report.unsaid);
		front->outcome.started = report.started;
		front->outcome.summarised = true;
		front->outcome.summary = report.summary;
		if (report.code)
			fail(front, (enum failure)report.code, error_new("%s", report.text));
	}
}

static uint64_t ns_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static void check_program(struct front *front)
{
	int status;
	struct rusage usage;
	while (front->child && !front->outcome.program_ended &&
	       wait4(front->child, &status, WNOHANG | WUNTRACED | WCONTINUED, &usage) > 0) {
		front->program_stopped = WIFSTOPPED(status);
		front->outcome.program_ended = WIFEXITED(status) || WIFSIGNALED(status);
		front->outcome.program_status = status;
		front->outcome.times =
			(struct program_times){ now_ns() - front->launched_at,
						ns_of(usage.ru_stime), ns_of(usage.ru_utime) };
	}
	// The shell gets the terminal back only once the program has tidied it and stopped.
	if (front->pending_stop && (front->program_stopped || front->outcome.program_ended)) {
		sigset_t set;
		sigemptyset(&set);
		sigaddset(&set, front->pending_stop);
		raise(front->pending_stop);
		sigprocmask(SIG_UNBLOCK, &set, NULL);
		sigprocmask(SIG_BLOCK, &set, NULL);
		front->pending_stop = 0;
		front->program_stopped = false;
	}
}

static void read_signal(struct front *front)
{
	struct heard_signal heard;
	if (recv(front->relay[0], &heard, sizeof(heard), 0) != sizeof(heard))
		return;
	if (heard.number == SIGTSTP)
		front->pending_stop = heard.number;
	if (heard.ends_recording)
		front->outcome.signal = heard.number;
	check_program(front);
}

static bool take_event(struct front *front, int limit_ms)
{
	struct pollfd sources[] = { { front->relay[0], POLLIN, 0 }, { front->channel, POLLIN, 0 } };
	int ready = poll(sources, front->done ? 1 : 2, limit_ms);
	errno = 0;
	if (sources[0].revents)
		read_signal(front);
	if (sources[1].revents)
		read_report(front);
	return ready;
}

bool front_wait_for_start(struct front *front)
{
	while (!front->done && !front->outcome.started)
		take_event(front, -1);
	return front->outcome.started;
}

void front_wait_for_trace(struct front *front)
{
	while (!front->done)
		take_event(front, -1);
}

struct front_outcome front_finish(struct front *front)
{
	enum { GRACE_MS = 100 };
	front_wait_for_trace(front);
	check_program(front);
	while (front->child && !front->outcome.program_ended &&
	       take_event(front, front->outcome.signal || __atomic_load_n(&front->is_abandoned,
									  __ATOMIC_ACQUIRE)
					 ? GRACE_MS
					 : -1))
		continue;
	struct front_outcome outcome = front->outcome;
	front->outcome.error = NULL;
	return outcome;
}

#include "control/controller.h"

#include "base/worker.h"
#include "control/fetching.h"
#include "control/launch.h"
#include "control/rescue.h"
#include "control/session.h"
#include "policy/attention.h"
#include "source/drain.h"
#include "source/gauges.h"
#include "target/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHORE_INTERVAL (5 * NS_PER_MS)
/// Work that goes through every thread is done less often when there are thousands.
#define CHORE_INTERVAL_PER_TASK (10 * NS_PER_US)
#define DRAIN_INTERVAL_PER_TASK (5 * NS_PER_US)
#define STREAM_FLUSH_INTERVAL (40 * NS_PER_MS)
#define FLUSH_INTERVAL (500 * NS_PER_MS)
#define HINT_THRESHOLD (NS_PER_S / 2)
/// How long to look for the next stop before sleeping. A wake-up costs about this much.
#define SPIN_TIME (60 * NS_PER_US)
/// How long the trace may go without a write before the user is told, and, once the user has
/// asked for the recording to end, before the rest of it is given up.
#define STALL_WORTH_A_WORD NS_PER_S
#define STALL_PATIENCE (5 * NS_PER_S)
#define SHORTEST_NAP (50 * NS_PER_US)
/// How far apart the front and the program may get a signal that was sent to both.
#define SIGNAL_SKEW (200 * NS_PER_MS)
#define LONGEST_NAP (STREAM_FLUSH_INTERVAL / 4)
/// Naps are timed to let the fullest ring fill this far. Looking sooner would fight its writer for
/// cache lines, and each wake-up takes a processor from the target.
#define WORTHWHILE_FILL 0.125

struct controller {
	struct session session;
	const struct controller_setup *setup;
	struct attention attention;
	int signals;
	struct error *error; ///< Why the recording could not start.
	bool front_alive, started, spins, hinted, told_of_children, saw_waits;
	bool asked_to_end, told_of_full_queue;
	bool publishing; ///< `publisher` is running on_start(), which a stalled disk can hold up.
	pthread_t publisher;
	size_t threads_at_start;
	size_t left_out; ///< Descendants that were running before the attach.
	uint64_t next_chores, next_drain, next_flush, leave_at, end_time;
	int leave_signal;
	uint64_t nap;
};

static void pass_warning(void *context, const char *message)
{
	session_say(context, REPORT_WARNING, "%s", message);
}

static void pass_notice(void *context, const char *message)
{
	session_say(context, REPORT_NOTICE, "%s", message);
}

static struct error *become_controller(struct controller *controller)
{
	const struct controller_setup *setup = controller->setup;
	// Apart from the front in name and group, so that whatever kills the front spares us.
	setpgid(0, 0);
	procfs_rename_self("ptrt-control");
	SCOPED(fd) int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	descriptors_keep_back(true);
	// A soft limit that was meant for the program would run us out of memory.
	struct rlimit space;
	if (!getrlimit(RLIMIT_AS, &space))
		setrlimit(RLIMIT_AS, &(struct rlimit){ space.rlim_max, space.rlim_max });

	// Any other signal would end us with the probes in place, so it is a request to detach.
	static const int ignored[] = { SIGPIPE, SIGXFSZ, SIGTSTP, SIGTTIN,  SIGTTOU,
				       SIGUSR1, SIGUSR2, SIGCONT, SIGWINCH, SIGURG };
	sigset_t set;
	sigfillset(&set);
	for (size_t i = 0; i < COUNT(ignored); i++) {
		signal(ignored[i], SIG_IGN);
		sigdelset(&set, ignored[i]);
	}
	rescue_on_crash(setup->journal, &controller->session, setup->channel, &set);
	sigprocmask(SIG_SETMASK, &set, NULL);
	controller->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return controller->signals < 0 ? error_os(errno, "cannot watch for signals") : NULL;
}

static bool may_hold_target(const struct controller *controller)
{
	return controller->session.config->program && !controller->setup->never_waits;
}

/// Whether a launched program is left in its stops until the trace has room for more.
static bool waits_for_room(const struct controller *controller)
{
	const struct session *session = &controller->session;
	return may_hold_target(controller) && session->tasks.count && !session->ending &&
	       writer_is_full(session->engine.writer);
}

static void read_requests(struct controller *controller)
{
	struct signalfd_siginfo signals[8];
	ssize_t size = read(controller->signals, signals, sizeof(signals));
	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*signals); i++) {
		if (signals[i].ssi_signo == SIGCHLD)
			continue;
		controller->asked_to_end = true;
		session_leave(&controller->session);
	}
	if (!controller->front_alive)
		return;
	struct request request = { 0 };
	size = recv(controller->session.channel, &request, sizeof(request), MSG_DONTWAIT);
	if (size < 0 && errno == EAGAIN)
		return;
	controller->front_alive = size > 0;
	if (request.opens) {
		attention_turn_to(&controller->attention, &controller->session.engine,
				  request.function);
		return;
	}
	controller->asked_to_end = true;
	if (request.from_terminal && !waits_for_room(controller) &&
	    !fetching_holds_threads(&controller->session))
		return;
	if (request.signal && !controller->leave_signal) {
		controller->leave_signal = request.signal;
		controller->leave_at = now_ns() + SIGNAL_SKEW;
	} else if (!request.signal) {
		session_leave(&controller->session);
	}
}

static void check_signal_request(struct controller *controller, uint64_t now)
{
	struct session *session = &controller->session;
	if (!controller->leave_signal)
		return;
	uint64_t program_got_it = session->root_signalled_at[controller->leave_signal];
	if (program_got_it + 2 * SIGNAL_SKEW < controller->leave_at) {
		if (now < controller->leave_at)
			return;
		session_leave(session);
	}
	controller->leave_signal = 0;
}

static void *publish(void *context)
{
	const struct controller *controller = context;
	if (controller->setup->on_start)
		controller->setup->on_start(controller->setup->context);
	return NULL;
}

static void announce_start(struct controller *controller)
{
	struct session *session = &controller->session;
	session_say(session, REPORT_STARTED, "%s", "");
	if (session->config->program || session->config->on_stacks)
		return;
	size_t threads = controller->threads_at_start;
	if (!inventory_has_interpreter(&session->engine.inventory))
		engine_warn_unmatched(&session->engine);
	size_t others = session->attached - 1;
	SCOPED(heap)
	char *rest =
		others ? text_format(" and %zu other process%s,", others, others == 1 ? "" : "es")
		       : text_copy("");
	session_say(session, REPORT_NOTICE, "attached to %d%s with %zu thread%s; Ctrl-C detaches",
		    session->root, rest, threads, threads == 1 ? "" : "s");
	if (controller->left_out)
		session_say(session, REPORT_NOTICE,
			    "%zu running child process%s not traced; add --children",
			    controller->left_out, controller->left_out == 1 ? " is" : "es are");
	if (session->config->overhead_by_default)
		session_say(
			session, REPORT_NOTICE,
			"the hottest functions are muted if tracing costs over %g%%; --max-overhead changes that",
			100 * session->config->max_overhead);
}

/// Once the target is being traced, has the trace named, and then says so.
static void follow_start(struct controller *controller)
{
	const struct session *session = &controller->session;
	// An idle process gets all its probes in a moment, and then misses nothing once this is
	// said.
	const struct raising *raising = &session->budget.raising;
	bool is_raising =
		raising_is_due(raising) && now_ns() < raising->quiet_until && session->tasks.count;
	if (session->root_started && !controller->started && !is_raising) {
		controller->started = true;
		controller->threads_at_start = session->tasks.count;
		if (session->config->duration)
			controller->end_time = now_ns() + session->config->duration;
		controller->publishing = !worker_start(&controller->publisher, publish, controller);
		if (!controller->publishing) {
			publish(controller);
			announce_start(controller);
		}
	}
	if (controller->publishing && !pthread_tryjoin_np(controller->publisher, NULL)) {
		controller->publishing = false;
		announce_start(controller);
	}
}

static void check_queue(struct controller *controller)
{
	struct session *session = &controller->session;
	if (session->ending || !writer_is_full(session->engine.writer))
		return;
	if (!controller->told_of_full_queue)
		session_say(session, REPORT_NOTICE,
			    "the trace is not being written fast enough; %s",
			    may_hold_target(controller) ? "the program waits for it"
							: "events are dropped until it catches up");
	controller->told_of_full_queue = true;
	// The records of threads and functions cannot be dropped.
	if (!may_hold_target(controller) &&
	    writer_queued(session->engine.writer) >= 2 * (uint64_t)WRITER_QUEUE_SIZE) {
		session_say(session, REPORT_WARNING,
			    "the trace is still not being written: detaching");
		session_leave(session);
	}
}

static void give_advice(struct controller *controller)
{
	struct session *session = &controller->session;
	// Under --fast, a first hit costs as much as several stops.
	enum { STOPS_PER_FIRST_HIT = 8 };
	const struct engine *engine = &session->engine;
	double saving = 1 - (double)engine->first_hits * STOPS_PER_FIRST_HIT /
				    (double)MAX(engine->stops, 1);
	if (!controller->hinted && !session->config->fast && !session->config->selection.locks &&
	    engine->stopped_time > HINT_THRESHOLD && saving > 0.5) {
		controller->hinted = true;
		session_say(
			session, REPORT_NOTICE,
			"stops have cost the program %.1f s so far; --fast would save about %d%% of that, and -F or -D makes fewer",
			(double)engine->stopped_time / NS_PER_S, MIN((int)(100 * saving), 99));
	}
	if (!controller->told_of_children && session->root_ended && session->tasks.count &&
	    session->attached <= 1 && !session->attach_deadline && !session->ending) {
		controller->told_of_children = true;
		session_say(
			session, REPORT_NOTICE,
			"process %d has ended; following its children until they end, or Ctrl-C detaches",
			session->root);
	}
}

static void do_chores(struct controller *controller, uint64_t now)
{
	struct session *session = &controller->session;
	controller->next_chores =
		now + MAX(CHORE_INTERVAL, session->tasks.count * CHORE_INTERVAL_PER_TASK);
	read_requests(controller);
	check_signal_request(controller, now);
	check_queue(controller);
	if (now >= controller->end_time)
		session_leave(session);
	if (waits_for_room(controller))
		return;
	fetching_chores(session);
	policy_chores(&session->budget, &session->engine);
	engine_chores(&session->engine);
	controller->saw_waits = drain_waits(&session->engine);
	losses_tell_readers(session);
	if (now >= controller->next_flush) {
		descriptors_check(session);
		engine_flush(&session->engine);
		controller->next_flush = now + (controller->setup->streaming ? STREAM_FLUSH_INTERVAL
									     : FLUSH_INTERVAL);
	}
	bool finished = writer_has_stopped(session->engine.writer);
	if (finished && !session->ending)
		session_say(session, REPORT_NOTICE,
			    "a finish trigger has ended the trace; detaching");
	if (finished || (writer_failure(session->engine.writer) && !session->attach_deadline))
		session_leave(session);
	give_advice(controller);
}

static bool spin_for_stop(struct controller *controller)
{
	for (uint64_t end = now_ns() + SPIN_TIME; now_ns() < end;) {
		if (stops_collect(&controller->session.queue, 1))
			return true;
	}
	return false;
}

static void sleep_for(struct controller *controller, uint64_t time)
{
	struct pollfd sources[] = { { controller->signals, POLLIN, 0 },
				    { controller->session.channel, POLLIN, 0 } };
	struct timespec limit = { 0, (long)time };
	if (ppoll(sources, controller->front_alive ? 2 : 1, &limit, NULL) > 0)
		read_requests(controller);
}

/// Does the work that is ready, or waits for some.
static void take_turn(struct controller *controller)
{
	struct session *session = &controller->session;
	if (waits_for_room(controller)) {
		// Each stop gets its time now, so that the wait is not charged to the program.
		stops_collect(&session->queue, SIZE_MAX);
		sleep_for(controller, NS_PER_MS);
		return;
	}
	bool stopped = session_dispatch(session);
	double fill = 0;
	if (session->config->fast && now_ns() >= controller->next_drain) {
		fill = drain_all(&session->engine);
		controller->next_drain =
			fill >= WORTHWHILE_FILL
				? 0
				: now_ns() + session->tasks.count * DRAIN_INTERVAL_PER_TASK;
	}
	double nap = stopped ? 0
			     : (double)controller->nap * WORTHWHILE_FILL /
				       MAX(fill, WORTHWHILE_FILL / 2);
	controller->nap = MIN(MAX((uint64_t)nap, SHORTEST_NAP), LONGEST_NAP);
	if (fill >= WORTHWHILE_FILL || !session->tasks.count ||
	    (stopped && (!controller->spins || spin_for_stop(controller))))
		return;
	// A stop wakes us, and so does a full ring, so a nap only delays what is in the rings.
	bool polling = session->config->fast || session->leaving_spaces ||
		       session->attach_deadline || controller->publishing ||
		       fetching_holds_threads(session);
	uint64_t longest = controller->saw_waits || raising_is_due(&session->budget.raising)
				   ? CHORE_INTERVAL
				   : STREAM_FLUSH_INTERVAL / 2;
	if (session->first_time_out) {
		uint64_t left = session->first_time_out - MIN(session->first_time_out, now_ns());
		longest = MIN(longest, MAX(left, SHORTEST_NAP));
	}
	// The signal of a stop that has not been looked for may have been read already.
	if (session->queue.is_behind)
		longest = MIN(longest,
			      session->queue.next_look - MIN(session->queue.next_look, now_ns()));
	sleep_for(controller, polling ? MIN(controller->nap, longest) : longest);
}

/// Takes ownership of `error`, and gives up the recording unless it is NULL.
static void check_start(struct controller *controller, struct error *error)
{
	if (!error)
		return;
	controller->error = error;
	controller->session.root_left = true;
	session_leave(&controller->session);
}

/// The last thread's death, with the exit status, follows its last stop.
static bool root_is_settled(const struct session *session)
{
	return !session->attach_deadline && (session->root_ended || session->root_left);
}

static void run_loop(struct controller *controller)
{
	struct session *session = &controller->session;
	read_requests(controller);
	while (session->tasks.count || !root_is_settled(session)) {
		if (session->attach_deadline)
			check_start(controller, session_continue_attach(session));
		follow_start(controller);
		take_turn(controller);
		uint64_t now = now_ns();
		waits_end(session, now);
		if (now >= controller->next_chores)
			do_chores(controller, now);
		if (!session->tasks.count && !root_is_settled(session)) {
			// A leader that was a zombie before we came is not ours, and reports
			// nothing.
			session->root_left |= !session->attach_deadline && !stops_expected();
			sleep_for(controller, SHORTEST_NAP);
		}
	}
	follow_start(controller);
}

/// With no thread traced, waits until all that is queued is in the file, or nothing has been
/// written for `patience`, or for STALL_PATIENCE after a request to end.
static void wait_for_writes(struct controller *controller, uint64_t patience)
{
	struct session *session = &controller->session;
	uint64_t progressed_at = now_ns(), left = UINT64_MAX;
	for (bool told = false; left || controller->publishing; follow_start(controller)) {
		uint64_t queued = writer_queued(session->engine.writer);
		if (queued < left)
			progressed_at = now_ns();
		left = queued;
		uint64_t idle = now_ns() - progressed_at;
		if (idle >= patience || (controller->asked_to_end && idle >= STALL_PATIENCE))
			return;
		if (!told && idle > STALL_WORTH_A_WORD) {
			told = true;
			session_say(session, REPORT_NOTICE,
				    "tracing has ended; waiting for the trace to be written%s",
				    controller->asked_to_end ? "" : ", or Ctrl-C gives up");
		}
		if (left || controller->publishing)
			sleep_for(controller, MIN(SHORTEST_NAP + idle / 4, LONGEST_NAP));
	}
}

/// Before an attach nothing is traced yet, so the wait holds up only us.
static void wait_for_debug_files(struct controller *controller)
{
	struct session *session = &controller->session;
	VEC_EACH(entry, &session->roster.entries) {
		while (fetching_start(session, procfs_live_thread(entry->process.pid))) {
			while (fetching_goes_on(session))
				sleep_for(controller, CHORE_INTERVAL);
		}
	}
}

static struct kernel_wishes kernel_wishes_of(const struct session *session,
					     const struct record_config *config)
{
	bool may_lack_frames = config->limit_calls || config->max_overhead > 0 ||
			       session->engine.options.counts_short_calls;
	// They make each stop dearer, and tell of breakpoints nothing but muted functions.
	bool samples = !config->no_sample &&
		       (config->fast || may_lack_frames || config->places == PLACES_ALL);
	return (struct kernel_wishes){
		.waits = !config->no_sched,
		.switches = !config->no_sched || !config->no_sample,
		.samples = samples,
		.kernel_samples = may_lack_frames,
		.syscalls = config->syscalls,
		.least_sample_period =
			samples ? budget_sample_period(&session->budget,
						       config->program ? 0 : session->root)
				: 0,
	};
}

static struct error *start(struct controller *controller)
{
	const struct controller_setup *setup = controller->setup;
	const struct record_config *config = setup->config;
	struct session *session = &controller->session;
	struct engine *engine = &session->engine;
	struct writer_options options = { now_ns(), config->min_duration, config->raw_time,
					  may_hold_target(controller) ? WRITER_QUEUES
								      : WRITER_DROPS };
	TRY(become_controller(controller));
	TRY(inventory_init(&engine->inventory, &config->selection,
			   (struct warner){ pass_warning, session }));
	engine->inventory.notices = (struct warner){ pass_notice, session };
	session->budget.max_overhead = config->max_overhead;
	struct writer *writer;
	TRY(writer_open(setup->trace_fd, &options, &writer));
	TRY(engine_start(engine, writer));
	// A file that takes nothing at all is a reason not to start.
	wait_for_writes(controller, STALL_WORTH_A_WORD);
	if (writer_failure(engine->writer))
		return error_new("%s", writer_failure(engine->writer)->message);
	writer_keep_last(engine->writer, config->last);
	metadata_begin(session);
	kernel_init(engine, kernel_wishes_of(session, config),
		    (struct warner){ pass_notice, session });
	gauges_init(engine);
	engine_calibrate(engine, config->min_duration);
	session->fetching = fetching_new(session, (struct warner){ pass_notice, session });
	if (!config->program) {
		roster_init(&session->roster, config);
		if (!config->children && !config_only_visits(config))
			controller->left_out = roster_count_left_out(&session->roster);
		wait_for_debug_files(controller);
		return session_attach(session);
	}
	task_add(session, setup->child, setup->child, NULL, NULL);
	struct error *error = launch_seize(setup->child, setup->child_socket, config->program[0]);
	if (error)
		task_remove(session, session_task(session, setup->child));
	return error;
}

static struct error *record(struct controller *controller, struct report *report)
{
	struct session *session = &controller->session;
	struct engine *engine = &session->engine;
	report->code = FAILURE_TRACING;
	check_start(controller, start(controller));
	if (engine->writer)
		run_loop(controller);
	SCOPED(error) struct error *error = TAKE(controller->error);
	if (!error && !controller->started)
		error = launch_failure(controller->setup->child_socket, session->config->program[0],
				       &report->code);
	if (!engine->writer)
		return TAKE(error);

	if (!error && !session->config->on_stacks &&
	    (session->config->program || inventory_has_interpreter(&engine->inventory)))
		engine_warn_unmatched(engine);
	if (!error && session->config->on_stacks)
		looking_report(session);
	policy_chores(&session->budget, engine);
	metadata_end(session, &report->summary);
	writer_finish(engine->writer, now_ns());
	wait_for_writes(controller, error ? STALL_WORTH_A_WORD : UINT64_MAX);
	writer_give_up(engine->writer);
	report->summary.totals = writer_totals(engine->writer);
	if (!error && !report->summary.totals.calls)
		inventory_warn_uncalled(&engine->inventory);
	struct error *unwritten = writer_close(engine->writer, now_ns());
	if (!error)
		return unwritten;
	error_free(unwritten);
	return TAKE(error);
}

void controller_run(const struct controller_setup *setup)
{
	cpu_set_t cpus;
	struct controller controller = {
		.session = { .config = setup->config,
			     .channel = setup->channel,
			     .root = setup->child ? setup->child : setup->config->pids.items[0] },
		.setup = setup,
		.front_alive = true,
		// Spinning would use up the share of a processor that a busy machine gives us for
		// stops.
		.spins = setup->config->max_overhead <= 0 &&
			 !sched_getaffinity(0, sizeof(cpus), &cpus) && CPU_COUNT(&cpus) > 1,
		.end_time = UINT64_MAX,
		.nap = SHORTEST_NAP,
	};
	struct session *session = &controller.session;
	const struct record_config *config = setup->config;
	engine_init(&session->engine,
		    (struct engine_options){
			    .fast = config->fast,
			    .no_event = config->no_event,
			    .counts_hits = config->limit_calls || config->max_overhead > 0 ||
					   config->summary,
			    .place_interval = config->places == PLACES_ALL ? 1
					      : config->places		   ? NS_PER_MS
									   : 0,
			    // With no frames, a function would take no level and have no duration.
			    .counts_short_calls =
				    config->summary && !config->selection.filter.depth &&
				    !config->selection.filter.triggers &&
				    !config->selection.filter.callers && !config->min_duration,
			    .call_limit = config->limit_calls });
	session->engine.journal = setup->journal;

	struct report report = { .kind = REPORT_DONE };
	SCOPED(error) struct error *error = record(&controller, &report);
	if (error)
		snprintf(report.text, sizeof(report.text), "%s", error->message);
	else
		report.code = FAILURE_NONE;
	report.started = controller.started;
	report.unsaid = session->unsaid;
	send(setup->channel, &report, sizeof(report), MSG_NOSIGNAL);
}

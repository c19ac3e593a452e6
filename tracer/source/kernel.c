#include "source/kernel.h"

#include "base/encode.h"
#include "source/capturing.h"
#include "source/lock_event.h"
#include "source/samples.h"
#include "source/syscall_names.h"
#include "target/procfs.h"
#include "values/syscalls.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/// The rings are locked memory, of which a user has little. A wait takes 32 bytes.
enum { LARGE_RING = 128 << 10, SMALL_RING = 8 << 10, MOST_LARGE_RINGS = 32 };

static const char *const wait_names[] = { SCHEDULE_NAME, PREEMPTED_NAME };

static const char *cause_of_failure(int code)
{
	// Levels above 2 are Debian's and Ubuntu's, whose check knows nothing of CAP_PERFMON.
	if (code == EACCES && procfs_kernel_setting("perf_event_paranoid") > 2)
		return "it needs CAP_SYS_ADMIN, or kernel.perf_event_paranoid at 2 or less";
	return code == EACCES	? "it needs CAP_PERFMON, or a security module forbids it"
	       : code == EPERM	? "a seccomp filter or a security module forbids it"
	       : code == ENOMEM ? "too little memory may be locked; raise `ulimit -l`"
				: strerror(code);
}

static void warn_of_failure(struct engine *engine, const char *whose, int code)
{
	if (engine->kernel.told_of_failure)
		return;
	engine->kernel.told_of_failure = true;
	SCOPED(heap)
	char *text =
		text_format("%s, since perf_event_open failed: %s", whose, cause_of_failure(code));
	if (!engine->kernel.shows_waits)
		return;
	writer_metadata(engine->writer, "scheduler events", text);
	warner_say(
		&engine->kernel.notices,
		"scheduler events are %s (--no-sched asks for none); with no samples, times are corrected by calibrated costs",
		text);
}

struct kernel_event kernel_event_new(struct engine *engine, char *name, enum function_kind kind,
				     struct recipe *recipe)
{
	struct filter *filter = &engine->inventory.filter;
	uint32_t marks = filter_event_marks(filter, name, kind);
	return (struct kernel_event){
		name, 0, filter_rules(filter, marks, recipe ? recipe->signature : NULL), kind,
		recipe
	};
}

static uint8_t word_size_of(bool is_compat)
{
	return is_compat ? sizeof(int32_t) : sizeof(long);
}

const char *kernel_syscall_name(const struct arch *arch, long number)
{
	const struct named_syscall *call =
		arch->word_size < sizeof(long) ? compat_syscalls : native_syscalls;
	while (call->name && call->number != number)
		call++;
	return call->name;
}

bool kernel_may_be_futex(const struct arch *arch, long number)
{
	const char *name = kernel_syscall_name(arch, number);
	return name && (!strcmp(name, "futex") || !strcmp(name, "futex_time64") ||
			arch->syscall_name(number) == SYSCALL_RESTART);
}

static struct kernel_event *find_syscall(struct engine *engine, uint64_t number, bool is_compat,
					 const char *name)
{
	uint64_t key = number << 1 | is_compat;
	struct kernel_event *event = map_get_pointer(&engine->kernel.syscalls, key);
	if (event)
		return event;
	event = NEW(struct kernel_event);
	const struct selection *selection = engine->inventory.selection;
	*event = kernel_event_new(
		engine, name ? text_format("sys_%s", name) : text_format("sys_%" PRIu64, number),
		KIND_SYSCALL,
		syscall_recipe(name, word_size_of(is_compat),
			       selection->auto_args ? selection->string_size : 0));
	map_put_pointer(&engine->kernel.syscalls, key, event);
	return event;
}

void kernel_init(struct engine *engine, struct kernel_wishes wishes, struct warner notices)
{
	// Samples may take a twentieth of the time.
	enum { SHORTEST_PERIOD = 100 * NS_PER_US, PERIODS_PER_COST = 20 };
	bool syscalls = wishes.syscalls;
	struct kernel_events *kernel = &engine->kernel;
	kernel->notices = notices;
	kernel->shows_syscalls = syscalls;
	for (size_t i = 0; i < COUNT(wait_names); i++)
		kernel->waits[i] =
			kernel_event_new(engine, text_copy(wait_names[i]), KIND_SCHEDULE, NULL);
	if (engine->inventory.selection->locks)
		kernel->lock_wait = kernel_event_new(engine, text_copy(LOCK_WAIT_NAME), KIND_LOCK,
						     lock_event_recipe());
	for (const struct named_syscall *call = native_syscalls; syscalls && call->name; call++)
		find_syscall(engine, (uint64_t)call->number, false, call->name);
	for (const struct named_syscall *call = compat_syscalls; syscalls && call->name; call++)
		find_syscall(engine, (uint64_t)call->number, true, call->name);
	kernel->shows_waits = wishes.waits;
	kernel->options.clock_offset = procfs_our_clock_offset();
	if (wishes.switches)
		kernel->own_failure = switches_open(&kernel->own, 0, 0, kernel->options);
	if (!wishes.samples || kernel->own_failure)
		return;
	kernel->sample_cost = switches_sample_cost();
	kernel->options.sample_period = MAX(MAX(SHORTEST_PERIOD, wishes.least_sample_period),
					    PERIODS_PER_COST * kernel->sample_cost);
	kernel->options.samples_kernel = wishes.kernel_samples && switches_may_sample_kernel();
}

void kernel_watch(struct engine *engine, struct thread *thread)
{
	if (engine->kernel.own_failure)
		warn_of_failure(engine, "left out", engine->kernel.own_failure);
	if (!engine->kernel.own.page)
		return;
	bool is_early = engine->kernel.watched_threads < MOST_LARGE_RINGS;
	int code = switches_open(&thread->kernel.switches, thread->tracee.tid,
				 is_early ? LARGE_RING : SMALL_RING, engine->kernel.options);
	engine->kernel.watched_threads += !code;
	if (code && code != ESRCH)
		warn_of_failure(engine, "left out for some threads", code);
}

void kernel_unwatch(struct engine *engine, struct thread *thread)
{
	engine->kernel.watched_threads -= thread->kernel.switches.page != NULL;
	switches_close(&thread->kernel.switches);
}

static void introduce(struct engine *engine, struct kernel_event *event)
{
	if (!engine->kernel.module)
		engine->kernel.module = writer_add_module(
			engine->writer, &(struct module_record){ "[kernel]", "" });
	struct function_record record = { .module = engine->kernel.module,
					  .name = event->name,
					  .kind = event->kind,
					  .style = filter_style(&engine->inventory.filter,
								event->rules.marks) };
	event->id = writer_add_function(engine->writer, &record);
	if (!event->recipe)
		return;
	SCOPED(buffer) struct buffer bytes = { 0 };
	signature_encode(event->recipe->signature, &bytes);
	writer_set_signature(engine->writer, event->id, bytes.bytes, bytes.size);
}

static bool shows_wait(struct thread *thread, const struct kernel_event *event)
{
	struct history *history = &thread->history;
	struct filter_state state = history_state(history);
	if (history->in_syscall)
		filter_leave(&state, thread->kernel.in_syscall);
	return thread->space->engine->kernel.shows_waits && writer_innermost(history->out) &&
	       history_enter_event(thread->space, history, &event->rules, (struct values){ 0 },
				   &state);
}

static void put_wait(struct thread *thread, struct kernel_event *event, struct moment start,
		     uint64_t end, uint64_t lost)
{
	if (!shows_wait(thread, event))
		return;
	if (!event->id)
		introduce(thread->space->engine, event);
	struct moment woken = { end, thread->history.now.stopped };
	writer_enter_event(thread->history.out, event->id, start, NULL);
	writer_leave(thread->history.out, CLOSE_RETURN, woken, NULL);
	writer_lost(thread->history.out, lost, woken);
}

static void take_sample(struct thread *thread, const struct wait *sample, uint64_t time)
{
	enum { SMOOTHING = 32 };
	struct kernel_state *state = &thread->kernel;
	if (sample->kind == WAIT_SAMPLE_IN_KERNEL) {
		samples_take_in_kernel(thread, sample->pc, time);
		return;
	}
	state->samples += state->samples < SMOOTHING;
	state->probes_share +=
		(samples_take(thread, sample->pc, time) - state->probes_share) / state->samples;
}

/// A wait is known only once it is over, so it may start before the engine's floor.
static void record_next_wait(struct thread *thread, uint64_t latest)
{
	struct engine *engine = thread->space->engine;
	struct wait wait = thread->kernel.next;
	uint64_t lost = thread->kernel.switches.lost, end = MIN(wait.end, latest);
	thread->kernel.next.end = thread->kernel.switches.lost = 0;
	if (wait.kind >= WAIT_SAMPLE) {
		take_sample(thread, &wait, end);
		if (engine->kernel.shows_waits)
			history_lose_events(&thread->history, lost);
		return;
	}
	last_sleep_note(&thread->kernel.sleep, &wait, thread->history.now.time);
	thread->history.now.time = MAX(thread->history.now.time, end);
	if (wait.kind == WAIT_RESUMED) {
		thread->history.now.stopped += end - MIN(end, wait.start);
		engine->stopped_time += end - MIN(end, wait.start);
		thread->resumed_at = wait.end;
		return;
	}
	struct kernel_event *event = &engine->kernel.waits[wait.kind];
	struct moment start = { wait.start, thread->history.now.stopped };
	// A thread is pre-empted in step with the time that it runs, and so for its probes too.
	uint64_t length = end - MIN(end, wait.start);
	thread->history.now.stopped +=
		wait.kind == WAIT_ASLEEP ? MIN(thread->kernel.sleep_lost, length)
					 : (uint64_t)(thread->kernel.probes_share * (double)length);
	if (wait.kind == WAIT_ASLEEP)
		thread->kernel.sleep_lost = 0;
	put_wait(thread, event, start, end, lost);
}

bool kernel_has_waits(struct thread *thread)
{
	struct kernel_state *state = &thread->kernel;
	return state->running && (state->next.end || switches_next(&state->switches, &state->next));
}

uint64_t kernel_record_waits(struct thread *thread, uint64_t time)
{
	// The records' clock may be some microseconds off the kernel's, so a wait goes by its
	// middle.
	for (const struct wait *wait = &thread->kernel.next; kernel_has_waits(thread);) {
		uint64_t middle = wait->start + (wait->end - wait->start) / 2;
		if (middle >= time)
			return middle;
		record_next_wait(thread, time);
	}
	return UINT64_MAX;
}

void kernel_record_waits_ended_by(struct thread *thread, uint64_t time)
{
	while (kernel_has_waits(thread) && thread->kernel.next.end <= time)
		record_next_wait(thread, time);
}

void kernel_record_wait_so_far(struct thread *thread)
{
	struct kernel_state *state = &thread->kernel;
	struct moment now = thread->history.now;
	kernel_record_waits_ended_by(thread, now.time);
	const struct wait *wait = state->next.end ? &state->next : &state->switches.open;
	if (state->running && wait->start && wait->start < now.time && wait->kind < WAIT_RESUMED)
		put_wait(thread, &thread->space->engine->kernel.waits[wait->kind],
			 (struct moment){ wait->start, thread->history.now.stopped }, now.time, 0);
}

uint64_t kernel_stopped(struct thread *thread, uint64_t time)
{
	struct kernel_state *state = &thread->kernel;
	kernel_record_waits_ended_by(thread, time);
	const struct wait *stop = state->next.end ? &state->next : &state->switches.open;
	bool known = state->running && stop->start && stop->kind < WAIT_RESUMED;
	state->running = false;
	time = known ? MIN(stop->start, time) : time;
	last_sleep_stop(&state->sleep, time, thread->history.now.time,
			thread->space->engine->slowness);
	return time;
}

void kernel_leaving(struct thread *thread)
{
	bool was_running = thread->kernel.running;
	uint64_t now = now_ns(), left_cpu = kernel_stopped(thread, now);
	history_advance(thread->space, &thread->history, now);
	if (thread->stopped_at)
		thread->history.now.stopped += thread->history.now.time -
					       MAX(was_running ? left_cpu : 0, thread->stopped_at);
	thread->stopped_at = thread->history.now.time;
	history_cut_syscall(&thread->history);
}

void kernel_resuming(struct thread *thread)
{
	switches_restart(&thread->kernel.switches, thread->resumed_at);
	thread->kernel.next.end = thread->kernel.sleep_lost = 0;
	thread->kernel.sleep = (struct last_sleep){ 0 };
	thread->kernel.running = true;
}

uint64_t kernel_asleep_since(struct thread *thread, uint64_t time)
{
	kernel_record_waits_ended_by(thread, time);
	if (thread->kernel.switches.open.start)
		return thread->kernel.switches.open.start;
	return MAX(thread->resumed_at, writer_last_time(thread->history.out));
}

void kernel_shorten_sleep(struct thread *thread, uint64_t lost)
{
	*(thread->kernel.switches.page ? &thread->kernel.sleep_lost
				       : &thread->history.now.stopped) += lost;
}

void kernel_enter_event(struct thread *thread, struct kernel_event *event, struct values arguments)
{
	struct space *space = thread->space;
	struct history *history = &thread->history;
	struct filter_state *state = &thread->kernel.in_syscall;
	if (!history->out)
		return;
	history_cut_syscall(history);
	*state = history_state(history);
	bool shown = history_enter_event(space, history, &event->rules, arguments, state);
	history_switch(history, !state->off);
	if (!shown)
		return;
	if (!event->id)
		introduce(space->engine, event);
	if (arguments.size)
		pointees_note(&space->pointees, &space->probes, space->engine->writer, history->pid,
			      event->recipe->signature, VALUES_ARGUMENTS, arguments);
	writer_enter_event(history->out, event->id, history->now, &arguments);
	thread->kernel.syscall = event;
	history->in_syscall = true;
}

void kernel_leave_event(struct thread *thread, enum closing closing, struct values result)
{
	thread->history.in_syscall = false;
	writer_leave(thread->history.out, closing, thread->history.now, &result);
}

void kernel_put_instant(struct space *space, struct history *history, struct kernel_event *event,
			struct values arguments)
{
	struct filter_state state = history_state(history);
	if (!history->out || history->in_syscall ||
	    !history_enter_event(space, history, &event->rules, arguments, &state))
		return;
	if (!event->id)
		introduce(space->engine, event);
	writer_enter_event(history->out, event->id, history->now, &arguments);
	writer_leave(history->out, CLOSE_RETURN, history->now, NULL);
}

bool kernel_is_in_lock_wait(const struct thread *thread)
{
	return thread->history.in_syscall && thread->kernel.syscall->kind == KIND_LOCK;
}

static void enter_syscall(struct thread *thread, const struct syscall_stop *stop)
{
	struct kernel_event *event =
		find_syscall(thread->space->engine, (uint32_t)stop->number, stop->is_compat, NULL);
	const struct recipe *recipe = event->recipe;
	struct capture_registers registers =
		syscall_registers(recipe, word_size_of(stop->is_compat), stop->arguments);
	uint8_t bytes[CAPTURED_MAX_SIZE + CAPTURE_PLAIN_SLACK];
	kernel_enter_event(
		thread, event,
		(struct values){ bytes, recipe->entry
						? capturing_run_with(thread->space, recipe->entry,
								     &registers, bytes)
						: 0 });
}

static void leave_syscall(struct thread *thread, int64_t result)
{
	bool failed = remote_failed(result);
	// The EINTR that a detach causes is hidden from the program.
	bool goes_on = syscall_was_interrupted(result) ||
		       (result == -EINTR && thread->space->phase != SPACE_TRACED);
	bool has_result = !goes_on && !strstr(thread->kernel.syscall->name, "sigreturn");
	// As signature_lay_out() has it: the bits for what is unknown, the result, and errno.
	uint8_t bytes[1 + sizeof(int64_t) + sizeof(int32_t)] = { 0 };
	uint8_t *cause =
		encode_unsigned(bytes + 1, (uint64_t)(failed ? -1 : result), sizeof(int64_t));
	encode_unsigned(cause, (uint64_t)(failed ? -result : 0), sizeof(int32_t));
	kernel_leave_event(thread, goes_on ? CLOSE_UNFINISHED : CLOSE_RETURN,
			   (struct values){ bytes, has_result ? sizeof(bytes) : 0 });
}

bool kernel_wants_syscalls(const struct thread *thread)
{
	// Under --fast, the filter moves on between stops.
	return thread->space && thread->space->engine->kernel.shows_syscalls &&
	       thread->history.out &&
	       (thread->history.is_alert || thread->ring.shared || thread->history.in_syscall);
}

bool kernel_forget_syscalls(struct engine *engine)
{
	bool wanted = engine->kernel.shows_syscalls;
	engine->kernel.shows_syscalls = false;
	return wanted;
}

void kernel_at_syscall(struct thread *thread, const struct syscall_stop *stop)
{
	if (kernel_is_in_lock_wait(thread))
		return;
	if (stop->is_entry)
		enter_syscall(thread, stop);
	else if (thread->history.in_syscall)
		leave_syscall(thread, stop->result);
	history_update_interest(thread->space, &thread->history);
}

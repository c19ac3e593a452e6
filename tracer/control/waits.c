#include "control/session.h"

#include "source/evacuate.h"
#include "target/seccomp.h"

#include <errno.h>

/// A detach waits this long for a time limit, rather than leave the finisher mapped.
#define WORTH_WAITING (250 * NS_PER_MS)

/// The kernel itself lets a time limit run over by this share of it, up to this much.
#define SLACK_SHARE 1000
#define MOST_SLACK (100 * NS_PER_MS)

/// A call that a stop has interrupted.
struct interruption {
	struct syscall call;
	struct regs returned; ///< The thread's registers if the call returns now.
	bool restarts;	      ///< Left alone, the kernel will make it again.
};

static uint64_t sp_of(const struct task *task)
{
	return task->thread.tracee.arch->sp(&task->thread.tracee.regs);
}

static bool is_syscall_at(const struct probes *probes, uint64_t address)
{
	struct machine_code call = arch_syscall_insn(probes->arch, address);
	uint8_t bytes[8];
	return probes_read(probes, address, bytes, call.size) == call.size &&
	       !memcmp(bytes, call.bytes, call.size);
}

struct syscall wait_current_call(const struct task *task)
{
	const struct probes *probes = &task->thread.space->probes;
	const struct arch *arch = probes->arch;
	struct regs regs = finisher_program_regs(&task->thread);
	struct syscall call = arch->read_syscall(&regs);
	// Such a kernel has already moved the pc back to the call.
	if (arch->restarts_early && !is_syscall_at(probes, arch->pc(&regs)))
		call.number = -1;
	return call;
}

/// Reads what the registers say, which leaves out the first argument on some processors.
static bool find_interruption(const struct task *task, struct interruption *out)
{
	const struct tracee *tracee = &task->thread.tracee;
	const struct probes *probes = &task->thread.space->probes;
	const struct arch *arch = tracee->arch;
	*out = (struct interruption){ arch->read_syscall(&tracee->regs), tracee->regs, false };
	if (task->wait.stops_left && task->wait.ended_sp == sp_of(task))
		return false;
	if (!arch->restarts_early) {
		out->restarts = syscall_was_interrupted(out->call.result);
	} else if (arch->syscall_name(out->call.number) >= SYSCALL_FIRST_REPEATABLE) {
		uint64_t pc = tracee_pc(tracee), size = arch_syscall_insn(arch, pc).size;
		out->restarts = is_syscall_at(probes, pc);
		if (out->restarts) {
			out->call.result = RESTART_UNLESS_HANDLED;
			arch->set_pc(&out->returned, pc + size);
		} else if (!is_syscall_at(probes, pc - size)) {
			return false;
		}
	}
	bool is_known = task->wait.end && task->wait.number == out->call.number &&
			task->wait.sp == sp_of(task);
	return cut_call_is_suspect(arch, &out->call) || (is_known && out->restarts);
}

/// `stops` is how many stops at system calls may come before the thread is back.
static void note_ended(struct task *task, unsigned stops)
{
	task->wait.ended_sp = sp_of(task);
	task->wait.stops_left = stops;
}

static void set_result(struct tracee *tracee, int64_t result)
{
	tracee->arch->set_syscall_result(&tracee->regs, result);
	tracee_store_regs(tracee);
}

static void watch_deadline(struct session *session, struct task *task, long number, uint64_t sp,
			   uint64_t deadline)
{
	task->wait.end = deadline;
	task->wait.number = number;
	task->wait.sp = sp;
	if (deadline && (!session->first_time_out || deadline < session->first_time_out))
		session->first_time_out = deadline;
}

/// The kernel starts the time limit afresh, so we end the wait ourselves.
static void restart(struct task *task, const struct interruption *interruption)
{
	struct tracee *tracee = &task->thread.tracee;
	if (interruption->restarts)
		return;
	if (!tracee->arch->restarts_early) {
		set_result(tracee, RESTART_UNLESS_HANDLED);
		return;
	}
	// The kernel has already chosen not to, so we take the thread back into the call.
	tracee->arch->prepare_syscall(&tracee->regs, &interruption->call);
	tracee_set_pc(tracee,
		      tracee_pc(tracee) - arch_syscall_insn(tracee->arch, tracee_pc(tracee)).size);
	tracee_store_regs(tracee);
	remote_reenter_call(&task->thread.space->probes.remote);
}

/// When the call's time is up, or 0. `known` is what an earlier interruption has found.
static uint64_t find_deadline(const struct task *task, const struct cut_call *cut, uint64_t known,
			      uint64_t now)
{
	if (!cut->time_limit)
		return 0;
	uint64_t start = last_sleep_start(&task->thread.kernel.sleep, cut->time_limit);
	uint64_t latest = (start ? start : now) + cut->time_limit;
	return known ? MIN(known, latest) : latest;
}

static void tell_of_delay(struct session *session, struct task *task, uint64_t deadline)
{
	if (task->wait.delay_told || (deadline && deadline < now_ns() + WORTH_WAITING))
		return;
	task->wait.delay_told = true;
	session_say(
		session, REPORT_WARNING,
		"thread %d is let go once its system call returns, which it could not finish untraced%s",
		task->thread.tracee.tid,
		seccomp_is_harmless(&task->thread.tracee) ? "" : " under its seccomp filter");
}

/// Sends the thread on with the call. `known` is as for find_deadline().
static void go_on(struct session *session, struct task *task, struct interruption *interruption,
		  const struct cut_call *cut, uint64_t known)
{
	struct thread *thread = &task->thread;
	struct tracee *tracee = &thread->tracee;
	uint64_t now = now_ns(), deadline = find_deadline(task, cut, known, now), sp = sp_of(task);
	if (deadline && now >= deadline) {
		tracee->regs = interruption->returned;
		set_result(tracee, cut->done ? (int64_t)cut->done : cut->timed_out);
		note_ended(task, 1);
		return;
	}
	// A limit that has only just begun, as far as is known, can simply begin again.
	bool leaving = thread->space->phase >= SPACE_LEAVING;
	uint64_t slack = MIN(cut->time_limit / SLACK_SHARE, MOST_SLACK);
	bool needs_keeping = leaving && deadline && now + cut->time_limit > deadline + slack;
	// After a handler, a terminal's read would be made again, which the finisher cannot do.
	bool wants_finisher = cut->done || (needs_keeping && deadline > now + WORTH_WAITING &&
					    cut->facts.kind != DESCRIPTOR_TERMINAL);
	wants_finisher &= !cut->limit_spans_pieces;
	if (wants_finisher || cut->done) {
		struct regs before = tracee->regs;
		tracee->regs = interruption->returned;
		thread_evacuate(thread);
		interruption->returned = tracee->regs;
		tracee->regs = before;
	}
	if (wants_finisher && finisher_enter(thread, cut, &interruption->returned, deadline))
		return;
	if (!cut->done)
		restart(task, interruption);
	else if (!finisher_enter_bare(&task->wait.finishing, thread, cut, &interruption->returned,
				      deadline))
		return;
	task->wait.delays_detach = leaving && (cut->done || needs_keeping);
	if (!leaving || task->wait.delays_detach)
		watch_deadline(session, task, cut->call.number, sp, deadline);
	if (task->wait.delays_detach)
		tell_of_delay(session, task, deadline);
}

static void hide(struct session *session, struct task *task, const struct taken_call *taken)
{
	struct tracee *tracee = &task->thread.tracee;
	struct probes *probes = &task->thread.space->probes;
	struct interruption interruption;
	struct syscall *call = &interruption.call;
	bool found = find_interruption(task, &interruption);
	bool is_same = found && task->wait.number == call->number && task->wait.sp == sp_of(task);
	uint64_t known = taken ? taken->deadline : is_same ? task->wait.end : 0;
	task->wait.end = 0;
	if (!found)
		return;
	if (taken)
		call->arguments[0] = taken->first_argument;
	else if (tracee->arch->restarts_early && !interruption.restarts &&
		 !tracee_first_argument(tracee, call->number, &call->arguments[0]))
		return;
	// The finisher comes back through a system call that has this as its first argument.
	if (call->arguments[0] == UINT64_MAX && tracee->arch->restarts_early)
		return;
	probes_use_thread(probes, tracee);
	struct cut_call cut;
	if (!cut_call_examine(&cut, &probes->remote, call))
		return;
	bool is_renewed = cut.limit_renews && cut.done != (taken ? taken->done_before : 0);
	go_on(session, task, &interruption, &cut, is_renewed ? 0 : known);
}

void wait_hide_interruption(struct session *session, struct task *task)
{
	struct taken_call taken;
	bool was_taken = finisher_take_out(&task->wait.finishing, &task->thread, false, &taken);
	task->wait.delays_detach = false;
	if (was_taken && taken.is_over)
		note_ended(task, 1);
	hide(session, task, was_taken ? &taken : NULL);
}

void wait_allow_interruption(struct task *task)
{
	struct taken_call taken;
	struct interruption interruption;
	finisher_take_out(&task->wait.finishing, &task->thread, false, &taken);
	finisher_keep_if_used(&task->thread);
	task->wait.end = 0;
	task->wait.delays_detach = false;
	task->wait.stops_left = task->wait.ended_sp == sp_of(task) ? 0 : task->wait.stops_left;
	if (task->thread.tracee.arch->restarts_early && find_interruption(task, &interruption) &&
	    !interruption.restarts)
		note_ended(task, STOPS_IN_A_HANDLER);
}

bool wait_may_be_cut(const struct task *task)
{
	struct interruption interruption;
	return task->wait.finishing.bare || finisher_holds(&task->thread) ||
	       find_interruption(task, &interruption);
}

void waits_end(struct session *session, uint64_t now)
{
	if (!session->first_time_out || now < session->first_time_out)
		return;
	session->first_time_out = 0;
	MAP_EACH(slot, &session->tasks) {
		struct task *task = map_slot_pointer(slot);
		if (task->wait.end && task->wait.end <= now && task->in_syscall)
			tracee_interrupt(task->thread.tracee.tid);
		watch_deadline(session, task, task->wait.number, task->wait.sp, task->wait.end);
	}
}

/// A stop at a call's exit has used up any interrupt. Only at an interrupt's own stop can the call
/// be taken up again, so one is asked for if this call may have been cut short.
static void at_exit(struct session *session, struct task *task)
{
	struct tracee *tracee = &task->thread.tracee;
	struct wait_state *wait = &task->wait;
	struct taken_call taken = { 0 };
	bool was_bare = finisher_take_out(&wait->finishing, &task->thread, true, &taken);
	struct syscall call = tracee->arch->read_syscall(&tracee->regs);
	bool was_cut = call.result == -EINTR || syscall_was_interrupted(call.result);
	wait->delays_detach = false;
	if (taken.is_over)
		note_ended(task, 1);
	if (wait->end && !was_bare && call.result == -EINTR)
		set_result(tracee, RESTART_UNLESS_HANDLED);
	if (!was_bare && !was_cut && call.result <= 0)
		wait->end = 0;
	// A short read is so common that it is looked at only where a wait is known.
	bool is_suspect =
		cut_call_is_suspect(tracee->arch, &call) && (was_cut || task->is_owed_stop);
	if (was_bare || wait->end || is_suspect)
		tracee_interrupt(tracee->tid);
	task->is_owed_stop = false;
}

void wait_at_syscall(struct session *session, struct task *task)
{
	struct wait_state *wait = &task->wait;
	const struct tracee *tracee = &task->thread.tracee;
	if (task->in_syscall && wait->ended_sp == sp_of(task))
		wait->stops_left = 0;
	else if (wait->stops_left)
		wait->stops_left--;
	if (wait->sp != sp_of(task) ||
	    wait->number != tracee->arch->read_syscall(&tracee->regs).number)
		wait->end = 0;
	if (!task->in_syscall)
		at_exit(session, task);
}

void wait_reset(struct wait_state *wait)
{
	finishing_deinit(&wait->finishing);
	*wait = (struct wait_state){ 0 };
}

#include "source/thread.h"

#include "source/call_sites.h"
#include "source/drain.h"
#include "source/fast.h"
#include "source/host.h"
#include "source/interpreter.h"
#include "source/lending.h"
#include "source/vanished.h"
#include "target/procfs.h"

void threads_switch_tracing(struct engine *engine, bool on)
{
	drain_all(engine);
	engine->inventory.filter.starts_off = !on;
	VEC_EACH(slot, &engine->spaces) {
		struct space *space = *slot;
		VEC_EACH(thread, &space->threads) {
			(*thread)->switch_wish = on ? SWITCH_ON : SWITCH_OFF;
			thread_request_stop(*thread, STOP_AT_HIT);
			history_switch(&(*thread)->history, on);
			history_update_interest(space, &(*thread)->history);
		}
		MAP_EACH(fiber, &space->fibers) {
			history_switch(map_slot_pointer(fiber), on);
			history_update_interest(space, map_slot_pointer(fiber));
		}
		space->has_gained_interest |= on;
	}
}

void thread_join(struct thread *thread, struct space *space)
{
	thread->index = space->threads.count;
	VEC_PUSH(&space->threads, thread);
	thread->space = space;
	thread->tracee.arch = space->probes.arch;
	thread->history.pid = thread->tracee.pid;
	thread->history.is_first_thread = thread->tracee.tid == thread->tracee.pid;
	thread->history.lacks_interpreted = space->runtimes.interpreter && !space->codes.are_on;
	history_init(space, &thread->history);
}

void thread_leave(struct thread *thread)
{
	struct space *space = thread->space;
	drain_until(thread, UINT64_MAX);
	lending_take_back(thread);
	if (space->threads.count == 1)
		vanished_last_look(space);
	kernel_leaving(thread);
	host_close_all(space, &thread->history, false);
	history_deinit(space, &thread->history);
	VEC_FREE(&thread->retries);
	thread->records_itself = thread->is_damaged = false;
	fast_release_thread(thread);

	struct thread *last = space->threads.items[--space->threads.count];
	space->threads.items[thread->index] = last;
	last->index = thread->index;
	if (space->probes.remote.tracee == &thread->tracee)
		probes_use_thread(&space->probes, NULL);
	if (space->probes.memory.tid == thread->tracee.tid)
		space->probes.memory.tid = space->threads.items[0]->tracee.tid;
	thread->space = NULL;
}

void thread_inherit_frames(struct thread *thread, const struct thread *parent)
{
	const struct call_stack *stack = &parent->history.stack;
	ASSERT(!parent->is_lent);
	for (uint32_t i = 1; i <= stack->depth; i++) {
		if (!sp_is_anchor(stack->frames[i].sp) || !parent->history.lacks_interpreted)
			host_add_running(thread->space, &thread->history, &stack->frames[i]);
	}
	thread->history.start_sp = parent->history.start_sp;
	thread->history.lacks_interpreted = parent->history.lacks_interpreted;
	history_update_interest(thread->space, &thread->history);
}

void thread_stopped(struct thread *thread, uint64_t time)
{
	struct engine *engine = thread->space->engine;
	probes_use_thread(&thread->space->probes, &thread->tracee);
	drain_until(thread, UINT64_MAX);
	lending_take_back(thread);
	time = kernel_stopped(thread, time);
	engine->stops++;
	if (thread->resumed_at)
		engine->stop_latency =
			MIN(engine->stop_latency, time - MIN(time, thread->resumed_at));

	// The way into and out of the kernel is the tracer's time too.
	uint64_t before = thread->history.now.time;
	history_advance(thread->space, &thread->history, time);
	uint64_t latency = MIN(engine->stop_latency, thread->history.now.time - before);
	// A flush may have moved the floor past the start of the stop.
	latency += thread->history.now.time - MAX(time, thread->stopped_at);
	thread->history.now.stopped += latency;
	engine->stopped_time += latency;
	thread->stopped_at = thread->history.now.time;
}

void thread_resuming(struct thread *thread)
{
	struct space *space = thread->space;
	thread->resumed_at = now_ns();
	history_advance(thread->space, &thread->history, thread->resumed_at);
	thread->history.now.stopped += thread->history.now.time - thread->stopped_at;
	space->engine->stopped_time += thread->history.now.time - thread->stopped_at;
	thread->stopped_at = thread->history.now.time;
	thread->clock_at_resume = space->probes.journal.clock;
	lending_hand_over(thread);
	if (interpreter_owes_frames(thread))
		thread_request_stop(thread, STOP_AT_HIT);
	kernel_resuming(thread);
	probes_use_thread(&space->probes, NULL);
}

/// What a note says of a fault. A program that handles its faults may have millions.
static uint32_t add_fault(struct thread *thread, const siginfo_t *info)
{
	enum { MOST_FAULTS = 10000 };
	struct engine *engine = thread->space->engine;
	struct thread_status status;
	if (!signal_is_fault(info) || info->si_signo == SIGTRAP || info->si_signo == SIGSYS ||
	    (engine->faults++ >= MOST_FAULTS && procfs_status(thread->tracee.tid, &status) &&
	     status.caught & signal_bit(info->si_signo)))
		return 0;
	uint32_t site = engine->inventory.selection->source_lines
				? call_sites_at(&engine->callees, &thread->space->probes,
						tracee_pc(&thread->tracee))
				: 0;
	return writer_add_fault(engine->writer,
				info->si_code == SI_KERNEL ? UINT64_MAX : (uintptr_t)info->si_addr,
				site);
}

void thread_signalled(struct thread *thread, const siginfo_t *info)
{
	int signal = info->si_signo;
	// A handler's calls are no part of it.
	if (kernel_is_in_lock_wait(thread))
		history_cut_syscall(&thread->history);
	thread->history.stack.is_signalled = true;
	if (thread->history.out && signal != thread->space->runtimes.own_signal &&
	    !thread->space->engine->options.no_event &&
	    filter_shows_signals(&thread->space->engine->inventory.filter,
				 history_state(&thread->history)))
		writer_signal(thread->history.out, signal, add_fault(thread, info),
			      thread->history.now);
}

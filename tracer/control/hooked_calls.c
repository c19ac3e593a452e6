/// The program's own calls of rt_sigaction and rt_sigprocmask. One that concerns a signal that
/// probes raise is made with a copy of its argument that we have changed, and its answer is changed
/// back. The kernel never holds what the program asked for, so we may be killed at any point.
#include "control/session.h"

#include "patch/patch.h"
#include "patch/sites.h"
#include "source/hit.h"

#include <string.h>

enum { HOW = 0, SIGNAL = 0, NEW = 1, OLD = 2, SIZE = 3 };

/// A call that a thread is stopped just before.
struct hooked_call {
	struct task *task;
	struct syscall call;
	struct insn insn;
	bool has_copy; ///< The thread is set to run the instruction in one.
};

/// Runs a thread that is set to make the call into it, and out. False if it has stopped for
/// something else first. That stop is queued, and the thread is back before its probe.
static bool run_call(const struct hooked_call *hooked, const struct regs *before, int64_t *result)
{
	struct thread *thread = &hooked->task->thread;
	struct tracee *tracee = &thread->tracee;
	for (int stops = 0; stops < 2; stops++) {
		struct stop stop;
		if (!tracee_advance(tracee, RESUME_TO_SYSCALL, 0, &stop))
			return false;
		if (stop.kind != STOP_SYSCALL) {
			tracee->regs = *before;
			tracee_set_pc(tracee, hooked->insn.address);
			tracee_store_regs(tracee);
			stops_put(tracee->queue, stop);
			return false;
		}
		struct syscall_stop shown;
		if (kernel_wants_syscalls(thread) && tracee_syscall_stop(tracee->tid, &shown))
			kernel_at_syscall(thread, &shown);
	}
	*result = tracee_load_regs(tracee) ? tracee->arch->read_syscall(&tracee->regs).result : -1;
	return true;
}

/// Where a function makes the call, a probe at its entry would send the thread back to the hook for
/// ever. So the thread goes on behind that probe.
static void enter_callee(const struct hooked_call *hooked)
{
	struct thread *thread = &hooked->task->thread;
	const struct site *entry = site_at(&thread->space->probes, hooked->insn.target);
	if (!entry)
		return;
	thread->tracee.arch->set_link_register(&thread->tracee.regs, insn_end(&hooked->insn));
	hit_go_on(thread, entry);
}

/// Makes the call, with `data` in place of its new value unless `size` is 0. Returns as run_call().
static bool make_call(const struct hooked_call *hooked, const void *data, size_t size,
		      int64_t *result)
{
	// The way into the kernel pushes a few words on 32-bit targets.
	enum { PUSHED = 64 };
	struct tracee *tracee = &hooked->task->thread.tracee;
	struct probes *probes = &hooked->task->thread.space->probes;
	const struct arch *arch = tracee->arch;
	struct regs before = tracee->regs;
	// Should we be killed with the trap's signal still to come, its frame would cover the data.
	if (size && tracee->queue->peeks && arch->trap_advance) {
		tracee_set_pc(tracee, hooked->insn.address);
		tracee_store_regs(tracee);
		stops_reap(tracee->queue, tracee->tid);
		tracee_set_pc(tracee, arch->pc(&before));
	}
	if (!hooked->has_copy) {
		arch->prepare_syscall(&tracee->regs, &hooked->call);
		tracee_set_pc(tracee, remote_syscall_address(&probes->remote));
	} else if (hooked->insn.kind == INSN_CALL) {
		enter_callee(hooked);
	}
	struct loan loan = { 0 };
	uint64_t address = align_down(arch->sp(&before) - arch->red_zone - PUSHED - size, 16);
	if (size && loan_take(&loan, &probes->memory, address, data, size))
		arch->set_syscall_argument(&tracee->regs, NEW, address);
	bool made = run_call(hooked, &before, result);
	if (made) {
		tracee->regs = before;
		arch->set_syscall_result(&tracee->regs, *result);
		tracee_set_pc(tracee, patch_redirect(probes, insn_end(&hooked->insn), false));
		tracee_store_regs(tracee);
	}
	loan_return(&loan, &probes->memory);
	return made;
}

static bool set_mask(const struct hooked_call *hooked)
{
	struct task *task = hooked->task;
	const struct memory *memory = &task->thread.space->probes.memory;
	const uint64_t *arguments = hooked->call.arguments;
	uint64_t set = 0, raised = task->process->raised, hidden = masks_hidden(task);
	bool sets = arguments[NEW] && memory_read(memory, arguments[NEW], &set, sizeof(set));
	if (hooked->has_copy && !(set & raised) && !masks_hide_any(&task->masks))
		return true;
	int64_t result;
	if (!make_call(hooked, &(uint64_t){ set & ~raised }, sets ? sizeof(set) : 0, &result))
		return false;
	if (result)
		return true;
	uint64_t old = arguments[OLD] && hidden ? memory_read_word(memory, arguments[OLD], 8) : 0;
	if (arguments[OLD] && hidden)
		memory_write(memory, arguments[OLD], &(uint64_t){ old | hidden }, sizeof(old));
	if (!sets)
		return true;
	int how = (int)arguments[HOW];
	// What is really blocked to keep a signal pending would be taken for the program's wish.
	uint64_t mask;
	if (task->masks.pending && tracee_get_mask(task->thread.tracee.tid, &mask))
		tracee_set_mask(task->thread.tracee.tid, mask & ~task->masks.pending);
	task->masks.handler.stops_left = 0;
	masks_absorb(task,
		     raised & (how == SIG_BLOCK	    ? hidden | set
			       : how == SIG_UNBLOCK ? hidden & ~set
						    : set),
		     true);
	return true;
}

/// The C library blocks every signal for a moment, and puts the real mask back in both threads.
static bool set_thread_mask(const struct hooked_call *hooked)
{
	struct task *task = hooked->task;
	uint64_t raised = task->process->raised;
	uint64_t set = memory_read_word(&task->thread.space->probes.memory,
					hooked->call.arguments[NEW], sizeof(set));
	if (hooked->has_copy && !(set & raised))
		return true;
	int64_t result;
	if (!make_call(hooked, &(uint64_t){ set & ~raised }, set ? sizeof(set) : 0, &result))
		return false;
	// This mask was saved before the attach.
	if ((set & raised) && set != UINT64_MAX)
		masks_absorb(task, set & raised, true);
	return true;
}

static bool set_action(const struct hooked_call *hooked)
{
	struct task *task = hooked->task;
	const struct arch *arch = task->thread.tracee.arch;
	const struct memory *memory = &task->thread.space->probes.memory;
	const uint64_t *arguments = hooked->call.arguments;
	int signal = (int)arguments[SIGNAL];
	bool is_valid = signal >= 1 && signal <= 64;
	struct signal_action action = { 0 }, old;
	bool sets =
		is_valid && arguments[NEW] && action_read(arch, memory, arguments[NEW], &action);
	struct signal_action ours = sets ? guard_disguise(task, signal, action) : action;
	if (hooked->has_copy &&
	    (!is_valid || (ours.mask == action.mask && !guard_covers(task, signal))))
		return true;
	struct packed_action packed = action_pack(arch, &ours);
	int64_t result;
	if (!make_call(hooked, packed.bytes, sets ? packed.size : 0, &result))
		return false;
	if (!result && arguments[OLD] && action_read(arch, memory, arguments[OLD], &old)) {
		old = guard_undisguise(task, signal, old);
		packed = action_pack(arch, &old);
		memory_write(memory, arguments[OLD], packed.bytes, packed.size);
	}
	if (!result && sets) {
		action.mask &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
		guard_note_action(task, signal, action);
	}
	return true;
}

bool hooked_call_pass(struct task *task, enum hook_kind kind, uint64_t address)
{
	const struct tracee *tracee = &task->thread.tracee;
	const struct arch *arch = tracee->arch;
	struct probes *probes = &task->thread.space->probes;
	struct hooked_call hooked = { task, arch_syscall_ahead(arch, &tracee->regs),
				      .has_copy = tracee_pc(tracee) != address ||
						  !site_at(probes, address)->armed };
	if (!probes_decode(probes, address, &hooked.insn))
		return true;
	// Where a function makes the call, the number has yet to be put in place.
	long expected = arch->syscall_number(kind == HOOK_SIGACTION ? SYSCALL_SIGACTION
								    : SYSCALL_SIGPROCMASK);
	hooked.call.number = hooked.insn.kind == INSN_CALL ? expected : hooked.call.number;
	if (hooked.call.number == expected)
		return kind == HOOK_SIGACTION	  ? set_action(&hooked)
		       : kind == HOOK_SIGPROCMASK ? set_mask(&hooked)
						  : set_thread_mask(&hooked);
	if (!hooked.has_copy)
		site_decline(probes, site_at(probes, address), DECLINE_NO_ROOM);
	return true;
}

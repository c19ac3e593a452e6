/// What is left to do once a probe has recorded its hit.
#include "control/session.h"

#include "patch/patch.h"
#include "source/trap.h"

/// On x86, whoever finds this stop after our death takes the byte before the pc for the trap. Where
/// that is another probe, the signal says which one has fired.
static void name_trap(const struct task *task, uint64_t address)
{
	const struct tracee *tracee = &task->thread.tracee;
	const struct probes *probes = &task->thread.space->probes;
	uint64_t before = address - tracee->arch->trap_advance;
	if (before != address && tracee_pc(tracee) == address &&
	    (site_at(probes, before) || patch_covering(probes, before)))
		tracee_set_siginfo(tracee->tid,
				   &(siginfo_t){ .si_signo = SIGTRAP,
						 .si_code = tracee->arch->trap_code,
						 .si_addr = (void *)(uintptr_t)address });
}

bool task_after_probe(struct session *session, struct task *task, const struct trap_result *trap,
		      int signal)
{
	if (trap->site)
		policy_after_hit(&session->budget, &task->thread, trap);
	if (trap->hook == HOOK_FUTEX || trap->hook == HOOK_FUTEX_DONE)
		lock_waits_at_hook(session, task, trap);
	bool is_held = !trap_go_on(&task->thread, trap);
	if (trap->hook == HOOK_PROGRAM_EXIT)
		aside_at_exit(session, task);
	if (trap->hook == HOOK_PRCTL || trap->hook == HOOK_THREAD_NAME)
		names_at_hook(session, task, trap);
	if (trap->hook == HOOK_WORLD_STOP)
		aside_at_world_stop(session, task);
	task->parked =
		trap->hook == HOOK_PTRACE && !is_held &&
		aside_at_ptrace(session, task, (int)trap->argument, (int)trap->next_argument);
	if (is_held)
		return false;
	name_trap(task, trap->address);
	guard_after_trap(task, signal);
	if (hook_is_signal_call(trap->hook))
		return hooked_call_pass(task, trap->hook, trap->address);
	return !task->parked;
}

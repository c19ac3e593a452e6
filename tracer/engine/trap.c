#include "engine/trap.h"

#include "engine/evacuate.h"
#include "engine/fast.h"
#include "engine/thread.h"
#include "probe/arena.h"
#include "probe/explore.h"
#include "probe/patch.h"
#include "probe/planner.h"
#include "probe/sites.h"

static uint64_t read_return_address(const struct thread *thread)
{
	const struct tracee *tracee = &thread->tracee;
	const struct arch *arch = tracee->arch;
	if (arch->link_register)
		return arch->link_register(&tracee->regs);
	return memory_read_word(&thread->space->probes.memory, arch->sp(&tracee->regs),
				arch->word_size);
}

/// Code can be mapped without the loader's help.
static void look_for_module(struct space *space, uint64_t address)
{
	const struct probes *probes = &space->probes;
	if (probes_module_at(probes, address) || map_get(&probes->return_kinds, address))
		return;
	VEC_EACH(range, &probes->other_code) {
		if (range_has(*range, address))
			return;
	}
	space_update_modules(space, true);
}

static uint64_t tagged_key(const struct site *site, unsigned kind, uint64_t value)
{
	return value + ((uint64_t)patch_tag(site, kind) << KNOWN_TAG_SHIFT);
}

static enum return_kind watch_return(struct thread *thread, struct site *site,
				     struct function *function, uint64_t address)
{
	struct space *space = thread->space;
	look_for_module(space, address);
	enum return_kind kind =
		explore_watch_return(&space->probes, function, site->address, address);
	if ((site->roles & ROLE_LIBRARY_CALL) && function->is_import)
		site->return_kind = (uint8_t)kind;
	else
		fast_learn(space, kind == RETURN_PROBED ? address
							: tagged_key(site, RECORD_ENTRY, address));
	return kind;
}

/// The helper knows nothing of the filter, so the returns of hidden calls are watched too.
static void watch_all_returns(struct thread *thread, struct site *site, uint64_t return_address)
{
	if (site->roles & ROLE_ENTRY)
		watch_return(thread, site, site->function, return_address);
	if (site->roles & ROLE_LIBRARY_JUMP)
		watch_return(thread, site, site->import, return_address);
	if (site->roles & ROLE_LIBRARY_CALL)
		watch_return(thread, site, site->import, site->address + site->call_size);
}

static void follow_branch(struct thread *thread, const struct site *site)
{
	struct probes *probes = &thread->space->probes;
	struct insn insn;
	bool in_memory;
	if (!probes_decode(probes, site->address, &insn))
		return;
	uint64_t target = probes->arch->branch_operand(&insn, &thread->tracee.regs, &in_memory);
	if (in_memory)
		target = memory_read_word(&probes->memory, target, probes->arch->word_size);
	if (insn.kind == INSN_CALL_INDIRECT)
		explore_call(probes, target);
	else
		explore_code(probes, target, insn.kind == INSN_RETURN);
	fast_learn(thread->space, tagged_key(site, RECORD_WATCH, target));
}

/// Learns from the value that the site watches.
static void watch(struct thread *thread, const struct site *site)
{
	struct probes *probes = &thread->space->probes;
	if (site->roles & ROLE_INDIRECT) {
		follow_branch(thread, site);
		return;
	}
	uint64_t value = site->roles & ROLE_SETJMP
				 ? read_return_address(thread)
				 : probes->arch->argument(&thread->tracee.regs, site->argument);
	if (site->roles & ROLE_CALLBACK)
		explore_call(probes, value);
	else
		explore_landing(probes, value);
	fast_learn(thread->space, tagged_key(site, RECORD_WATCH, value));
}

static void prepare(struct thread *thread, struct site *site)
{
	struct probes *probes = &thread->space->probes;
	explore_prepare(probes, site);
	if (site->roles & ROLE_ENTRY)
		thread_introduce(thread, site->function);
	if (site->roles & (ROLE_LIBRARY_CALL | ROLE_LIBRARY_JUMP))
		thread_introduce(thread, site->import);
	site->prepared_roles = site->roles;
	struct patch *patch = patch_covering(probes, site->address);
	if (patch)
		patch_refresh(probes, patch);
}

static bool is_awaited(const struct space *space, uint64_t address)
{
	VEC_EACH(thread, &space->threads) {
		if (matcher_awaits(&(*thread)->matcher, address))
			return true;
	}
	return suspended_runs_await(&space->suspended, address);
}

/// Whether no thread could show, or be changed by, anything that the site reports.
static bool is_idle(const struct space *space, const struct site *site)
{
	unsigned liftable = ROLES_CALL;
	if (!inventory_awaits_unnamed(space->probes.inventory))
		liftable |= ROLE_INDIRECT | ROLE_CALLBACK;
	bool marked = ((site->roles & ROLE_ENTRY) && site->function->callee.marks) ||
		      (site->import && site->import->callee.marks);
	return !(site->roles & ~liftable) && !(marked ? space->alert_threads : space->open_threads);
}

/// Takes out a breakpoint that costs stops and shows nothing.
static void economise(struct space *space, struct site *site, bool returned)
{
	// A search for frames is costly on a deep stack, so it is made less and less often.
	site->misses = returned ? 0 : (uint8_t)(site->misses + 1);
	bool due = site->misses > 1 && !(site->misses & (site->misses - 1));
	if ((site->roles & ROLE_RETURN) && due && !is_awaited(space, site->address))
		site->roles &= ~ROLE_RETURN;
	if (site->roles && !space->open_threads && is_idle(space, site))
		site_lift(&space->probes, site);
}

static void record_hit(struct thread *thread, struct site *site)
{
	struct space *space = thread->space;
	uint64_t sp = thread->tracee.arch->sp(&thread->tracee.regs);
	if (site->roles & ROLE_LOADER)
		space_update_modules(space, true);
	if (site->roles & ROLES_WATCH)
		watch(thread, site);
	if (thread->retries.count && thread_is_retrying(thread, site, sp))
		return;

	uint64_t return_address =
		site->roles & ROLES_READ_RETURN_ADDRESS ? read_return_address(thread) : 0;
	if (space->probes.fast)
		watch_all_returns(thread, site, return_address);
	bool returned = thread_arrive(thread, site, sp);
	thread_depart(thread, site, site->roles, sp, return_address, watch_return);
	if (space->probes.fast)
		return;
	thread_update_interest(thread);
	economise(space, site, returned);
}

/// Returns false if the thread must not be resumed.
static bool pass_site(struct thread *thread, struct site *site)
{
	struct probes *probes = &thread->space->probes;
	if (site->unprepared)
		prepare(thread, site);
	if (site->roles)
		planner_promote(probes, site);
	// A call is not shown unless its function can stay probed.
	bool wanted = thread->open || !is_idle(thread->space, site) || (site->roles & ROLE_RETURN);
	if (site->roles && (probes->fast || wanted))
		site_make_passable(probes, site);
	if (site->roles)
		record_hit(thread, site);
	if (!site->roles)
		site_disarm(probes, site);

	uint64_t address = site->address;
	if (patch_covering(probes, address))
		address = patch_redirect(probes, address, true);
	else if (site->armed && site_make_passable(probes, site) && !site->copy)
		return thread_step_over(thread, site);
	else if (site->armed)
		address = site->copy;
	tracee_set_pc(&thread->tracee, address);
	return true;
}

static bool holds_trap(const struct probes *probes, uint64_t address, bool as_untraced)
{
	uint8_t bytes[8];
	size_t size = probes->arch->trap_size;
	size_t got = as_untraced ? journal_read(&probes->journal, address, bytes, size)
				 : memory_read_some(&probes->memory, address, bytes, size);
	return got == size && !memcmp(bytes, probes->arch->trap_insn, size);
}

static bool is_patched_insn(const struct probes *probes, uint64_t address)
{
	const struct patch *patch = patch_covering(probes, address);
	return patch && patch_index(patch, address) >= 0;
}

/// Whether a trap at `address`, in the program's code, is one that we planted.
static bool is_planted(const struct probes *probes, uint64_t address)
{
	const struct site *site = site_at(probes, address);
	if (is_patched_insn(probes, address))
		return true;
	return site && (site->armed || !holds_trap(probes, address, true));
}

/// Puts the thread on the probe that raised the signal, if one did.
static bool locate_probe(struct thread *thread, const siginfo_t *info)
{
	struct tracee *tracee = &thread->tracee;
	const struct probes *probes = &thread->space->probes;
	bool trap = info->si_signo == SIGTRAP;
	if (!signal_is_fault(info) || (trap && info->si_code != tracee->arch->trap_code))
		return false;
	struct regs before = tracee->regs;
	uint64_t address = tracee_pc(tracee) - (trap ? tracee->arch->trap_advance : 0);
	tracee_set_pc(tracee, address);
	if (trap ? is_planted(probes, address)
		 : info->si_signo == SIGILL && is_patched_insn(probes, address))
		return true;
	// The helper traps when it needs us, and faults when the stack is bad or its memory
	// damaged.
	if (info->si_signo != SIGSYS && thread_rewind(thread) == BEFORE_PROBE) {
		if (thread->ring.shared)
			ring_release(&thread->ring);
		if (!trap)
			fast_repair_thread(thread);
		return true;
	}
	tracee->regs = before;
	return false;
}

struct trap_result trap_handle(struct thread *thread, const siginfo_t *info)
{
	struct trap_result result = { .ours = locate_probe(thread, info) };
	struct probes *probes = &thread->space->probes;
	if (!result.ours || thread->space->phase == SPACE_RESTORED)
		return result;
	uint64_t address = tracee_pc(&thread->tracee);
	struct site *site = site_at(probes, address);
	if (site) {
		result.roles = site->roles;
		result.argument = probes->arch->argument(&thread->tracee.regs, 0);
		result.held = !pass_site(thread, site);
	} else {
		tracee_set_pc(&thread->tracee, patch_redirect(probes, address, false));
	}
	return result;
}

bool trap_undo_merged(struct thread *thread)
{
	struct tracee *tracee = &thread->tracee;
	const struct probes *probes = &thread->space->probes;
	uint64_t pc = tracee_pc(tracee), address = pc - tracee->arch->trap_advance;
	const struct site *site = site_at(probes, address);
	// After a system call the pc is where it should be, whatever lies before it.
	if (address == pc || tracee->arch->read_syscall(&tracee->regs).number >= 0)
		return false;
	const struct arena *arena = arena_at(probes, address);
	const struct code_point *point = arena ? arena_point_at(arena, address) : NULL;
	bool planted = is_planted(probes, address) && (!site || site->armed || site->size > 1);
	if (!planted && !(point && !point->probed && holds_trap(probes, address, false)) &&
	    !(arena && address == arena_helper_trap(probes, arena)))
		return false;
	tracee_set_pc(tracee, address);
	return true;
}

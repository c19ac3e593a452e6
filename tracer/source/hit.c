#include "source/hit.h"

#include "patch/arena.h"
#include "patch/explore.h"
#include "patch/patch.h"
#include "patch/sites.h"
#include "source/capturing.h"
#include "source/drain.h"
#include "source/evacuate.h"
#include "source/fibers.h"
#include "source/interpreter.h"
#include "source/lending.h"
#include "source/preparing.h"
#include "source/space.h"

#include <inttypes.h>

uint64_t hit_return_address(const struct thread *thread)
{
	const struct tracee *tracee = &thread->tracee;
	const struct arch *arch = tracee->arch;
	if (arch->link_register)
		return arch->link_register(&tracee->regs);
	return memory_read_word(&thread->space->probes.memory, arch->sp(&tracee->regs),
				arch->word_size);
}

uint64_t hit_argument(const struct thread *thread, unsigned index)
{
	const struct regs *regs = &thread->tracee.regs;
	const struct arch *arch = thread->tracee.arch;
	if (index < arch->register_arguments)
		return arch->argument(regs, index);
	uint64_t offset =
		arch->call_push + (uint64_t)(index - arch->register_arguments) * arch->word_size;
	return memory_read_word(&thread->space->probes.memory, arch->sp(regs) + offset,
				arch->word_size);
}

/// Whether the thread is at a site whose instruction will do nothing.
static bool is_skipped(const struct thread *thread, const struct site *site)
{
	struct insn insn;
	return site_can_be_skipped(site) &&
	       probes_decode(&thread->space->probes, site->address, &insn) &&
	       thread->tracee.arch->is_skipped(&insn, &thread->tracee.regs);
}

/// Returns its destination.
static uint64_t follow_branch(struct thread *thread, const struct site *site)
{
	struct probes *probes = &thread->space->probes;
	struct insn insn;
	bool in_memory;
	if (!probes_decode(probes, site->address, &insn))
		return 0;
	uint64_t target = probes->arch->branch_operand(&insn, &thread->tracee.regs, &in_memory);
	if (in_memory)
		target = memory_read_word(&probes->memory, target, probes->arch->word_size);
	if (in_memory && probes->arch->branch_from_word)
		target = probes->arch->branch_from_word(&insn, target);
	if (insn.kind == INSN_CALL_INDIRECT)
		explore_call(probes, target);
	else
		explore_code(probes, target, insn.kind == INSN_RETURN);
	return target;
}

/// Learns from the value that the site watches.
static void watch(struct thread *thread, const struct site *site, const struct action *action)
{
	struct probes *probes = &thread->space->probes;
	uint64_t value = action->kind == DO_INDIRECT ? follow_branch(thread, site)
			 : action->kind == DO_SETJMP ? hit_return_address(thread)
						     : hit_argument(thread, action->argument);
	if (action->kind == DO_CALLBACK)
		explore_call(probes, value);
	else if (action->kind == DO_IOCTL)
		userfault_note_ioctl(thread->space, value);
	else if (action->kind != DO_INDIRECT)
		explore_landing(probes, value);
	cache_add(probes, cache_key(value, CACHE_WATCHED, site->id));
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

static enum return_kind watch_return(struct thread *thread, const struct site *site,
				     struct function *function, uint64_t address)
{
	struct space *space = thread->space;
	look_for_module(space, address);
	if (map_get(&space->retirement.retiring, address))
		map_put(&space->retirement.kept, address, 1);
	const struct site *known = site_at(&space->probes, address);
	bool is_new = !known || !known->planned;
	enum return_kind kind = preparing_watch_return(space, site, function, address);
	if (is_new && kind == RETURN_PROBED && space->probes.fast &&
	    (space->has_coroutines || filter_is_open(history_state(&thread->history))))
		preparing_return_sites(space, address);
	if (kind == RETURN_FOREIGN && !thread->history.stack.is_signalled)
		lending_end(space);
	return kind;
}

/// A thread that passes its hits on knows nothing of the filter, so it looks up the return address
/// of a hidden call too.
static void watch_all_returns(struct thread *thread, const struct site *site,
			      uint64_t return_address)
{
	for (const struct action *action = site->actions; action; action = action->next) {
		if (site_has(site, DOES_CALL & ~site->counted & 1u << action->kind))
			watch_return(thread, site, action->function,
				     action->kind == DO_LIBRARY_CALL
					     ? site->address + action->operand
					     : return_address);
	}
}

static bool record(struct thread *thread, const struct site *site)
{
	struct sighting sighting = { thread, site, thread->tracee.arch->sp(&thread->tracee.regs),
				     .watch_return = watch_return, .catch_up = drain_until };
	if (site_has(site, DOES(LOADER)))
		space_update_modules(thread->space, true);
	if (site_has(site, DOES_WATCH))
		watch(thread, site, site_action(site, DOES_WATCH));
	if (site_has(site, DOES(ENTER) | DOES(LIBRARY_JUMP)))
		sighting.return_address = hit_return_address(thread);
	if (thread->ring.shared && !thread->records_itself)
		watch_all_returns(thread, site, sighting.return_address);
	capturing_find_errno(thread->space);
	uint64_t fiber = site_is_on_fiber(site) ? fiber_of(thread, &sighting.sp) : 0;
	return fibers_record(&sighting, fiber);
}

/// With no memory for a slot, the controller makes a hooked system call for the thread.
static bool is_passed_for_it(struct probes *probes, const struct site *site)
{
	const struct action *hook = site_action(site, DOES(HOOK));
	return hook && hook_is_signal_call(hook->hook) && !site->slot &&
	       !patch_covering(probes, site->address) &&
	       !arena_for_slot(probes, probes_module_at(probes, site->address));
}

bool hit_record(struct thread *thread, const struct site *site)
{
	struct space *space = thread->space;
	struct probes *probes = &space->probes;
	DEBUG(SOURCE, 2, "thread %d is at %#" PRIx64 ", with actions %#x", thread->tracee.tid,
	      site->address, site->kinds);
	probes->alone = space->threads.count == 1 && !probes->orphans.state;
	interpreter_follow_levels(space);
	site_follow_levels(probes, site);
	if (probes->fast)
		batch_open(&probes->journal.batch, probes->alone);
	bool is_first = site->unprepared && site_has(site, DOES(ENTER));
	if (interpreter_owes_frames(thread))
		interpreter_reopen(thread);
	if (site->unprepared && site_has(site, DOES(INTERPRET)))
		interpreter_prepare(thread, site);
	if (site->unprepared)
		preparing_site(space, site);
	if (site->kinds)
		site_promote(probes, site);
	// A call is not shown unless its function can stay probed. Any other probe may be about to
	// be disarmed.
	bool matters = probes->fast || site_is_on_fiber(site) || site_has(site, DOES(INTERPRET)) ||
		       filter_heeds(history_state(&thread->history), site_is_marked(site));
	if (site->kinds && matters && !is_passed_for_it(probes, site))
		site_make_passable(probes, site);
	bool has_returned = site->kinds && !(site->conditional && is_skipped(thread, site)) &&
			    record(thread, site);
	if (is_first && probes->fast &&
	    (space->has_coroutines || filter_is_open(history_state(&thread->history))))
		preparing_return_sites(space, site->address);
	batch_close(&probes->journal.batch, &probes->memory);
	return has_returned;
}

bool hit_go_on(struct thread *thread, const struct site *site)
{
	struct probes *probes = &thread->space->probes;
	uint64_t address = site->address;
	bool passes = site->armed && !is_passed_for_it(probes, site);
	if (patch_covering(probes, address))
		address = patch_redirect(probes, address, true);
	else if (passes && site_make_passable(probes, site) && !site->slot)
		return thread_step_over(thread, site);
	else if (passes && site->armed)
		address = site->slot;
	tracee_set_pc(&thread->tracee, address);
	return true;
}

#include "policy/policy.h"

#include "patch/sites.h"
#include "policy/disarming.h"
#include "policy/retiring.h"
#include "source/hit.h"
#include "source/interpreter.h"

void policy_after_hit(const struct budget *budget, struct thread *thread,
		      const struct trap_result *trap)
{
	struct probes *probes = &thread->space->probes;
	const struct action *entry = trap->is_first ? site_action(trap->site, DOES(ENTER)) : NULL;
	struct insn call;
	if (entry && budget->max_overhead > 0)
		entry->function->heat.dispatched =
			probes_call_before(probes, hit_return_address(thread), &call) &&
			call.kind == INSN_CALL_INDIRECT && !call.pc_relative;
	if (entry && entry->function->id && entry->function->heat.was_off)
		callees_mark_partial(&thread->space->engine->callees, entry->function);
	thread->policy.may_be_at_island = false;
	thread->policy.is_at_probe = !site_has(trap->site, DOES_STOP & ~DOES(GAUGE));
	site_follow_levels(probes, trap->site);
	disarming_after_hit(thread, trap->site);
}

static void follow_levels(struct space *space)
{
	if (space->probes.level_changes != space->engine->inventory.level_changes)
		map_deinit(&space->retirement.kept);
	sites_follow_levels(&space->probes);
	interpreter_follow_levels(space);
}

void policy_resuming(struct budget *budget, struct thread *thread)
{
	if (budget_resuming(budget, thread) && thread->space->phase == SPACE_TRACED)
		follow_levels(thread->space);
	disarming_resuming(thread);
	if (thread->policy.may_be_at_island)
		thread_request_stop(thread, STOP_AT_HIT);
}

void policy_chores(struct budget *budget, struct engine *engine)
{
	budget_chores(budget, engine);
	VEC_EACH(slot, &engine->spaces) {
		struct space *space = *slot;
		if (space->phase != SPACE_TRACED)
			continue;
		follow_levels(space);
		disarming_chores(space);
		retiring_chores(space);
	}
}

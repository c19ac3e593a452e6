#include "policy/disarming.h"

#include "patch/patch.h"
#include "patch/sites.h"
#include "source/fast.h"
#include "source/space.h"
#include "target/procfs.h"

/// A sample costs a stop, and is most likely to fall on the hottest probe that is left. So few are
/// taken, for each stretch of the thread's own time.
enum { SAMPLES = 4, TIME_PER_SAMPLING = 4 * NS_PER_MS };

static uint32_t disarmable_kinds(const struct space *space)
{
	bool seeks = inventory_awaits_unnamed(space->probes.inventory);
	return DOES_CALL | (seeks ? 0 : DOES(INDIRECT) | DOES(CALLBACK));
}

static void disarm_breakpoint(struct space *space, const struct site *site)
{
	// A search for frames is costly on a deep stack, so it is made less and less often.
	bool due = site->misses > 1 && !(site->misses & (site->misses - 1));
	if (site_has(site, DOES(RETURN)) && due && !space_awaits(space, site->address))
		site_remove(&space->probes, site, DOES(RETURN));
	if (site->kinds && !space->open_histories && !site_has(site, ~disarmable_kinds(space)) &&
	    !site->counted && !(site_is_marked(site) && space->alert_histories))
		site_disarm(&space->probes, site);
}

static bool is_patch_idle(const struct space *space, const struct patch *patch)
{
	for (size_t i = 0; i < patch->count; i++) {
		const struct site *site = site_at(&space->probes, patch->start + patch->offsets[i]);
		if (site && (site_is_marked(site) || site->counted ||
			     site_has(site, ~(disarmable_kinds(space) | DOES(RETURN))) ||
			     (site_has(site, DOES(RETURN)) && space_awaits(space, site->address))))
			return false;
	}
	return true;
}

/// A call whose children are hidden may have begun, and need a return probe that is out.
static bool are_disarmed_idle(const struct space *space)
{
	VEC_EACH(id, &space->probes.disarmed) {
		const struct patch *patch =
			patch_covering(&space->probes, site_by_id(&space->probes, *id)->address);
		if (patch && !is_patch_idle(space, patch))
			return false;
	}
	return true;
}

static bool is_alone_and_hidden(const struct thread *thread)
{
	return thread->space->threads.count == 1 && thread->records_itself &&
	       !filter_is_open(history_state(&thread->history));
}

void disarming_after_hit(struct thread *thread, const struct site *site)
{
	struct space *space = thread->space;
	struct thread_policy *state = &thread->policy;
	if (!space->probes.fast) {
		disarm_breakpoint(space, site);
		return;
	}
	// A stop that was not asked for is a first hit, or an event that would have been recorded.
	const struct patch *patch = patch_covering(&space->probes, site->address);
	if (!state->samples) {
		state->is_disarming &= !site->planned || !patch || is_patch_idle(space, patch);
		return;
	}
	state->samples--;
	if (patch && is_alone_and_hidden(thread) && is_patch_idle(space, patch))
		site_disarm(&space->probes, site);
}

static void restore(struct space *space)
{
	space->has_gained_interest = false;
	if (space->probes.disarmed.count && space->phase != SPACE_RESTORED)
		sites_restore_disarmed(&space->probes);
}

void disarming_resuming(struct thread *thread)
{
	struct space *space = thread->space;
	struct thread_policy *state = &thread->policy;
	if (space->has_gained_interest)
		restore(space);
	if (!space->probes.fast || fast_is_in_helper(thread))
		return;
	if (state->is_disarming && is_alone_and_hidden(thread) && are_disarmed_idle(space)) {
		thread_request_stop(thread, state->samples ? STOP_AT_HIT : STOP_AT_PACKET);
		return;
	}
	state->is_disarming = false;
	state->ran = state->samples = 0;
	restore(space);
}

void disarming_chores(struct space *space)
{
	if (space->has_gained_interest)
		restore(space);
	struct thread *thread = space->threads.items[0];
	struct thread_policy *state = &thread->policy;
	if (!thread->is_lent)
		return;
	uint32_t head = ring_header(&thread->ring)->head;
	if (!is_alone_and_hidden(thread) || head != state->head_at_look ||
	    head - thread->ring.tail >= HEAD_WORD) {
		state->head_at_look = head;
		state->ran = 0;
		return;
	}
	uint64_t ran = procfs_times(thread->tracee.tid).ran;
	state->ran = state->ran ? state->ran : ran;
	if (ran - state->ran < TIME_PER_SAMPLING)
		return;
	state->ran = ran;
	state->is_disarming = true;
	state->samples = SAMPLES;
	thread_request_stop(thread, STOP_AT_HIT);
}

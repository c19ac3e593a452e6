#include "engine/lifting.h"

#include "engine/fast.h"
#include "engine/thread.h"
#include "probe/patch.h"
#include "probe/sites.h"
#include "target/procfs.h"

/// A sample costs a stop, and is most likely to fall on the hottest probe that is left. So few are
/// taken, for each stretch of the thread's own time.
enum { SAMPLES = 4, TIME_PER_SAMPLING = 4 * NS_PER_MS };

static bool is_marked(const struct site *site)
{
	return ((site->roles & ROLE_ENTRY) && site->function->callee.marks) ||
	       (site->import && site->import->callee.marks);
}

static unsigned liftable_roles(const struct space *space)
{
	bool seeks = inventory_awaits_unnamed(space->probes.inventory);
	return ROLES_CALL | (seeks ? 0 : ROLE_INDIRECT | ROLE_CALLBACK);
}

bool lifting_is_idle(const struct space *space, const struct site *site)
{
	return !(site->roles & ~liftable_roles(space)) &&
	       !(is_marked(site) ? space->alert_threads : space->open_threads);
}

static void lift_breakpoint(struct space *space, struct site *site, bool returned)
{
	// A search for frames is costly on a deep stack, so it is made less and less often.
	unsigned misses = site_count_misses(site, returned);
	bool due = misses > 1 && !(misses & (misses - 1));
	if ((site->roles & ROLE_RETURN) && due && !space_awaits(space, site->address))
		site->roles &= ~ROLE_RETURN;
	if (site->roles && !space->open_threads && lifting_is_idle(space, site))
		site_lift(&space->probes, site);
}

static bool is_patch_idle(const struct space *space, const struct patch *patch)
{
	for (size_t i = 0; i < patch->count; i++) {
		const struct site *site = site_at(&space->probes, patch->start + patch->offsets[i]);
		if (site &&
		    (is_marked(site) || (site->roles & ~(liftable_roles(space) | ROLE_RETURN)) ||
		     ((site->roles & ROLE_RETURN) && space_awaits(space, site->address))))
			return false;
	}
	return true;
}

static bool is_alone_and_hidden(const struct thread *thread)
{
	return thread->space->threads.count == 1 && thread_is_hidden(thread);
}

void lifting_note_hit(struct thread *thread, struct site *site, bool returned)
{
	struct space *space = thread->space;
	struct lifting *lifting = &thread->lifting;
	if (!space->probes.fast) {
		lift_breakpoint(space, site, returned);
		return;
	}
	// A stop that was not asked for is a first hit, or an event that would have been recorded.
	struct patch *patch = patch_covering(&space->probes, site->address);
	if (!lifting->samples) {
		lifting->active &= !site->planned || !patch || is_patch_idle(space, patch);
		return;
	}
	lifting->samples--;
	if (patch && is_alone_and_hidden(thread) && is_patch_idle(space, patch))
		site_lift(&space->probes, site);
}

void lifting_note_resuming(struct thread *thread)
{
	struct probes *probes = &thread->space->probes;
	struct lifting *lifting = &thread->lifting;
	if (!probes->fast || fast_is_in_helper(thread))
		return;
	struct quiet_zone *zone = thread->ring.shared ? &ring_header(&thread->ring)->quiet : NULL;
	if (lifting->active && zone && zone->size && is_alone_and_hidden(thread)) {
		ring_feign_full(&thread->ring);
		if (lifting->samples)
			zone->size = 0;
		return;
	}
	*lifting = (struct lifting){ 0 };
	if (probes->lifted.count && thread->space->phase != SPACE_RESTORED)
		sites_restore_lifted(probes);
}

static void sample_if_busy(struct thread *thread)
{
	struct lifting *lifting = &thread->lifting;
	volatile struct ring_header *header = ring_header(&thread->ring);
	uint32_t head = header->head;
	if (!header->quiet.size || head != lifting->head || head != thread->ring.tail) {
		lifting->head = head;
		lifting->ran = 0;
		return;
	}
	uint64_t ran = procfs_times(thread->tracee.tid).ran;
	if (!lifting->ran)
		lifting->ran = ran;
	if (ran - lifting->ran < TIME_PER_SAMPLING)
		return;
	*lifting = (struct lifting){ head, ran, .active = true, .samples = SAMPLES };
	ring_feign_full(&thread->ring);
	header->quiet.size = 0;
}

void lifting_chores(struct engine *engine)
{
	VEC_EACH(slot, &engine->spaces) {
		const struct space *space = *slot;
		if (space->phase == SPACE_TRACED && space->threads.count == 1 &&
		    space->threads.items[0]->ring.shared)
			sample_if_busy(space->threads.items[0]);
	}
}

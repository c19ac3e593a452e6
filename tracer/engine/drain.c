/// From the records in a ring to the matcher.
#include "engine/fast.h"
#include "engine/quiet.h"
#include "engine/thread.h"
#include "probe/explore.h"
#include "probe/sites.h"

/// Space is given back in steps, so that a thread need not wait for the whole ring.
enum { RECORDS_PER_RELEASE = 1024 };

static enum return_kind judge_watched(struct thread *thread, struct site *site,
				      struct function *function, uint64_t return_address)
{
	bool own_call = (site->roles & ROLE_LIBRARY_CALL) && function->is_import;
	return own_call ? site->return_kind : RETURN_PROBED;
}

static enum return_kind judge_unwatched(struct thread *thread, struct site *site,
					struct function *function, uint64_t return_address)
{
	return explore_return_kind(&thread->space->probes, function, return_address);
}

static inline void apply(struct thread *thread, struct site *site, const struct record *record)
{
	if (UNLIKELY(thread->retries.count) && thread_is_retrying(thread, site, record->sp))
		return;
	unsigned roles = site->roles;
	// The site may have gained roles since this record was made.
	if (UNLIKELY(site->unprepared))
		roles &= site->prepared_roles | ~ROLES_CALL;
	if (!record->is_entry)
		roles &= ~ROLES_READ_RETURN_ADDRESS;
	thread->event = (struct hit){ .site = site, .captured = record->captured };
	if (roles & (ROLE_RETURN | ROLE_LANDING))
		thread_arrive(thread, site, record->sp);
	if (UNLIKELY(record->unwatched))
		thread_depart(thread, site, roles, record->sp, record->return_address,
			      judge_unwatched);
	else
		thread_depart(thread, site, roles, record->sp, record->return_address,
			      judge_watched);
}

uint64_t fast_drain_until(struct thread *thread, uint64_t until)
{
	struct ring *ring = &thread->ring;
	if (!ring->shared || thread->draining)
		return 0;
	uint64_t unread = ring_begin(ring);
	if (!unread && !ring->lost_bytes)
		return 0;

	const struct probes *probes = &thread->space->probes;
	uint64_t cycles = cycle_clock_tick(&thread->space->engine->clock);
	const struct cycle_clock clock = thread->space->engine->clock;
	uint64_t latest = cycle_clock_ns(&clock, cycles);
	thread->draining = true;
	thread_advance(thread, 0);
	struct record record;
	uint64_t count = 1;
	for (uint32_t tail = ring->tail; ring_next(ring, &record); count++, tail = ring->tail) {
		uint64_t time = MIN(cycle_clock_ns(&clock, record_cycles(&record, cycles)), latest);
		if (UNLIKELY(time > until || record.site >= probes->site_count)) {
			ring->tail = tail;
			if (time <= until)
				ring_discard(ring);
			break;
		}
		thread->now.time = MAX(thread->now.time, time);
		apply(thread, site_by_id(probes, record.site), &record);
		if (count % RECORDS_PER_RELEASE == 0)
			ring_release(ring);
	}
	ring_release(ring);
	thread->draining = false;
	quiet_after_drain(thread, count);

	enum { MEAN_RECORD_SIZE = 20 };
	thread_lose_events(thread, (ring->lost_bytes + MEAN_RECORD_SIZE - 1) / MEAN_RECORD_SIZE);
	ring->lost_bytes = 0;
	return unread;
}

uint64_t fast_drain_all(struct engine *engine)
{
	uint64_t bytes = 0;
	VEC_EACH(space, &engine->spaces) {
		VEC_EACH(thread, &(*space)->threads)
			bytes += fast_drain(*thread);
	}
	return bytes;
}

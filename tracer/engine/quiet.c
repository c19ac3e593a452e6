#include "engine/quiet.h"

#include "engine/fast.h"
#include "engine/thread.h"

/// Recording this many costs about as much as a few stops.
enum { HIDDEN_RECORDS_WORTH_A_STOP = 8192 };

/// A stack pointer tells where a thread is only while it keeps to its own stack.
static bool keeps_to_one_stack(struct thread *thread)
{
	const struct matcher *matcher = &thread->matcher;
	if (thread->space->has_coroutines || thread->space->suspended.count)
		return false;
	return !matcher->frames.count ||
	       (!VEC_LAST(&matcher->frames).run &&
		range_has(thread_own_stack(thread), VEC_LAST(&matcher->frames).sp - 1));
}

/// A repeated hit must be seen, or it would be taken for a later one.
static bool can_have_zone(struct thread *thread)
{
	return !thread->retries.count && keeps_to_one_stack(thread);
}

void quiet_update(struct thread *thread)
{
	const struct matcher *matcher = &thread->matcher;
	thread->hidden_records = 0;
	// One that is in the helper may have looked at the zone already.
	if (!thread->ring.shared || fast_is_in_helper(thread))
		return;
	struct quiet_zone zone = { 0 };
	if ((thread_is_hidden(thread) || filter_has_patterns(matcher->filter)) &&
	    can_have_zone(thread)) {
		struct range stack = thread_own_stack(thread);
		uint64_t end = matcher->frames.count ? VEC_LAST(&matcher->frames).sp : stack.end;
		zone.start = stack.start;
		zone.size = thread_is_hidden(thread) ? end - stack.start : 0;
		zone.reach = stack.end - stack.start;
	}
	ring_header(&thread->ring)->quiet = zone;
}

void quiet_end_all(struct engine *engine)
{
	VEC_EACH(space, &engine->spaces) {
		VEC_EACH(thread, &(*space)->threads) {
			if (!(*thread)->ring.shared)
				continue;
			volatile struct quiet_zone *zone = &ring_header(&(*thread)->ring)->quiet;
			zone->reach = 0;
			zone->size = 0;
		}
	}
}

void quiet_after_drain(struct thread *thread, uint64_t records)
{
	bool unchanged = thread->matcher.frames.count == thread->hidden_depth && !thread->shown;
	thread->hidden_records =
		unchanged && thread_is_hidden(thread) ? thread->hidden_records + records : 0;
	thread->hidden_depth = thread->matcher.frames.count;
	thread->shown = false;
	if (thread->hidden_records >= HIDDEN_RECORDS_WORTH_A_STOP && can_have_zone(thread))
		ring_feign_full(&thread->ring);
}

#include "policy/raising.h"

#include "analysis/body.h"
#include "base/debug.h"
#include "patch/sites.h"

bool raising_is_worth_its_probes(const struct raising *raising, const struct function *function)
{
	const struct heat *heat = &function->heat;
	return function->is_import && raising->long_call > 0 && heat->calls &&
	       (double)(heat->time + heat->open * now_ns()) >=
		       (double)heat->calls * raising->long_call;
}

void raising_note_loss(struct engine *engine, struct function *function)
{
	function->heat.was_off = true;
	if (function->id)
		callees_mark_partial(&engine->callees, function);
}

static void collect(void *context, struct function *function)
{
	struct raising *raising = context;
	if (function->selected && !function->declined && !function->marks &&
	    !function->interpreted && !function->heat.attention &&
	    function->wishes[WISH_BUDGET] != LEVEL_OFF)
		VEC_PUSH(&raising->held, function);
}

void raising_hold_back(struct raising *raising, struct engine *engine, size_t least)
{
	size_t before = raising->held.count;
	VEC_EACH(objfile, &engine->inventory.objfiles)
		inventory_each_candidate(*objfile, collect, raising);
	if (raising->held.count - before <= least) {
		raising->held.count = before;
		return;
	}
	for (size_t i = before; i < raising->held.count; i++) {
		function_wish(&engine->inventory, raising->held.items[i], WISH_BUDGET, LEVEL_OFF);
		if (raising->quiet_until || !least)
			raising_note_loss(engine, raising->held.items[i]);
	}
	raising->is_sorted = false;
	raising->slice = 0;
}

void raising_note_muted(struct raising *raising, struct function *function)
{
	enum { MOST_DOUBLINGS = 4 };
	unsigned doublings =
		function->heat.attention ? 0 : MIN(function->heat.mutings, MOST_DOUBLINGS);
	function->heat.mutings = (uint8_t)(doublings + 1);
	function->heat.is_sampled = false;
	// No sample can time an interpreter's functions, so they get whatever room there is.
	uint64_t wait = function == function->objfile->all_interpreted ? 0 : NS_PER_S << doublings;
	VEC_PUSH(&raising->muted, (struct muted_function){ function, now_ns() + wait });
}

static bool is_outer_or_slow(const struct function *function)
{
	enum { SLOW = 10 * NS_PER_MS };
	const struct heat *heat = &function->heat;
	return heat->open || (heat->calls && heat->time / heat->calls >= SLOW);
}

static void sort_held(struct raising *raising)
{
	enum { SHORT, UNKNOWN, CALLED_FROM_OUTER, OUTER, RANKS };
	SCOPED(map) struct map callees = { 0 };
	VEC_EACH(slot, &raising->held) {
		if (!is_outer_or_slow(*slot) || !(*slot)->body)
			continue;
		VEC_EACH(finding, &(*slot)->body->findings) {
			if (finding->kind == FOUND_RETURN_ADDRESS)
				map_put(&callees,
					(uintptr_t)objfile_function_at((*slot)->objfile,
								       finding->target),
					1);
		}
	}
	SCOPED(vec) __auto_type unsorted = raising->held;
	raising->held = (__typeof__(unsorted)){ 0 };
	for (int rank = SHORT; rank < RANKS; rank++) {
		VEC_EACH(slot, &unsorted) {
			if (rank == (is_outer_or_slow(*slot)		   ? OUTER
				     : (*slot)->heat.calls		   ? SHORT
				     : map_get(&callees, (uintptr_t)*slot) ? CALLED_FROM_OUTER
									   : UNKNOWN))
				VEC_PUSH(&raising->held, *slot);
		}
	}
	raising->is_sorted = true;
}

/// A probe that is never hit costs nothing, so slices grow for as long as they cost little.
static size_t next_slice(const struct raising *raising)
{
	enum { SMALLEST = 16, LARGEST_IF_BUSY = 256, LARGEST = 4096 };
	size_t slice = raising->spent < 0.05   ? 2 * raising->slice
		       : raising->spent < 0.15 ? raising->slice
					       : raising->slice / 4;
	return MIN(MAX(slice, SMALLEST), raising->is_busy ? LARGEST_IF_BUSY : LARGEST);
}

static void raise_held(struct raising *raising, struct engine *engine, uint64_t now)
{
	if (!raising->is_sorted)
		sort_held(raising);
	raising->slice = next_slice(raising);
	for (size_t i = 0; i < raising->slice && raising->held.count; i++) {
		struct function *function = raising->held.items[--raising->held.count];
		if (now > raising->quiet_until)
			raising_note_loss(engine, function);
		function_wish(&engine->inventory, function, WISH_BUDGET, LEVEL_RECORDED);
	}
	DEBUG(POLICY, 1, "%zu functions are still held back", raising->held.count);
}

static void raise_muted(struct raising *raising, struct engine *engine, uint64_t now)
{
	enum { MOST_AT_ONCE = 16 };
	for (size_t i = raising->muted.count, raised = 0; i-- && raised < MOST_AT_ONCE;) {
		struct muted_function *muted = &raising->muted.items[i];
		struct heat *heat = &muted->function->heat;
		if (now < muted->due)
			continue;
		// One that samples still find running would only be muted again.
		if (heat->is_sampled && !heat->attention &&
		    !raising_is_worth_its_probes(raising, muted->function)) {
			heat->is_sampled = false;
			muted->due = now + NS_PER_S;
			continue;
		}
		function_wish(&engine->inventory, muted->function, WISH_BUDGET, LEVEL_RECORDED);
		*muted = raising->muted.items[--raising->muted.count];
		raised++;
	}
}

bool raising_chores(struct raising *raising, struct engine *engine, double fill, uint64_t now)
{
	// A busy thread may have to wait this long for a processor, and only then meets the probes.
	enum { TIME_TO_SHOW = 20 * NS_PER_MS };
	uint64_t before = engine->inventory.level_changes;
	raising->is_busy |= raising->spent > 0;
	if (fill < 0.9 || (raising->is_busy && now - raising->raised_at < TIME_TO_SHOW))
		return false;
	if (raising->held.count)
		raise_held(raising, engine, now);
	else
		raise_muted(raising, engine, now);
	if (engine->inventory.level_changes == before)
		return false;
	raising->raised_at = now;
	raising->spent = 0;
	return true;
}

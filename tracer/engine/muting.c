#include "engine/muting.h"

#include "engine/fast.h"
#include "engine/known.h"
#include "engine/thread.h"
#include "engine/trap.h"
#include "probe/explore.h"
#include "probe/patch.h"
#include "probe/sites.h"
#include "target/procfs.h"

#include <inttypes.h>
#include <unistd.h>

enum {
	/// What the target loses to one event, with the share of a processor that draining takes.
	RECORD_COST = 25,
	RECORD_WITH_VALUES_COST = 80,
	/// The clock sees only a part of a stop: not the switches, nor the caches that they empty.
	LEAST_STOP_COST = 30 * NS_PER_US,
	MOST_STOP_COST = 100 * NS_PER_US,
	CLOCK_COST = 30, ///< On the kind of machine that the costs above are for.
	FEWEST_HITS = 4, ///< A first hit is paid only once.
	MISSES_TO_RETIRE = 64,
	/// Without these, functions may go unfound and a longjmp is noticed late.
	OPTIONAL_ROLES = ROLE_INDIRECT | ROLE_CALLBACK | ROLE_SETJMP | ROLE_LANDING | ROLE_EXIT,
};

static void take_roles(struct probes *probes, struct site *site, unsigned roles)
{
	if (!(site->roles & roles))
		return;
	site->roles &= (uint16_t)~roles;
	struct patch *patch = patch_covering(probes, site->address);
	if (patch)
		patch_refresh(probes, patch);
	else if (!site->roles)
		site_disarm(probes, site);
}

static void mute(struct engine *engine, struct function *function, const char *why)
{
	function->muted = true;
	engine->muting.functions_muted++;
	SCOPED(heap) char *name = inventory_shown_name(&engine->inventory, function);
	SCOPED(heap)
	char *fact = text_format("%s in %s, after %" PRIu64 " calls (%s)", name,
				 function->unit->name, function->heat.calls, why);
	writer_fact(engine->writer, "muted", fact);
}

void muting_note_first_call(const struct thread *thread, struct function *function)
{
	struct insn call;
	function->heat.dispatched =
		thread->space->engine->muting.max_overhead > 0 &&
		explore_call_before(&thread->space->probes, trap_return_address(thread), &call) &&
		call.kind == INSN_CALL_INDIRECT && !call.pc_relative;
}

void muting_note_opening(struct thread *thread, struct function *function, enum opening opening)
{
	struct engine *engine = thread->space->engine;
	function->heat.time -= thread->now.time - thread->now.stopped;
	if (opening == OPEN_CALL && ++function->heat.calls == engine->muting.limit_calls &&
	    !function->muted)
		mute(engine, function, "--limit-calls");
	function->heat.open++;
}

void muting_note_closing(const struct thread *thread, struct function *function)
{
	function->heat.time += thread->now.time - thread->now.stopped;
	function->heat.open--;
}

/// Whether a call through the GOT, which looks nothing up, relies on the return site.
static bool follows_library_call(const struct probes *probes, uint64_t address)
{
	for (uint8_t size = 1; size <= INSN_MAX_SIZE; size++) {
		const struct site *call = site_at(probes, address - size);
		if (call && (call->roles & ROLE_LIBRARY_CALL) && call->call_size == size)
			return true;
	}
	return false;
}

void muting_note_hit(struct thread *thread, struct site *site, bool returned)
{
	struct space *space = thread->space;
	site->hits++;
	thread->load.hits++;
	if (!space->engine->muting.functions_muted)
		return;
	if ((site->roles & ROLE_ENTRY) && site->function->muted)
		take_roles(&space->probes, site, ROLE_ENTRY);
	if (site->import && site->import->muted)
		take_roles(&space->probes, site,
			   ROLE_LIBRARY_CALL | ROLE_LIBRARY_JUMP | ROLE_EVENT);
	if (!space->probes.fast || !(site->roles & ROLE_RETURN))
		return;
	if (site_count_misses(site, returned) == MISSES_TO_RETIRE &&
	    !map_get(&space->retiring, site->address) &&
	    !follows_library_call(&space->probes, site->address))
		map_put(&space->unwanted, site->address, 1);
}

void muting_keep_return(struct space *space, uint64_t address)
{
	map_remove(&space->retiring, address);
}

void muting_note_resuming(struct thread *thread)
{
	// A call that stopped was seen by us, and its record is not to be waited for.
	if (thread->ring.shared && !fast_is_in_helper(thread))
		ring_header(&thread->ring)->entering = UINT32_MAX;
}

/// Whether the thread may still record a call whose return address it found in the table before
/// that was taken out.
static bool is_straggling(const struct thread *thread)
{
	if (!thread->ring.shared)
		return false;
	const volatile struct ring_header *header = ring_header(&thread->ring);
	return header->head == thread->head_at_retirement &&
	       header->entering == thread->head_at_retirement;
}

/// A return site goes in two steps. First the helper forgets it, so that a new call stops and keeps
/// it. Once all earlier calls have been heard of, it goes unless one of them is still running.
static void retire_return_sites(struct space *space)
{
	VEC_EACH(thread, &space->threads) {
		if (space->retiring.count && is_straggling(*thread))
			return;
	}
	if (space->retiring.count)
		fast_drain_space(space);
	MAP_EACH(slot, &space->retiring) {
		struct site *site = site_at(&space->probes, slot->key);
		if (site && !space_awaits(space, slot->key) &&
		    !follows_library_call(&space->probes, slot->key))
			take_roles(&space->probes, site, ROLE_RETURN);
	}
	map_deinit(&space->retiring);
	if (!space->unwanted.count)
		return;
	space->retiring = space->unwanted;
	space->unwanted = (struct map){ 0 };
	known_forget_returns(space, &space->retiring);
	VEC_EACH(thread, &space->threads) {
		if ((*thread)->ring.shared)
			(*thread)->head_at_retirement = __atomic_load_n(
				&ring_header(&(*thread)->ring)->head, __ATOMIC_SEQ_CST);
	}
}

/// A site that could go, and what it has cost since the target was last within its budget.
struct candidate {
	struct space *space;
	struct site *site;
	struct function *function; ///< NULL if it is one of the tracer's own.
	double cost, duration;
};

struct bill {
	VEC(struct candidate) candidates;
	double cost; ///< Of all the hits that the sites have counted.
};

static double hit_cost(const struct space *space, const struct site *site, double stop_cost)
{
	if (!patch_covering(&space->probes, site->address))
		return stop_cost;
	return space->engine->muting.slowness *
	       (site->descriptor ? RECORD_WITH_VALUES_COST : RECORD_COST);
}

/// Goes by the time to read the clock, in the round that was least disturbed.
static double measure_slowness(void)
{
	enum { ROUNDS = 8, READINGS = 32 };
	uint64_t least = UINT64_MAX;
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start = now_ns(), end = start;
		for (int i = 0; i < READINGS; i++)
			end = now_ns();
		least = MIN(least, end - start);
	}
	return MAX((double)least / READINGS / CLOCK_COST, 1.0);
}

static double mean_duration(const struct function *function)
{
	// While a call is running, the sum is not one of durations.
	const struct heat *heat = &function->heat;
	return heat->open || !heat->calls ? (double)UINT64_MAX
					  : (double)heat->time / (double)heat->calls;
}

static void add_to_bill(struct bill *bill, struct space *space, struct site *site, double stop_cost)
{
	struct function *function = site->roles & ROLE_ENTRY		      ? site->function
				    : site->roles & (ROLES_CALL | ROLE_EVENT) ? site->import
									      : NULL;
	double cost = site->hits * hit_cost(space, site, stop_cost);
	// What has been muted is on its way out, and a return is charged to its call.
	if (function ? function->muted : !(site->roles & OPTIONAL_ROLES))
		return;
	cost *= function && !(site->roles & ROLE_EVENT) ? 2 : 1;
	bill->cost += cost;
	if (site->hits >= FEWEST_HITS)
		VEC_PUSH(&bill->candidates,
			 (struct candidate){ space, site, function, cost,
					     function ? mean_duration(function) : 0 });
}

/// A function that a filter names decides what else is shown, so it goes last.
static bool steers_filter(const struct candidate *candidate)
{
	return candidate->function && candidate->function->callee.marks;
}

static int compare_cost(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;
	int order = COMPARE(steers_filter(x), steers_filter(y));
	return order ? order : COMPARE(y->cost, x->cost);
}

/// Which function a pointer led to cannot be told from its caller.
static bool is_dispatched(const struct candidate *candidate)
{
	return candidate->function && candidate->function->heat.dispatched;
}

static int compare_worth(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;
	int order = COMPARE(steers_filter(x), steers_filter(y));
	order = order ? order : COMPARE(is_dispatched(x), is_dispatched(y));
	return order ? order : COMPARE(x->duration, y->duration);
}

/// Sorts the hottest first. Of those that are about as hot as the last that must go, those that
/// say the least come first.
static void rank(struct bill *bill, double excess)
{
	struct candidate *all = bill->candidates.items;
	size_t count = bill->candidates.count, last = 0;
	VEC_SORT(&bill->candidates, compare_cost);
	while (last + 1 < count && excess > all[last].cost)
		excess -= all[last++].cost;
	size_t first = last, end = last;
	while (first && all[first - 1].cost < 2 * all[last].cost)
		first--;
	while (end < count && 2 * all[end].cost > all[last].cost)
		end++;
	if (end > first)
		qsort(all + first, end - first, sizeof(*all), compare_worth);
}

/// Takes out one of the tracer's own probes.
static void give_up(struct engine *engine, struct probes *probes, struct site *site)
{
	const struct module *module = probes_module_at(probes, site->address);
	SCOPED(heap)
	char *fact =
		text_format("%s+%#" PRIx64 ", so %s (--max-overhead)", module->unit->name,
			    site->address - module->bias,
			    site->roles & (ROLE_INDIRECT | ROLE_CALLBACK)
				    ? "functions that are called only from there may go unfound"
				    : "calls that end there are closed late");
	writer_fact(engine->writer, "not watched", fact);
	take_roles(probes, site, OPTIONAL_ROLES);
}

static void shed(struct engine *engine, struct bill *bill, double excess)
{
	rank(bill, excess);
	VEC_EACH(candidate, &bill->candidates) {
		if (excess <= 0)
			break;
		excess -= candidate->cost;
		if (!candidate->function)
			give_up(engine, &candidate->space->probes, candidate->site);
		else if (!candidate->function->muted)
			mute(engine, candidate->function, "--max-overhead");
	}
}

/// How the period that has just ended went for the thread with the most hits.
struct busiest {
	double share;		 ///< Of all the hits, or of one processor's worth of them.
	double stopped, delayed; ///< By us, and by other users of the processors.
};

static struct busiest end_period(struct engine *engine, uint64_t now)
{
	struct busiest busiest = { 0 };
	uint64_t all = 0, most = 0;
	engine->muting.judged_at = now;
	engine->muting.stops_then = engine->stops;
	engine->muting.stopped_then = engine->stopped_time;
	VEC_EACH(space, &engine->spaces) {
		for (uint32_t id = 0; id < (*space)->probes.site_count; id++)
			site_by_id(&(*space)->probes, id)->hits = 0;
		VEC_EACH(slot, &(*space)->threads) {
			struct thread *thread = *slot;
			struct thread_load *load = &thread->load;
			uint64_t delayed =
				load->hits ? procfs_times(thread->tracee.tid).delayed : 0;
			if (load->hits > most) {
				most = load->hits;
				busiest.stopped =
					(double)(thread->now.stopped - load->stopped_then);
				busiest.delayed = delayed && load->delayed_then
							  ? (double)(delayed - load->delayed_then)
							  : 0;
			}
			all += load->hits;
			*load = (struct thread_load){ 0, thread->now.stopped, delayed };
		}
	}
	// Stops are served one at a time, so each thread waits for all the others' too.
	double processors = (double)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	busiest.share =
		all && engine->options.fast ? MAX((double)most / (double)all, 1 / processors) : 1;
	return busiest;
}

static void judge(struct engine *engine, uint64_t now)
{
	struct muting *muting = &engine->muting;
	double period = (double)(now - muting->judged_at);
	double stopped = (double)(engine->stopped_time - muting->stopped_then);
	double stop_cost = stopped / (double)MAX(engine->stops - muting->stops_then, 1);
	stop_cost = MIN(MAX(stop_cost, LEAST_STOP_COST), muting->slowness * MOST_STOP_COST);
	struct bill bill = { 0 };
	VEC_EACH(slot, &engine->spaces) {
		struct space *space = *slot;
		for (uint32_t id = 0; id < space->probes.site_count; id++) {
			struct site *site = site_by_id(&space->probes, id);
			if (site->hits && space->phase == SPACE_TRACED)
				add_to_bill(&bill, space, site, stop_cost);
		}
	}

	// So small a cost is judged over a longer time, of which the machine's hiccups are less.
	if (bill.cost < muting->max_overhead * MUTING_INTERVAL && period < 10 * MUTING_INTERVAL) {
		VEC_FREE(&bill.candidates);
		return;
	}

	// The program gets on only in the time that is left to it, and would have made these calls
	// in that time. Aiming at half the budget leaves room for what the estimates miss.
	struct busiest busiest = end_period(engine, now);
	double lost = busiest.delayed + MAX(bill.cost * busiest.share, busiest.stopped);
	double allowed = muting->max_overhead * MAX(period - lost, period / 100) / busiest.share;
	if (bill.cost > allowed)
		shed(engine, &bill, bill.cost - allowed / 2);
	VEC_FREE(&bill.candidates);
}

void muting_chores(struct engine *engine)
{
	struct muting *muting = &engine->muting;
	if (!muting_is_on(muting))
		return;
	uint64_t now = now_ns();
	VEC_EACH(space, &engine->spaces) {
		if ((*space)->phase == SPACE_TRACED)
			retire_return_sites(*space);
	}
	if (!muting->judged_at) {
		muting->slowness = measure_slowness();
		end_period(engine, now);
	}
	if (muting->max_overhead <= 0 ||
	    now - MAX(muting->judged_at, muting->billed_at) < MUTING_INTERVAL)
		return;
	muting->billed_at = now;
	judge(engine, now);
}

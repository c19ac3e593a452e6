#include "policy/muting.h"

#include "patch/patch.h"
#include "patch/sites.h"

#include <inttypes.h>

/// A first hit is paid only once, and a function that is muted must have run a few times.
enum { FEWEST_HITS = 3 };

/// Without these, functions may go unfound and a longjmp is noticed late.
#define DOES_OPTIONAL (DOES(INDIRECT) | DOES(CALLBACK) | DOES(SETJMP) | DOES(LAND) | DOES(EXIT))

static void tell_of_muting(struct engine *engine, struct function *function, const char *why)
{
	raising_note_loss(engine, function);
	SCOPED(heap) char *name = inventory_shown_name(&engine->inventory, function);
	SCOPED(heap)
	char *when = function == function->objfile->all_interpreted
			     ? text_copy("at times")
			     : text_format("after %" PRIu64 " calls", function->heat.calls);
	SCOPED(heap)
	char *fact = text_format("%s in %s, %s (%s)", name, function->objfile->name, when, why);
	writer_metadata(engine->writer, "muted", fact);
	DEBUG(POLICY, 1, "muted %s", fact);
}

/// A site that could go, and what it has cost since the target was last within its budget.
struct candidate {
	struct space *space;
	const struct site *site;   ///< NULL for what threads have recorded by themselves.
	struct function *function; ///< NULL if it is one of the tracer's own.
	double cost, duration;
};

struct bill {
	VEC(struct candidate) candidates;
	double cost; ///< Of all the hits that the sites have counted.
};

static double mean_duration(const struct function *function)
{
	// While a call is running, the sum is not one of durations.
	const struct heat *heat = &function->heat;
	return heat->open || !heat->calls ? (double)UINT64_MAX
					  : (double)heat->time / (double)heat->calls;
}

static void add_to_bill(struct bill *bill, struct candidate candidate, uint32_t hits)
{
	// What has been muted is on its way out.
	if (candidate.function && candidate.function->level == LEVEL_OFF)
		return;
	candidate.duration = candidate.function ? mean_duration(candidate.function) : 0;
	bill->cost += candidate.cost;
	if (hits >= FEWEST_HITS)
		VEC_PUSH(&bill->candidates, candidate);
}

/// For the hits that the controller has heard of one by one.
static void bill_site(const struct muting_terms *terms, struct bill *bill, struct space *space,
		      const struct site *site)
{
	const struct action *action = site_action(site, DOES_CALL_OR_EVENT | DOES(INTERPRET));
	bool is_call = action && DOES_CALL >> action->kind & 1;
	bool has_details = action && action->details && action->kind != DO_INTERPRET;
	double cost = site->hits * (patch_covering(&space->probes, site->address)
					    ? terms->slowness * muting_packet_cost(has_details)
					    : terms->stop_cost);
	// A return is charged to its call.
	if (action || site_has(site, DOES_OPTIONAL))
		add_to_bill(bill,
			    (struct candidate){ space, site, action ? action->function : NULL,
						.cost = cost * (is_call ? 2 : 1) },
			    site->hits);
}

/// A function that a filter names decides what else is shown, so it goes last, as does one that the
/// user has opened.
static int importance(const struct candidate *candidate)
{
	const struct function *function = candidate->function;
	return !function	 ? ATTENTION_NONE
	       : function->marks ? ATTENTION_OPENED
				 : function->heat.attention;
}

static int compare_cost(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;
	int order = COMPARE(importance(x), importance(y));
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
	int order = COMPARE(importance(x), importance(y));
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
static void give_up(struct engine *engine, struct probes *probes, const struct site *site)
{
	const struct module *module = probes_module_at(probes, site->address);
	SCOPED(heap)
	char *fact =
		text_format("%s+%#" PRIx64 ", so %s (--max-overhead)", module->objfile->name,
			    site->address - module->bias,
			    site_has(site, DOES(INDIRECT) | DOES(CALLBACK))
				    ? "functions that are called only from there may go unfound"
				    : "calls that end there are closed late");
	writer_metadata(engine->writer, "not watched", fact);
	site_remove(probes, site, DOES_OPTIONAL);
}

static void bill_all(struct engine *engine, const struct muting_terms *terms,
		     const struct raising *raising, struct bill *bill)
{
	VEC_EACH(slot, &engine->spaces) {
		struct space *space = *slot;
		for (uint32_t id = 0; id < space->probes.site_count; id++) {
			const struct site *site = site_by_id(&space->probes, id);
			if (site->hits && space->phase == SPACE_TRACED)
				bill_site(terms, bill, space, site);
		}
	}
	VEC_EACH(slot, &engine->callees.functions) {
		uint32_t packets = *slot ? (*slot)->heat.recent : 0;
		if (packets && !raising_is_worth_its_probes(raising, *slot))
			add_to_bill(bill,
				    (struct candidate){
					    .function = (*slot)->interpreted
								? (*slot)->objfile->all_interpreted
								: *slot,
					    .cost = packets * terms->slowness *
						    muting_packet_cost((*slot)->recording) },
				    packets / 2);
	}
}

bool muting_shed(struct engine *engine, const struct muting_terms *terms, struct raising *raising,
		 uint64_t *count)
{
	SCOPED(vec) struct bill bill = { 0 };
	bill_all(engine, terms, raising, &bill);
	double excess = bill.cost - terms->allowed;
	rank(&bill, excess);
	VEC_EACH(candidate, &bill.candidates) {
		struct function *function = candidate->function;
		if (excess <= 0)
			break;
		excess -= candidate->cost;
		if (!function)
			give_up(engine, &candidate->space->probes, candidate->site);
		if (!function || function->level == LEVEL_OFF)
			continue;
		function_wish(&engine->inventory, function, WISH_BUDGET, LEVEL_OFF);
		if (!function->heat.mutings) {
			tell_of_muting(engine, function, "--max-overhead");
			++*count;
		}
		raising_note_muted(raising, function);
	}
	return excess <= 0;
}

void muting_forget_hits(struct engine *engine)
{
	VEC_EACH(function, &engine->callees.functions) {
		if (*function)
			(*function)->heat.recent = 0;
	}
	VEC_EACH(space, &engine->spaces) {
		sites_reset_hits(&(*space)->probes);
		VEC_EACH(thread, &(*space)->threads)
			(*thread)->policy.hits = 0;
	}
}

uint64_t muting_tell_of_call_limits(struct engine *engine)
{
	uint64_t count = engine->at_call_limit.count;
	VEC_EACH(function, &engine->at_call_limit)
		tell_of_muting(engine, *function, "--limit-calls");
	engine->at_call_limit.count = 0;
	return count;
}

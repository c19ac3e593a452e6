#include "policy/attention.h"

#include "analysis/body.h"
#include "base/debug.h"
#include "patch/sites.h"
#include "source/preparing.h"

static void raise_function(struct attention *attention, struct engine *engine,
			   struct function *function, enum attention_kind kind)
{
	if (!function || !function->selected || function->heat.attention)
		return;
	VEC_PUSH(&attention->raised,
		 (struct raised_function){ function, function->wishes[WISH_SUMMARY] });
	function->heat.attention = (uint8_t)kind;
	function_wish(&engine->inventory, function, WISH_SUMMARY, LEVEL_RECORDED);
	function_wish(&engine->inventory, function, WISH_BUDGET, LEVEL_RECORDED);
}

static void raise_neighbours(struct attention *attention, struct engine *engine,
			     struct function *opened)
{
	VEC_EACH(function, &opened->objfile->functions) {
		if (!function->body)
			continue;
		VEC_EACH(finding, &function->body->findings) {
			if (finding->kind != FOUND_RETURN_ADDRESS || !finding->target)
				continue;
			struct function *callee =
				objfile_import_behind(opened->objfile, finding->target);
			callee = callee ? callee
					: objfile_function_at(opened->objfile, finding->target);
			if (callee == opened || function == opened)
				raise_function(attention, engine,
					       callee == opened ? function : callee,
					       ATTENTION_NEIGHBOUR);
		}
	}
}

/// Sites that have been prepared without its values get them.
static void add_values(struct space *space, struct function *opened)
{
	struct probes *probes = &space->probes;
	callees_want_values(&space->engine->callees, probes, opened);
	sites_follow_levels(probes);
	codes_refresh(space);
	for (uint32_t id = 0; id < probes->site_count; id++) {
		const struct site *site = site_by_id(probes, id);
		const struct action *call = site_action(site, DOES_CALL);
		if (call && call->function == opened && !site->unprepared)
			preparing_details(space, site);
	}
}

void attention_turn_to(struct attention *attention, struct engine *engine, uint32_t id)
{
	VEC_EACH(raised, &attention->raised) {
		raised->function->heat.attention = ATTENTION_NONE;
		function_wish(&engine->inventory, raised->function, WISH_SUMMARY, raised->level);
	}
	attention->raised.count = 0;
	struct function *opened = callees_find(&engine->callees, id);
	raise_function(attention, engine, opened, ATTENTION_OPENED);
	if (!attention->raised.count)
		return;
	raise_neighbours(attention, engine, opened);
	DEBUG(POLICY, 1, "function %u is opened, with %zu neighbours", id,
	      attention->raised.count - 1);
	VEC_EACH(space, &engine->spaces) {
		if ((*space)->phase == SPACE_TRACED)
			add_values(*space, opened);
	}
}

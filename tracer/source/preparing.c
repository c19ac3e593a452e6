#include "source/preparing.h"

#include "analysis/body.h"
#include "patch/explore.h"
#include "patch/sites.h"
#include "source/capturing.h"

void preparing_details(struct space *space, const struct site *site)
{
	struct probes *probes = &space->probes;
	struct callees *callees = &space->engine->callees;
	for (const struct action *known = site->actions; known; known = known->next) {
		struct action action = *known;
		struct insn call;
		if (!site_has(site, DOES_CALL_OR_EVENT & 1u << action.kind))
			continue;
		if (!callees_introduce(callees, probes, action.function)) {
			site_decline(probes, site, DECLINE_TOO_MANY_SITES);
			break;
		}
		if (action.kind == DO_LIBRARY_CALL && probes_decode(probes, site->address, &call))
			action.operand = call.size;
		action.details = callees_call_details(callees, probes, site, known);
		capturing_admit(space, action.details);
		if (action.details != known->details || action.operand != known->operand)
			site_add(probes, site->address, action);
		explore_stop_for_gauges(probes, action.function, site->address);
	}
}

void preparing_site(struct space *space, const struct site *site)
{
	explore_prepare(&space->probes, site);
	preparing_details(space, site);
	site_set_prepared(&space->probes, site);
}

/// The action for a return address, once `function` returns there too.
static struct action return_action(struct space *space, const struct function *function,
				   uint64_t address)
{
	const struct site *site = site_at(&space->probes, address);
	const struct action *known = site ? site_action(site, DOES(RETURN)) : NULL;
	struct action action = known ? *known : (struct action){ .kind = DO_RETURN };
	action.is_on_fiber |= function->is_on_fiber;
	action.details =
		callees_add_result(&space->probes, action.details, callees_result_plan(function));
	if (!known || action.details != known->details)
		capturing_admit(space, action.details);
	return action;
}

static uint32_t result_number(const struct function *function)
{
	return callees_result_plan(function) ? callees_result_plan(function)->number : 0;
}

enum return_kind preparing_watch_return(struct space *space, const struct site *site,
					struct function *function, uint64_t address)
{
	struct probes *probes = &space->probes;
	enum return_kind kind = explore_watch_return(probes, function, address,
						     return_action(space, function, address));
	if (kind == RETURN_PROBED)
		explore_stop_for_gauges(probes, function, address);
	if (site)
		cache_add(probes,
			  cache_return_key(address, kind, site->id, result_number(function)));
	return kind;
}

/// Plants the probe for a return address that decoding has found in `caller`, if its call is
/// traced.
static void expect_return(struct space *space, const struct module *module,
			  const struct function *caller, struct finding *finding)
{
	struct probes *probes = &space->probes;
	struct objfile *objfile = module->objfile;
	const struct function *callee =
		finding->target ? objfile_function_at(objfile, finding->target) : NULL;
	callee = callee || !finding->target ? callee : objfile_import_at(objfile, finding->target);
	// What a function returns is worked out only when it first runs.
	if (callee ? !callee->selected || callee->level != LEVEL_RECORDED ||
			     callee->never_returns || (probes->inventory->values && !callee->id)
		   : finding->target || probes->inventory->values ||
			     !inventory_takes_all(probes->inventory, objfile))
		return;
	const struct function *like =
		callee ? callee : &(struct function){ .is_on_fiber = caller->is_on_fiber };
	uint64_t address = finding->address + module->bias;
	finding->is_expected = true;
	if (explore_expect_return(probes, caller, module->bias, address,
				  return_action(space, like, address)))
		cache_add(probes, cache_return_key(address, RETURN_PROBED, 0, result_number(like)));
}

void preparing_return_sites(struct space *space, uint64_t address)
{
	// Most calls in a large function are never made, and a probe costs a fifth of a stop.
	enum { MOST_AT_ONCE = 48 };
	int left = MOST_AT_ONCE;
	const struct module *module = probes_module_at(&space->probes, address);
	struct function *function =
		module && module->objfile->traced
			? objfile_function_around(module->objfile, address - module->bias)
			: NULL;
	if (!function || !function->body)
		return;
	bool has_begun =
		address - module->bias == objfile_entry_site(module->objfile, function->address);
	VEC_EACH(finding, &function->body->findings) {
		if (finding->kind != FOUND_RETURN_ADDRESS)
			continue;
		has_begun |= finding->address == address - module->bias;
		if (has_begun && left-- > 0)
			expect_return(space, module, function, finding);
	}
}

static void prepare_again(struct space *space, const struct module *module,
			  struct function *function)
{
	enum { FUNCTIONS_PER_FLUSH = 256 };
	struct probes *probes = &space->probes;
	const struct site *site =
		function->id
			? site_at(probes, objfile_entry_site(module->objfile, function->address) +
						  module->bias)
			: NULL;
	// Whether a library call is shown depends on libraries that may be yet to come.
	if (!site || !site->unprepared || site->kinds != DOES(ENTER))
		return;
	preparing_site(space, site);
	site_promote(probes, site);
	VEC_EACH(finding, &body_of(function)->findings) {
		if (finding->is_expected)
			expect_return(space, module, function, finding);
	}
	if (function->id % FUNCTIONS_PER_FLUSH == 0)
		batch_flush(&probes->journal.batch, &probes->memory);
}

void preparing_module(struct space *space, const struct module *module)
{
	struct probes *probes = &space->probes;
	if (!probes->fast || !module->objfile->trace_id)
		return;
	probes->alone = !probes->orphans.state;
	batch_open(&probes->journal.batch, probes->alone);
	VEC_EACH(function, &module->objfile->functions)
		prepare_again(space, module, function);
	batch_close(&probes->journal.batch, &probes->memory);
}

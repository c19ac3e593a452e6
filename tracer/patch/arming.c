#include "patch/arming.h"

#include "patch/arena.h"
#include "patch/hooks.h"
#include "patch/sites.h"
#include "target/shadow_stack.h"

#include <string.h>

/// False if the function needs no probe.
static bool entry_action(struct function *function, struct action *out)
{
	*out = (struct action){ .function = function,
				.kind = function->selected ? DO_ENTER : DO_EXPLORE,
				.is_on_fiber = function->selected && function->is_on_fiber };
	if (function->kind == SYMBOL_GLUE)
		return function->selected;
	return function->kind == SYMBOL_FUNCTION &&
	       (function->selected || function->objfile->must_explore);
}

void arming_function(struct probes *probes, const struct module *module, struct function *function)
{
	struct action action;
	if (!function || !entry_action(function, &action))
		return;
	uint64_t address = objfile_entry_site(module->objfile, function->address) + module->bias;
	// One that is only explored has lost its action if it has run.
	const struct site *site = site_at(probes, address);
	for (const struct action *known = site ? site->actions : NULL; known; known = known->next) {
		if (known->kind == action.kind)
			return;
	}
	if ((function->selected || !map_get(&probes->explored, function->address + module->bias)) &&
	    !site_add(probes, address, action) && !function->declined &&
	    function->level != LEVEL_OFF)
		function->declined = DECLINE_UNWRITABLE;
}

/// Which argument of a library function is a function that it will call, or -1.
static int callback_argument(const struct function *import)
{
	static const struct {
		const char *name;
		int argument;
	} takers[] = {
		{ "__cxa_atexit", 0 },	 { "atexit", 0 },
		{ "bsearch", 4 },	 { "ftw", 1 },
		{ "nftw", 1 },		 { "on_exit", 0 },
		{ "pthread_create", 2 }, { "pthread_once", 1 },
		{ "qsort", 3 },		 { "qsort_r", 3 },
		{ "thrd_create", 1 },	 { "clone", 0 },
		{ "makecontext", 1 },
	};
	for (size_t i = 0; i < COUNT(takers) && import->objfile->traced && import->objfile->sparse;
	     i++) {
		if (!strcmp(takers[i].name, import->name))
			return takers[i].argument;
	}
	return -1;
}

/// Returns how many there are.
static size_t import_actions(struct function *import, enum action_kind kind,
			     struct action out[static 2])
{
	size_t count = 0;
	int callback = callback_argument(import);
	if (import->selected)
		out[count++] = (struct action){ .function = import, .kind = kind };
	if (callback >= 0)
		out[count++] =
			(struct action){ .kind = DO_CALLBACK, .argument = (uint8_t)callback };
	return count;
}

void arming_import(struct probes *probes, uint64_t address, struct function *import,
		   enum action_kind kind)
{
	struct action actions[2];
	for (size_t i = import_actions(import, kind, actions); i--;) {
		const struct site *site = site_at(probes, address);
		if (!site || !site_has(site, 1u << actions[i].kind))
			site_add(probes, address, actions[i]);
	}
}

/// Sites that are gathered to be planted together.
struct gathering {
	struct probes *probes;
	const struct module *module; ///< The one whose turn it is.
	VEC(uint32_t) ids;
};

static bool gather(struct gathering *gathering, uint64_t address, struct action action)
{
	const struct module *module = gathering->module;
	const struct site *site =
		address && objfile_has_code_at(module->objfile, address)
			? site_gather(gathering->probes, address + module->bias, action)
			: NULL;
	if (site)
		VEC_PUSH(&gathering->ids, site->id);
	return site;
}

static void gather_function(struct gathering *gathering, struct function *function)
{
	struct action action;
	if (entry_action(function, &action) &&
	    !gather(gathering, objfile_entry_site(function->objfile, function->address), action))
		function->declined = DECLINE_TOO_MANY_SITES;
}

static void gather_module(struct gathering *gathering, struct module *module)
{
	struct probes *probes = gathering->probes;
	struct objfile *objfile = module->objfile;
	size_t before = gathering->ids.count;
	gathering->module = module;
	module->armed = true;
	VEC_EACH(function, &objfile->functions)
		gather_function(gathering, function);
	MAP_EACH(slot, &objfile->discovered)
		gather_function(gathering, map_slot_pointer(slot));
	VEC_EACH(import, &objfile->imports) {
		struct action actions[2];
		for (size_t i = import->stub ? import_actions(import, DO_LIBRARY_JUMP, actions) : 0;
		     i--;)
			gather(gathering, objfile_entry_site(objfile, import->stub), actions[i]);
	}
	SCOPED(vec) hook_list hooks;
	hooks_find(probes, objfile, &hooks);
	VEC_EACH(hook, &hooks)
		gather(gathering, hook->address, hook->action);

	if (probes->fast && gathering->ids.count > before && arena_jump_area_is_due(module, 0))
		arena_map_jump_area(probes, module);
	arena_for_slot(probes, module);
}

void arming_modules(struct probes *probes)
{
	if (probes->before_start)
		probes->shadow_stack = shadow_stack_is_coming(probes->remote.tracee);
	probes->shadow_stack = !probes_may_move_calls(probes);
	struct gathering gathering = { .probes = probes };
	VEC_EACH(module, &probes->modules) {
		if (!module->armed)
			gather_module(&gathering, module);
	}
	sites_arm_new(probes, gathering.ids.items, gathering.ids.count);
	VEC_FREE(&gathering.ids);
}

#include "source/codes.h"

#include "patch/arena.h"
#include "patch/mappings.h"
#include "source/engine.h"

#include <string.h>
#include <sys/mman.h>

enum { TABLE_SIZE = ((1 << CODE_HOME_BITS) + CODE_WINDOW) * sizeof(struct known_code) };

/// What is interned. It has no address, so that processes share it.
struct code_entry {
	struct known_code code;
	struct function *function;
};

uint64_t codes_table(struct space *space)
{
	if (!space->codes.table && space->probes.fast)
		space->codes.table =
			probes_map(&space->probes, 0, align_up(TABLE_SIZE, page_size()), PROT_READ);
	return space->codes.table;
}

/// Where the table holds `wanted` in the window for `address`, or 0.
static uint64_t find_in_window(const struct space *space, uint64_t address, uint64_t wanted)
{
	struct known_code window[CODE_WINDOW];
	uint64_t start = space->codes.table + code_table_home(address) * sizeof(*window);
	if (!space->codes.table ||
	    !memory_read(&space->probes.memory, start, window, sizeof(window)))
		return 0;
	for (size_t i = 0; i < COUNT(window); i++) {
		if (window[i].address == wanted)
			return start + i * sizeof(*window);
	}
	return 0;
}

void codes_forget(struct space *space, uint64_t address)
{
	uint64_t place = find_in_window(space, address, address);
	if (place)
		memory_write(&space->probes.memory, place, &(uint64_t){ 0 }, sizeof(uint64_t));
	map_remove(&space->codes.known, address);
}

void codes_forget_all(struct space *space)
{
	// A running thread may be using one that it has found, so the rest of each stays.
	SCOPED(heap) struct known_code *table = mem_alloc(TABLE_SIZE);
	if (space->codes.table &&
	    memory_read(&space->probes.memory, space->codes.table, table, TABLE_SIZE)) {
		for (size_t i = 0; i < TABLE_SIZE / sizeof(*table); i++)
			table[i].address = 0;
		memory_write(&space->probes.memory, space->codes.table, table, TABLE_SIZE);
	}
	map_deinit(&space->codes.known);
}

/// Makes the details those of their copy in the target. False if there is no room for one.
static bool copy_details(struct space *space, uint64_t *details)
{
	struct probes *probes = &space->probes;
	const struct step_details *own = pointer_to(*details);
	const struct module *module = NULL;
	VEC_EACH(each, &probes->modules)
		module = each->objfile == space->runtimes.interpreter ? each : module;
	struct arena *arena =
		own && module ? arena_near(probes, module, align_up(own->size, 16)) : NULL;
	*details = arena ? arena_place_details(probes, arena, own) : 0;
	return !own || *details;
}

/// Its address goes in last, since an interpreter with a lock of its own may be reading.
static void publish(struct space *space, uint64_t address, struct known_code code)
{
	struct probes *probes = &space->probes;
	if (!copy_details(space, &code.step.details) || !copy_details(space, &code.result_details))
		return;
	batch_flush(&probes->journal.batch, &probes->memory);
	codes_forget(space, address);
	uint64_t place = find_in_window(space, address, 0);
	if (!place) {
		place = space->codes.table +
			(code_table_home(address) + space->codes.evictions++ % CODE_WINDOW) *
				sizeof(code);
		codes_forget(space, memory_read_word(&probes->memory, place, sizeof(address)));
	}
	if (memory_write(&probes->memory, place, &code, sizeof(code)))
		memory_write(&probes->memory, place, &address, sizeof(address));
}

static const struct code_entry *entry_for(struct space *space, struct function *function,
					  uint16_t start)
{
	struct probes *probes = &space->probes;
	struct callees *callees = &space->engine->callees;
	struct code_entry entry;
	memset(&entry, 0, sizeof(entry));
	entry.function = function;
	if (function->selected && callees_introduce(callees, probes, function)) {
		entry.code.step = function_step(function, callees_entry_details(probes, function));
		entry.code.step.callee = function->level == LEVEL_OFF ? 0 : function->id;
		entry.code.result_details =
			(uintptr_t)callees_add_result(probes, NULL, callees_result_plan(function));
	}
	entry.code.step.operand = start;
	return intern(&probes->inventory->interned, &entry, sizeof(entry));
}

const struct known_code *codes_find(struct space *space, uint64_t address, uint64_t frame)
{
	struct engine *engine = space->engine;
	const struct code_entry *entry = map_get_pointer(&space->codes.known, address);
	// The helper lets any other be freed unseen.
	if (entry && (!codes_table(space) || find_in_window(space, address, address)))
		return &entry->code;
	struct code_description description;
	if (!runtimes_describe(&space->runtimes, &space->probes.memory,
			       &(struct interpreted_frame){ frame, .code = address }, &description))
		return NULL;
	struct objfile *objfile = space->runtimes.interpreter;
	struct function *function =
		inventory_add_interpreted(&engine->inventory, objfile, description.function);
	entry = entry_for(space, function, description.start);
	function->heat.was_off |= objfile->all_interpreted->heat.was_off;
	if (function->id && function->heat.was_off)
		callees_mark_partial(&engine->callees, function);
	if (codes_table(space))
		publish(space, address, entry->code);
	map_put_pointer(&space->codes.known, address, entry);
	return &entry->code;
}

void codes_refresh(struct space *space)
{
	SCOPED(vec) VEC(uint64_t) changed = { 0 };
	space->codes.level_changes = space->engine->inventory.level_changes;
	MAP_EACH(slot, &space->codes.known) {
		const struct code_entry *entry = map_slot_pointer(slot);
		const struct function *function = entry->function;
		if ((function->level == LEVEL_OFF || !entry->code.step.callee ||
		     function->heat.attention) &&
		    entry != entry_for(space, entry->function, entry->code.step.operand))
			VEC_PUSH(&changed, slot->key);
	}
	VEC_EACH(address, &changed)
		codes_forget(space, *address);
}

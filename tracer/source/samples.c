#include "source/samples.h"

#include "patch/arena.h"
#include "patch/mappings.h"
#include "patch/modules.h"
#include "patch/sites.h"

/// The program's address that the code at `pc` stands for, or 0 if it is the tracer's own.
static uint64_t place_in_program(const struct probes *probes, uint64_t pc)
{
	enum { VDSO_REACH = 8192 };
	const struct arena *arena = arena_at(probes, pc);
	if (!arena) {
		bool reads_clock =
			probes->clock && pc - probes->clock + VDSO_REACH < 2 * VDSO_REACH;
		return reads_clock || probes_mapping_at(probes, pc) ? 0 : pc;
	}
	// A moved instruction is the program's.
	size_t before = COUNT_WHILE(arena->points.count, i,
				    arch_bytes_at(probes->arch, arena->points.items[i].at) <= pc);
	const struct code_point *point = before ? &arena->points.items[before - 1] : NULL;
	return point && point->probed && !point->state ? point->original : 0;
}

static bool lacks_frames(const struct function *function)
{
	return function->selected && function->level != LEVEL_RECORDED;
}

/// The import with no frames that is bound to the library's function at `start`. Sets `*is_any` if
/// there is any import with no frames.
static struct function *import_bound_to(struct space *space, uint64_t start, bool *is_any)
{
	struct probes *probes = &space->probes;
	if (space->bindings_seen != probes->inventory->level_changes) {
		space->bindings_seen = probes->inventory->level_changes;
		map_deinit(&space->bindings);
		VEC_EACH(module, &probes->modules) {
			VEC_EACH(import, &module->objfile->imports) {
				if (lacks_frames(import))
					map_put_pointer(
						&space->bindings,
						memory_read_word(&probes->memory,
								 import->address + module->bias,
								 probes->arch->word_size),
						import);
			}
		}
	}
	*is_any = space->bindings.count;
	return map_get_pointer(&space->bindings, start);
}

static struct function *function_in_mode(struct objfile *objfile, uint64_t address)
{
	struct function *function = objfile_function_around(objfile, address);
	if (!function && objfile->traced && objfile_flow(objfile, address) & FLOW_START)
		return objfile_discovered_before(objfile, address);
	return function;
}

/// A sample does not say whether its code is Thumb.
static struct function *function_at(const struct module *module, uint64_t address)
{
	struct objfile *objfile = module->objfile;
	objfile_load_functions(objfile);
	struct function *function = function_in_mode(objfile, address - module->bias);
	return function ? function
			: function_in_mode(objfile,
					   (address - module->bias) | objfile->arch->mode_bit);
}

/// With no call to test, a trigger or a condition has no say.
static bool would_show(struct filter_state state, const struct function *function)
{
	return filter_is_simple(state, function->marks) ? filter_enter(1, &state, function->marks)
							: filter_is_open(state);
}

/// The id of the row that gets the time at `address`, or 0 for the innermost frame's.
static uint32_t owner_of(struct space *space, const struct history *history, uint64_t address)
{
	struct callees *callees = &space->engine->callees;
	const struct module *module = probes_module_at(&space->probes, address);
	struct filter_state state = history_state(history);
	if (!module || (module->objfile->python && !module->objfile->traced))
		return 0;
	struct objfile *objfile = module->objfile;
	uint32_t innermost = writer_innermost(history->out);
	const struct function *open = callees_find(callees, innermost);
	if (!objfile->traced && open && open->is_import)
		return 0;
	struct function *function = function_at(module, address);
	if (!objfile->traced) {
		bool is_any;
		function = import_bound_to(space, function ? function->address + module->bias : 0,
					   &is_any);
		if (!function)
			return is_any && filter_is_open(state)
				       ? callees_library_row(callees, objfile)
				       : 0;
	}
	if (!function || !lacks_frames(function) || function == open ||
	    !would_show(state, function) || !callees_introduce(callees, &space->probes, function))
		return 0;
	callees_mark_partial(callees, function);
	function->heat.is_sampled = true;
	return function->id;
}

/// Whether the code there has frames of its own, and the innermost is another's. That is so just
/// before a probe has run, and because the samples' clock is a little off the probes'.
static bool is_astray(struct space *space, const struct history *history,
		      const struct module *module, uint64_t address)
{
	const struct function *function = function_at(module, address);
	return function && function->id && function->level == LEVEL_RECORDED && !function->marks &&
	       filter_is_open(history_state(history)) &&
	       function != callees_find(&space->engine->callees, writer_innermost(history->out));
}

static void keep_place(struct space *space, struct history *history, uint64_t address,
		       struct moment moment)
{
	const struct engine *engine = space->engine;
	history->unplaced += engine->kernel.options.sample_period;
	if (history->unplaced < engine->options.place_interval)
		return;
	const struct module *module = probes_module_at(&space->probes, address);
	bool is_traced = module && module->objfile->traced;
	if (is_traced && is_astray(space, history, module, address))
		return;
	history->unplaced = 0;
	writer_sampled_place(history->out,
			     is_traced ? callees_module_id(&space->engine->callees, module->objfile)
				       : 0,
			     is_traced ? address - module->bias : 0, moment);
}

static struct history *running_history(struct thread *thread)
{
	struct history *fiber = map_get_pointer(&thread->space->fibers, thread->mounted);
	return fiber ? fiber : &thread->history;
}

static struct moment moment_at(const struct history *history, uint64_t time)
{
	return (struct moment){ MAX(time, history->now.time), history->now.stopped };
}

bool samples_take(struct thread *thread, uint64_t pc, uint64_t time)
{
	struct space *space = thread->space;
	struct history *history = running_history(thread);
	if (!history->out)
		return false;
	uint64_t address = place_in_program(&space->probes, pc);
	struct sample sample = { .is_ours = !address && space->probes.fast };
	if (address && space->engine->inventory.level_changes)
		sample.function = owner_of(space, history, address);
	struct moment moment = moment_at(history, time);
	writer_sample(history->out, sample, moment);
	if (address && !sample.function && space->engine->options.place_interval &&
	    !history_state(history).dropped)
		keep_place(space, history, address, moment);
	return sample.is_ours;
}

static bool has_breakpoint(const struct probes *probes, uint64_t address)
{
	return site_is_breakpoint(probes, site_at(probes, address));
}

void samples_take_in_kernel(struct thread *thread, uint64_t pc, uint64_t time)
{
	struct space *space = thread->space;
	const struct probes *probes = &space->probes;
	struct history *history = running_history(thread);
	uint64_t address = place_in_program(probes, pc);
	// The ways into a stop and out of it are ours.
	if (!history->out || !address || thread->history.in_syscall ||
	    !space->engine->inventory.level_changes || has_breakpoint(probes, address) ||
	    has_breakpoint(probes, address | probes->arch->mode_bit) ||
	    has_breakpoint(probes, address - probes->arch->trap_advance))
		return;
	uint32_t function = owner_of(space, history, address);
	if (function)
		writer_sample(history->out,
			      (struct sample){ .function = function, .is_in_kernel = true },
			      moment_at(history, time));
}

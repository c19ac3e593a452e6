#include "source/space.h"

#include "patch/arming.h"
#include "patch/modules.h"
#include "source/drain.h"
#include "source/fast.h"
#include "source/fibers.h"
#include "source/interpreter.h"
#include "source/lending.h"
#include "source/preparing.h"
#include "source/vanished.h"

#include <inttypes.h>

/// A thread can be held up between reading the clock and publishing its packet.
#define PUBLISHING_DELAY (10 * NS_PER_MS)

void engine_init(struct engine *engine, struct engine_options options)
{
	enum { SERVERS_CLOCK_COST = 30 };
	*engine = (struct engine){ .options = options, .stop_latency = 50 * NS_PER_US };
	double clock_cost = cycle_clock_cost(&(struct cycle_clock){ .counts_ns = true });
	engine->slowness = MAX(clock_cost / SERVERS_CLOCK_COST, 1.0);
	cycle_clock_init(&engine->clock);
}

struct error *engine_start(struct engine *engine, struct writer *writer)
{
	const struct selection *selection = engine->inventory.selection;
	engine->writer = engine->callees.writer = writer;
	return pattern_set_new("-E", selection->probes, selection->filter.match,
			       &engine->events.patterns);
}

void engine_calibrate(struct engine *engine, uint64_t min_duration)
{
	// A probe does a little more than read the clock.
	const double readings_per_probe = 1.15;
	const struct filter *filter = &engine->inventory.filter;
	bool judges_calls = min_duration || filter->tests_time ||
			    filter->actions & (ACTION_TIME | ACTION_CALLER | ACTION_FINISH);
	bool applies_at_once = judges_calls || engine->options.counts_hits;
	struct cost_options options = {
		.sample_period = engine->kernel.options.sample_period,
		.sample_cost = engine->kernel.sample_cost,
		.probe_cost = engine->options.fast ? (uint64_t)(readings_per_probe *
								cycle_clock_cost(&engine->clock)) +
							     1
						   : 0,
		.has_stops = true,
		.has_hidden_probes = applies_at_once || filter_has_patterns(filter) ||
				     filter->depth != UINT32_MAX || filter->starts_off,
		.applies_at_once = applies_at_once,
	};
	writer_set_costs(engine->writer, &options);
	if (filter->has_late_conditions)
		writer_expect_verdicts(engine->writer);
	SCOPED(heap)
	char *method =
		options.sample_period
			? text_format(BY_SAMPLES " %" PRIu64 " us",
				      options.sample_period / NS_PER_US)
			: text_copy(options.probe_cost ? "by calibrated costs, with no samples"
						       : "by leaving out the stops");
	writer_metadata(engine->writer, FACT_CORRECTION, method);
}

void engine_flush(struct engine *engine)
{
	uint64_t time = now_ns() - PUBLISHING_DELAY;
	drain_all(engine);
	engine->floor = time;
	writer_sync(engine->writer, time);
}

void engine_chores(struct engine *engine)
{
	vanished_chores(engine);
	userfault_chores(engine);
}

void engine_warn_unmatched(struct engine *engine)
{
	inventory_warn_unmatched(&engine->inventory);
	pattern_set_warn(engine->events.patterns, NULL, NULL, &engine->inventory.warner);
	if (engine->inventory.selection->locks && !engine->events.has_locks)
		warner_say(
			&engine->inventory.warner,
			"--locks has found no locks to watch; it knows glibc's, by their symbols");
}

static struct space *add_space(struct engine *engine)
{
	struct space *space = NEW(struct space);
	space->engine = engine;
	VEC_PUSH(&engine->spaces, space);
	return space;
}

struct space *space_new(struct engine *engine, const struct arch *arch, struct memory memory)
{
	struct space *space = add_space(engine);
	probes_init(&space->probes, &engine->inventory, engine->journal, arch, memory);
	space->runtimes.events = &engine->events;
	space->settings.filter_depth = engine->inventory.filter.depth;
	space->settings.max_stack = engine->inventory.filter.max_stack;
	return space;
}

struct space *space_fork(const struct thread *parent, struct tracee *child, struct memory memory)
{
	const struct space *from = parent->space;
	struct space *space = add_space(from->engine);
	space->phase = from->phase == SPACE_ARRIVING ? SPACE_ARRIVING : SPACE_TRACED;
	space->layout_seen = from->layout_seen;
	shelf_copy(&space->shelf, &from->shelf);
	space->has_coroutines = from->has_coroutines;
	space->clock_lead = from->rings ? cycle_clock_lead(&from->engine->clock, child->pid) : 0;
	space->has_reserves = from->has_reserves;
	space->needs_errno = from->needs_errno;
	space->settings = from->settings;
	space->userfault = from->userfault;
	runtimes_fork(&space->runtimes, &from->runtimes);
	space->codes = from->codes;
	map_unshare(&space->codes.known);
	fast_fork(space, from, parent->clock_at_resume);
	if (!probes_fork(&space->probes, &from->probes, memory, child, parent->clock_at_resume)) {
		space_free(space);
		return NULL;
	}
	// Another thread may have loaded a library too late for the child to have it.
	if (from->threads.count > 1 && space->phase == SPACE_TRACED)
		space_update_modules(space, true);
	return space;
}

void space_free(struct space *space)
{
	struct engine *engine = space->engine;
	VEC_EACH(slot, &engine->spaces) {
		if (*slot == space)
			*slot = engine->spaces.items[--engine->spaces.count];
	}
	fibers_deinit(space, now_ns());
	fast_deinit(space);
	pointees_deinit(&space->pointees);
	probes_deinit(&space->probes);
	shelf_deinit(&space->shelf);
	map_deinit(&space->bindings);
	map_deinit(&space->retirement.unwanted);
	map_deinit(&space->retirement.retiring);
	map_deinit(&space->retirement.kept);
	free(space->kept);
	runtimes_deinit(&space->runtimes);
	map_deinit(&space->codes.known);
	VEC_FREE(&space->threads);
	free(space);
}

static void announce(struct engine *engine, struct module *module, int pid)
{
	if (module->objfile->traced || module->objfile->calls_traced)
		writer_map_module(engine->writer, pid,
				  callees_module_id(&engine->callees, module->objfile),
				  module->bias, now_ns());
	module->announced = true;
}

void space_announce_modules(struct space *space, int pid)
{
	VEC_EACH(module, &space->probes.modules)
		announce(space->engine, module, pid);
}

void space_update_modules(struct space *space, bool arm)
{
	struct probes *probes = &space->probes;
	batch_close(&probes->journal.batch, &probes->memory);
	// Packets name sites by id, and the ids of an unloaded module's sites are used again.
	drain_space(space);
	size_t free_sites = probes->free_sites.count;
	modules_scan(probes);
	if (probes->free_sites.count != free_sites)
		cache_forget_stale(probes);
	runtimes_forget(&space->runtimes, probes);
	if (space->layout_seen != probes->layout_changes)
		map_deinit(&probes->return_kinds);
	space->layout_seen = probes->layout_changes;
	VEC_EACH(module, &probes->modules) {
		if (!module->announced)
			announce(space->engine, module, probes->remote.tracee->pid);
	}
	if (arm)
		space_arm(space);
}

void space_arm(struct space *space)
{
	SCOPED(vec) VEC(struct module *) fresh = { 0 };
	VEC_EACH(module, &space->probes.modules) {
		if (!module->armed)
			VEC_PUSH(&fresh, module);
	}
	arming_modules(&space->probes);
	VEC_EACH(module, &fresh) {
		runtimes_arm(&space->runtimes, &space->probes, *module);
		if (space->probes.before_start || space->probes.alone)
			preparing_module(space, *module);
	}
	interpreter_follow_levels(space);
	if (!space->runtimes.has_fibers)
		return;
	space->settings.fibers = space->runtimes.fibers;
	fast_write_settings(space);
	lending_end(space);
}

bool space_awaits(const struct space *space, uint64_t address)
{
	VEC_EACH(thread, &space->threads) {
		if (lending_awaits(*thread, address))
			return true;
	}
	MAP_EACH(slot, &space->fibers) {
		const struct history *fiber = map_slot_pointer(slot);
		if (frames_await(fiber->stack.frames + 1, fiber->stack.depth, address))
			return true;
	}
	return shelf_awaits(&space->shelf, address);
}

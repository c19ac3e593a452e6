#include "source/gauges.h"

#include "target/procfs.h"
#include "values/recipe.h"

void gauges_init(struct engine *engine)
{
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		for (enum gauge_moment moment = 0;
		     moment < GAUGE_MOMENTS && engine->inventory.filter.actions & ACTION_READ;
		     moment++) {
			struct recipe *recipe = NEW(struct recipe);
			recipe->signature = gauge_signature(gauge);
			engine->kernel.gauges[gauge][moment] = kernel_event_new(
				engine, gauge_event_name(gauge, moment), KIND_PROBE, recipe);
		}
	}
}

/// False if the process has been killed meanwhile.
static bool measure(const struct thread *thread, enum gauge gauge, struct gauge_figures *out)
{
	enum { KB = 1024 };
	if (gauge == GAUGE_FAULTS) {
		struct process_faults faults = procfs_faults(thread->tracee.tid);
		*out = (struct gauge_figures){ { (int64_t)faults.major, (int64_t)faults.minor } };
		return faults.minor;
	}
	struct process_memory memory = procfs_memory_use(thread->tracee.tid);
	*out = (struct gauge_figures){ { (int64_t)(memory.mapped / KB),
					 (int64_t)(memory.resident / KB),
					 (int64_t)(memory.shared / KB) } };
	return memory.mapped;
}

static void put_reading(struct space *space, struct history *history, enum gauge gauge,
			enum gauge_moment moment, const struct gauge_figures *figures)
{
	SCOPED(buffer) struct buffer room = { 0 };
	kernel_put_instant(space, history, &space->engine->kernel.gauges[gauge][moment],
			   gauge_values(gauge, figures, &room));
}

/// The packet's function, if that has gauges and the packet is of this type.
static const struct function *gauged_function(const struct space *space,
					      const struct packet *packet, enum full_type type)
{
	if (packet_kind(packet->header) != PACKET_FULL || packet->full.type != type)
		return NULL;
	const struct function *function =
		callees_find(&space->engine->callees, packet_id(packet->header));
	return function && function->gauges ? function : NULL;
}

/// A call may have ended unseen, with no stop.
static void forget_from(struct history *history, uint32_t depth)
{
	while (history->gauged.count && VEC_LAST(&history->gauged).depth >= depth)
		history->gauged.count--;
}

void gauges_at_entry(struct space *space, const struct thread *thread, struct history *history,
		     const struct packet *packet)
{
	const struct function *function = gauged_function(space, packet, FULL_OPEN);
	if (!function)
		return;
	forget_from(history, history->depth);
	if (!thread || packet->full.how != OPEN_CALL || function->level != LEVEL_RECORDED)
		return;
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		struct gauged_call call = { history->depth, function->id, .gauge = gauge };
		if (!(function->gauges >> gauge & 1) || !measure(thread, gauge, &call.figures))
			continue;
		VEC_PUSH(&history->gauged, call);
		put_reading(space, history, gauge, GAUGE_AT_ENTRY, &call.figures);
	}
}

void gauges_at_return(struct space *space, const struct thread *thread, struct history *history,
		      const struct packet *packet)
{
	const struct function *function = gauged_function(space, packet, FULL_CLOSE);
	if (!function)
		return;
	forget_from(history, history->depth + 1);
	size_t count = history->gauged.count;
	forget_from(history, history->depth);
	for (size_t i = history->gauged.count;
	     thread && i < count && packet->full.how == CLOSE_RETURN; i++) {
		const struct gauged_call *call = &history->gauged.items[i];
		struct gauge_figures change;
		if (call->function != function->id || !measure(thread, call->gauge, &change))
			continue;
		for (size_t j = 0; j < GAUGE_MOST_FIGURES; j++)
			change.items[j] -= call->figures.items[j];
		put_reading(space, history, call->gauge, GAUGE_AT_RETURN, &change);
	}
}

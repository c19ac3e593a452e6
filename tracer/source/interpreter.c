#include "source/interpreter.h"

#include "analysis/coverage.h"
#include "analysis/python.h"
#include "patch/sites.h"
#include "source/codes.h"
#include "source/drain.h"
#include "source/host.h"
#include "source/kernel.h"
#include "source/lending.h"

static bool are_off(const struct space *space)
{
	const struct objfile *objfile = space->runtimes.interpreter;
	return !objfile || objfile->all_interpreted->level == LEVEL_OFF || space->runtimes.obstacle;
}

void interpreter_prepare(struct thread *thread, const struct site *site)
{
	struct space *space = thread->space;
	struct action action = *site_action(site, DOES(INTERPRET));
	if (action.details)
		return;
	action.details = runtimes_prepare(
		&(struct interpreter_stop){ &space->runtimes, &space->probes, &thread->tracee.regs,
					    thread->tracee.tid, codes_table(space) },
		&action);
	if (action.details)
		site_add(&space->probes, site->address, action);
	interpreter_follow_levels(space);
}

static bool has_interpreted_frames(const struct thread *thread)
{
	size_t count;
	const struct frame *frames = lending_frames(thread, &count);
	while (count && !sp_is_anchor(frames[count - 1].sp))
		count--;
	return count;
}

static void give_up(struct space *space)
{
	struct probes *probes = &space->probes;
	const struct objfile *objfile = space->runtimes.interpreter;
	for (uint32_t id = 0; id < probes->site_count; id++)
		site_remove(probes, site_by_id(probes, id), DOES(INTERPRET));
	coverage_warn_of_interpreter(probes->inventory, objfile, objfile->python->name,
				     space->runtimes.obstacle);
}

static void mute(struct space *space)
{
	sites_follow_levels(&space->probes);
	drain_space(space);
	codes_forget_all(space);
	uint64_t now = now_ns();
	VEC_EACH(slot, &space->threads) {
		struct history *history = &(*slot)->history;
		history->lacks_interpreted = true;
		if (!has_interpreted_frames(*slot))
			continue;
		if (!space->probes.fast)
			history_advance(space, history, now);
		kernel_record_wait_so_far(*slot);
		history_omit_open_calls(history);
	}
	if (!space->runtimes.interpreter)
		return;
	MAP_EACH(slot, &space->runtimes.interpreter->interpreted) {
		struct function *function = map_slot_pointer(slot);
		function->heat.was_off = true;
		if (function->id)
			callees_mark_partial(&space->engine->callees, function);
	}
}

void interpreter_follow_levels(struct space *space)
{
	struct codes *codes = &space->codes;
	bool were_on = codes->are_on;
	if (space->runtimes.obstacle && !codes->has_given_up)
		give_up(space);
	codes->has_given_up = space->runtimes.obstacle;
	codes->are_on = !are_off(space);
	if (were_on && !codes->are_on)
		mute(space);
	if (!were_on && codes->are_on) {
		sites_follow_levels(&space->probes);
		VEC_EACH(thread, &space->threads) {
			if (interpreter_owes_frames(*thread))
				thread_request_stop(*thread, STOP_AT_HIT);
		}
	}
	if (codes->level_changes != space->engine->inventory.level_changes)
		codes_refresh(space);
}

void interpreter_open_above(struct space *space, struct history *history, interpreted_stack *stack,
			    uint64_t sp)
{
	for (; stack->count && VEC_LAST(stack).anchor > sp; stack->count--) {
		const struct interpreted_frame *frame = &VEC_LAST(stack);
		const struct known_code *code =
			are_off(space) ? NULL : codes_find(space, frame->code, frame->address);
		if (code && code->step.callee)
			host_add_running(space, history,
					 &(struct frame){ .sp = frame->anchor,
							  .return_address = frame->address,
							  .callee = code->step.callee,
							  .return_kind = RETURN_PROBED });
	}
}

bool interpreter_owes_frames(const struct thread *thread)
{
	return thread->history.lacks_interpreted && thread->space->codes.are_on;
}

void interpreter_reopen(struct thread *thread)
{
	struct space *space = thread->space;
	struct history *history = &thread->history;
	uint64_t sp = thread->tracee.arch->sp(&thread->tracee.regs);
	SCOPED(vec) interpreted_stack stack = { 0 };
	runtimes_find_frames(&space->runtimes, &space->probes.memory, thread->tracee.tid, sp,
			     tracee_pc(&thread->tracee), &stack);
	history->lacks_interpreted = false;
	if (!stack.count && !has_interpreted_frames(thread))
		return;
	size_t count = history->stack.depth;
	SCOPED(heap)
	struct frame *before = mem_copy(history->stack.frames, (count + 1) * sizeof(*before));
	host_close_all(space, history, false);
	for (const struct frame *frame = before + 1; frame <= before + count; frame++) {
		if (sp_is_anchor(frame->sp))
			continue;
		interpreter_open_above(space, history, &stack, frame->sp);
		host_add_running(space, history, frame);
	}
	interpreter_open_above(space, history, &stack, 0);
}

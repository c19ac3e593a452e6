#include "source/context.h"

#include "analysis/body.h"
#include "patch/explore.h"
#include "patch/modules.h"
#include "source/fibers.h"
#include "source/host.h"
#include "source/interpreter.h"
#include "source/preparing.h"

/// The import that the call before `return_address` goes to, if it is shown as a library call.
static struct function *import_called(struct probes *probes, uint64_t return_address)
{
	const struct module *module = probes_module_at(probes, return_address - 1);
	struct insn call;
	if (!module || !probes_call_before(probes, return_address, &call))
		return NULL;
	call.address -= module->bias;
	call.target -= module->bias;
	struct function *import = body_import_used_by(module->objfile, &call);
	return import && import->selected && !modules_hide_call(probes, import) ? import : NULL;
}

static void open_running(struct space *space, struct history *history, struct function *function,
			 const struct unwound_frame *caller)
{
	if (!function || !function->selected ||
	    !filter_heeds(history_state(history), function->marks))
		return;
	// A thread's stack may run through a fiber's, whose frames are opened on their own.
	if (function->is_on_fiber != !!history->fiber)
		return;
	if (!function->is_import)
		body_of(function);
	if (!callees_introduce(&space->engine->callees, &space->probes, function))
		return;
	enum return_kind kind = preparing_watch_return(space, NULL, function, caller->pc);
	if (!function->is_import || kind < RETURN_UNPROBED)
		host_add_running(space, history,
				 &(struct frame){ .sp = caller->sp,
						  .return_address = caller->pc,
						  .callee = function->id,
						  .return_kind = kind });
}

/// The nearest function before `call` that has been discovered, if that call is one of its own.
static struct function *discovered_around(struct objfile *objfile, uint64_t call)
{
	struct function *nearest = objfile_discovered_before(objfile, call);
	if (!nearest)
		return NULL;
	VEC_EACH(finding, &body_of(nearest)->findings) {
		if (finding->address == call)
			return nearest;
	}
	return NULL;
}

/// A frame's function, where no table lists it.
static struct function *unlisted_function(struct probes *probes, const struct module *module,
					  const struct unwound_frame *frame)
{
	const struct unwound_frame *caller = frame + 1;
	struct insn call;
	if (!caller->interrupted && probes_call_before(probes, caller->pc, &call) &&
	    call.kind == INSN_CALL && range_has(module->code, call.target)) {
		explore_call(probes, call.target);
		return objfile_function_at(module->objfile, call.target - module->bias);
	}
	return !frame->interrupted && probes_call_before(probes, frame->pc, &call)
		       ? discovered_around(module->objfile, call.address - module->bias)
		       : NULL;
}

static void open_all(struct space *space, struct history *history,
		     const struct unwound_stack *stack, interpreted_stack *interpreted)
{
	struct probes *probes = &space->probes;
	const struct unwound_frame *frames = stack->frames.items;
	if (stack->frames.count)
		history->start_sp = frames[stack->frames.count - 1].sp;
	for (size_t i = stack->frames.count; i--;) {
		const struct unwound_frame *frame = &frames[i], *caller = frame + 1;
		bool outermost = i + 1 == stack->frames.count;
		uint64_t inside =
			frame->interrupted ? frame->pc : arch_before(probes->arch, frame->pc);
		const struct module *module = probes_module_at(probes, inside);
		struct function *function =
			module ? objfile_function_around(module->objfile, inside - module->bias)
			       : NULL;

		// Without tables the unwinder guesses, so only what follows a call is believed.
		if (!i || explore_return_kind(probes, NULL, frame->pc) == RETURN_PROBED)
			explore_code(probes, frame->pc, outermost || !function);
		else if (function && function->kind == SYMBOL_FUNCTION)
			explore_code(probes, function->address + module->bias, false);
		if (outermost)
			continue;
		interpreter_open_above(space, history, interpreted, caller->sp);
		// A thread at a first instruction is about to hit that probe itself.
		bool in_stub = module && objfile_has_plt_at(module->objfile, inside - module->bias);
		if (!in_stub && !caller->interrupted)
			open_running(space, history, import_called(probes, caller->pc), caller);
		if (!function && module && module->objfile->traced && module->objfile->sparse)
			function = unlisted_function(probes, module, frame);
		if (function && frame->pc - module->bias != function->address &&
		    frame->pc - module->bias !=
			    objfile_entry_site(module->objfile, function->address))
			open_running(space, history, function, caller);
	}
	interpreter_open_above(space, history, interpreted, 0);
	history_update_interest(space, history);
}

void context_open(struct thread *thread, const struct unwound_stack *stack)
{
	struct space *space = thread->space;
	SCOPED(vec) interpreted_stack interpreted = { 0 };
	const struct unwound_frame *innermost = stack->frames.items;
	if (stack->frames.count &&
	    !runtimes_find_frames(&space->runtimes, &space->probes.memory, thread->tracee.tid,
				  innermost->sp, innermost->pc, &interpreted)) {
		interpreted.count = 0;
		thread->history.lacks_interpreted = true;
	}
	open_all(space, &thread->history, stack, &interpreted);
}

static void open_fiber(void *context, uint64_t id, const struct unwound_stack *stack, uint64_t top)
{
	struct space *space = context;
	open_all(space, fiber_mount(space->threads.items[0], id), stack, &(interpreted_stack){ 0 });
}

void context_open_fibers(struct space *space)
{
	// Those beyond these limits start with an empty stack.
	enum { MOST_FIBERS = 1024, MOST_FRAMES = 8192 };
	SCOPED(vec) VEC(struct regs) regs = { 0 };
	VEC_EACH(thread, &space->threads)
		VEC_PUSH(&regs, (*thread)->tracee.regs);
	runtimes_find_fibers(&space->runtimes, &space->probes,
			     &(struct fiber_search){ regs.items, regs.count, open_fiber, space,
						     MOST_FIBERS, MOST_FRAMES });
}

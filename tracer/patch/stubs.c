#include "patch/stubs.h"

#include "helper/layout.h"
#include "patch/arena.h"

bool stub_has_steps(const struct site *site)
{
	return site && !site->unprepared && !site_has(site, DOES_STOP) && site_has(site, DOES_STEP);
}

size_t stub_data_size(const struct site *site)
{
	size_t size = 0;
	for (const struct action *action = stub_has_steps(site) ? site->actions : NULL; action;
	     action = action->next)
		size += sizeof(struct site_steps) + sizeof(struct probe_step) +
			(action->details ? align_up(action->details->size, 16) : 0);
	return size;
}

/// NULL if it has none.
static const struct python_site *interpreter_step(const struct site *site)
{
	const struct action *action = site_action(site, DOES(INTERPRET));
	return action ? (const void *)action->details : NULL;
}

static unsigned stub_for(enum python_role role)
{
	bool ends = role == PYTHON_RETURN || role == PYTHON_RETURN_CONST || role == PYTHON_LEAVE;
	return role == PYTHON_ENTER ? STUB_FRAME_ENTRY : ends ? STUB_FRAME_END : STUB_ANY;
}

uint32_t stub_place_steps(struct probes *probes, struct arena *arena, const struct site *site)
{
	union {
		struct site_steps head;
		uint8_t room[sizeof(struct site_steps) + STEP_KINDS * sizeof(struct probe_step)];
	} all = { .head = { site->address, site->id, .is_on_fiber = site_is_on_fiber(site) } };
	struct probe_step *steps = all.head.steps;
	all.head.count = (uint8_t)site_steps(probes->arch, site, DOES_STEP, steps);
	for (struct probe_step *step = steps; step < steps + all.head.count; step++)
		step->details = arena_place_details(probes, arena, pointer_to(step->details));
	uint64_t address = arena_place(probes, arena, &all,
				       sizeof(all.head) + all.head.count * sizeof(*steps));
	bool is_plain = all.head.count == 1 && !steps->details &&
			!(steps->flags & (STEP_COUNTS | STEP_HAS_SITE));
	bool is_call = steps->kind == STEP_FUNCTION || steps->kind == STEP_LIBRARY_JUMP;
	unsigned kind = STUB_ANY;
	if (is_plain && steps->kind == STEP_RETURN)
		kind = STUB_RETURN;
	else if (is_plain && is_call && !(steps->marks & ~MARK_DROP))
		kind = steps->marks ? STUB_DROP : STUB_CALL;
	else if (all.head.count == 1 && steps->flags & STEP_COUNTS)
		kind = STUB_COUNT;
	else if (all.head.count == 1 && steps->kind == STEP_INTERPRET)
		kind = stub_for(interpreter_step(site)->role);
	return address ? (uint32_t)(address - arena->range.start) | kind : 0;
}

void stub_emit(const struct probes *probes, const struct site *site, uint32_t argument,
	       const struct insn *insn, const struct arena *arena, struct code *code)
{
	const struct arch *arch = probes->arch;
	if (site->unprepared || site_has(site, DOES_STOP)) {
		struct machine_code trap = arch_trap(arch, site->address);
		code_mark(code, insn->guard);
		code_bytes(code, trap.bytes, trap.size);
		return;
	}
	struct stub stub = { .helper = arena_helper_entry(probes, arena, debug_settings.is_plain),
			     .guard = insn->guard };
	const struct action *watch = site_action(site, DOES_WATCH);
	if (watch) {
		static const struct insn a_return = { .kind = INSN_RETURN };
		stub.argument = site->id << STUB_KIND_BITS | STUB_WATCH;
		stub.watched = watch->argument;
		stub.branch = watch->kind == DO_INDIRECT ? insn
			      : watch->kind == DO_SETJMP ? &a_return
							 : NULL;
		arch->fast->emit_stub(code, &stub);
	}
	if (!stub_has_steps(site))
		return;
	code->failed |= !argument;
	stub.argument = argument;
	const struct python_site *step = interpreter_step(site);
	if (step)
		stub.frame = (__typeof__(stub.frame)){ step->base, step->is_spilled, step->offset };
	if (argument % (1 << STUB_KIND_BITS) == STUB_ANY || probes->clock)
		stub.helper = arena_helper_entry(probes, arena, true);
	arch->fast->emit_stub(code, &stub);
}

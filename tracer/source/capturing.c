#include "source/capturing.h"

#include "arch/values.h"
#include "source/fast.h"

void capturing_find_errno(struct space *space)
{
	const struct probes *probes = &space->probes;
	VEC_EACH(module, &probes->modules) {
		if (space->settings.errno_offset || !space->needs_errno)
			break;
		struct objfile *objfile = module->objfile;
		uint64_t address =
			objfile->is_program
				? image_lookup(objfile->image, "__errno_location")
				: image_lookup_export(objfile->image, "__errno_location");
		struct errno_place place;
		if (!address || !probes->arch->values->find_errno(&objfile->text, address, &place))
			continue;
		unsigned spare_bits = 64 - 8 * probes->arch->word_size;
		uint64_t stored =
			place.slot ? memory_read_word(&probes->memory, place.slot + module->bias,
						      probes->arch->word_size)
				   : 0;
		if (!stored && place.slot)
			continue;
		space->settings.errno_offset =
			place.offset + ((int64_t)(stored << spare_bits) >> spare_bits);
		fast_write_settings(space);
	}
}

void capturing_admit(struct space *space, const struct step_details *details)
{
	const struct capture_plan *plan = NULL;
	while ((plan = details_next_plan(details, plan))) {
		space->needs_errno |= plan->needs & CAPTURE_NEEDS_ERRNO;
		if (plan->follows_pointers && space->probes.fast)
			userfault_note_pointers(space);
	}
	if (details)
		capturing_find_errno(space);
}

static size_t read_target(void *context, void *to, uint64_t from, size_t size)
{
	struct space *space = context;
	return pagemap_read(&space->engine->pagemap, space->probes.journal.id,
			    &space->probes.memory, from, to, size);
}

size_t capturing_run(struct thread *thread, const struct recorder *recorder,
		     const struct capture_plan *plan, uint8_t *out)
{
	struct space *space = thread->space;
	const struct tracee *tracee = &thread->tracee;
	const struct arch_values *arch = tracee->arch->values;
	struct capture_registers registers = { 0 };
	uint8_t floating[FLOATING_MAX_SIZE];
	struct thread_port port = tracee_port(tracee);
	for (unsigned i = 0; i < COUNT(registers.general); i++)
		registers.general[i] = tracee->arch->general(&tracee->regs, i);
	if (plan->needs & CAPTURE_NEEDS_ERRNO)
		registers.thread_pointer = tracee->arch->thread_pointer(&tracee->regs, &port);
	if (plan->needs & CAPTURE_NEEDS_FLOATS) {
		if (!port.read_set(port.tid, arch->floating_set, floating, arch->floating_size))
			return 0;
		arch->copy_floating(floating, &registers);
	}
	struct capture_source source = {
		&registers,
		plan->needs & CAPTURE_NEEDS_ERRNO ? space->settings.errno_offset : 0,
		read_target,
		space,
		thread->ring.shared ? &((struct ring_header *)thread->ring.shared)->kept
				    : &thread->kept,
		0,
		recorder->python,
		recorder->slots
	};
	if (plan->shares_kept && (space->has_coroutines || space->runtimes.has_fibers)) {
		enum { SHARED_KEPT_COUNT = 1024 };
		if (!space->kept)
			space->kept = mem_zeroed(SHARED_KEPT_COUNT, sizeof(*space->kept));
		source.kept = space->kept;
		source.kept_mask = SHARED_KEPT_COUNT - 1;
	}
	return capture_run(plan, &source, out);
}

size_t capturing_run_with(struct space *space, const struct capture_plan *plan,
			  const struct capture_registers *registers, uint8_t *out)
{
	return capture_run(
		plan, &(struct capture_source){ registers, 0, read_target, .context = space }, out);
}

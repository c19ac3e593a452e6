#include "unwind/description.h"

#include "arch/values.h"
#include "symbols/frame_parameters.h"
#include "symbols/inlines.h"
#include "trace/values.h"
#include "values/own_types.h"
#include "values/plan.h"

#include <inttypes.h>

struct describer {
	const struct probes *probes;
	struct backtracer *backtracer;
	struct stack_thread *thread;
};

static void note_pointee(void *context, uint64_t address)
{
	const struct describer *describer = context;
	struct stack_process *process = describer->thread->process;
	struct pointee pointee;
	VEC_EACH(symbol, &process->symbols) {
		if (address - symbol->address < MAX(symbol->size, 1))
			return;
	}
	if (probes_pointee_at(describer->probes, address, &pointee))
		VEC_PUSH(&process->symbols,
			 (struct stack_symbol){
				 pointee.address, pointee.size,
				 demangle(pointee.name,
					  describer->probes->inventory->selection->demangle) });
}

char *description_of_address(const struct probes *probes, uint64_t address)
{
	struct pointee pointee;
	if (!probes_pointee_at(probes, address, &pointee))
		return text_format("%#" PRIx64, address);
	SCOPED(heap) char *name = demangle(pointee.name, probes->inventory->selection->demangle);
	return address == pointee.address
		       ? TAKE(name)
		       : text_format("%s+%" PRIu64, name, address - pointee.address);
}

/// `source` lacks only its registers and its way to read.
static void capture_arguments(struct describer *describer, const struct image *image,
			      const struct call_placement *placement, struct capture_source source,
			      struct stack_frame *out)
{
	const struct image_header *header = image_header(image);
	const struct plan_options options = { convention_for(header->machine, header->soft_float),
					      describer->probes->inventory->selection->string_size,
					      0 };
	SCOPED(readings) struct readings readings = { 0 };
	SCOPED(heap) struct capture_plan *plan = NULL, *none = NULL;
	if (out->signature)
		plans_build(out->signature, placement, &readings, &options, &plan, &none);
	if (!plan)
		return;
	uint8_t bytes[CAPTURED_MAX_SIZE + CAPTURE_PLAIN_SLACK];
	source.registers = &(struct capture_registers){ .thread_pointer = 0 };
	source.read = backtracer_read;
	source.context = describer->backtracer;
	size_t size = capture_run(plan, &source, bytes);
	out->arguments = (struct values){ mem_copy(bytes, size), size };
	values_each_pointer(out->signature, VALUES_ARGUMENTS, out->arguments, note_pointee,
			    describer);
}

static void read_arguments(struct describer *describer, struct image *image,
			   const struct frame_state *state, size_t level, struct stack_frame *out)
{
	SCOPED(heap) struct call_placement *placement = NEW(struct call_placement);
	out->signature = image_frame_parameters(image, state, level, placement->parameters);
	capture_arguments(describer, image, placement, (struct capture_source){ 0 }, out);
}

static void describe_inner(struct describer *describer, const struct inner_frames *all,
			   const struct inner_frame *frame)
{
	struct stack_frame out = { text_copy(frame->function->name), all->interpreter->name,
				   .file = frame->function->file, .line = frame->line };
	SCOPED(heap) struct call_placement *placement = NEW(struct call_placement);
	if (describer->probes->inventory->selection->auto_args)
		out.signature = interpreted_types(frame->function, placement);
	capture_arguments(describer, all->interpreter->image, placement,
			  (struct capture_source){ .python = all->layout, .slots = frame->slots },
			  &out);
	VEC_PUSH(&describer->thread->frames, out);
}

/// `cfa` is the caller's stack pointer, or 0.
static void describe(struct describer *describer, struct machine_frame frame, uint64_t cfa)
{
	const struct probes *probes = describer->probes;
	const struct arch *arch = probes->arch;
	uint64_t inside = frame.interrupted ? frame.pc : arch_before(arch, frame.pc);
	const struct module *module = probes_module_at(probes, inside);
	if (!module) {
		VEC_PUSH(&describer->thread->frames,
			 (struct stack_frame){ text_format("%#" PRIx64, frame.pc), "",
					       .address = frame.pc });
		return;
	}
	// The higher numbers are those of vector registers, which are not copied.
	frame.known &=
		frame.interrupted
			? UINT32_MAX >> (32 - MIN(arch->values->convention->general_count, 32))
			: arch->preserved | UINT32_C(1) << arch->sp_number;
	// gcc moves a variable out of a register that a call overwrites at the call's last byte.
	uint64_t address = arch_bytes_at(arch, frame.pc) - !frame.interrupted - module->bias;
	const struct frame_state state = { &frame, address, module->bias,
					   frame.general[arch->sp_number], cfa };
	struct code_place place;
	image_place_at(module->objfile->image, state.address, &place);
	for (size_t level = place.count + 1; level--;) {
		struct source_line line =
			level == place.count ? place.line : place.inlined[level].from;
		char *name = code_place_name(&place, level, probes->inventory->selection->demangle);
		struct stack_frame out = { name ? name : text_format("%#" PRIx64, state.address),
					   module->objfile->name,
					   arch_bytes_at(arch, frame.pc) - module->bias,
					   line.file,
					   line.line,
					   .is_inlined = level };
		if (probes->inventory->selection->auto_args)
			read_arguments(describer, module->objfile->image, &state, level, &out);
		VEC_PUSH(&describer->thread->frames, out);
	}
}

void description_of_frames(const struct probes *probes, struct backtracer *backtracer,
			   const struct machine_frame *frames, size_t count,
			   const struct inner_frames *inner, struct stack_thread *thread)
{
	struct describer describer = { probes, backtracer, thread };
	size_t next = 0;
	for (size_t i = 0; i < count; i++) {
		const struct machine_frame *caller = i + 1 < count ? &frames[i + 1] : NULL;
		uint64_t cfa = caller ? caller->general[probes->arch->sp_number] : 0;
		while (next < inner->frames.count && inner->frames.items[next].anchor < cfa)
			describe_inner(&describer, inner, &inner->frames.items[next++]);
		const struct module *module = probes_module_at(probes, frames[i].pc);
		if (caller && caller->interrupted)
			VEC_PUSH(&thread->frames,
				 (struct stack_frame){ text_copy("<signal handler>"),
						       .module = "" });
		else if (!next || !module || module->objfile != inner->interpreter)
			describe(&describer, frames[i], cfa);
	}
	// Unwinding may have ended early.
	while (next < inner->frames.count)
		describe_inner(&describer, inner, &inner->frames.items[next++]);
}

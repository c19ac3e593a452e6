/// Go programs, whose goroutines are fibers.
#include "runtime/runtime.h"

#include "patch/sites.h"
#include "symbols/frame.h"

#include <string.h>

enum { MOST_DATA = 4 << 20 };

/// The runtime's own numbers, less the bit that says that the stack is being scanned.
enum { STATE_MASK = 0xfff, STATE_RUNNABLE = 1, STATE_WAITING = 4, STATE_PREEMPTED = 9 };

struct walk {
	const struct runtimes *runtimes;
	struct probes *probes;
	const struct fiber_search *search;
	const struct module *module;
	size_t frames_left;
};

static uint64_t word_at(const struct walk *walk, uint64_t address)
{
	return memory_read_word(&walk->probes->memory, address, walk->probes->arch->word_size);
}

static bool is_first_goroutine(const struct walk *walk, uint64_t g)
{
	const struct go_offsets *offsets = &walk->runtimes->go_offsets;
	uint64_t low = word_at(walk, g + offsets->g_stack);
	uint64_t size = word_at(walk, g + walk->runtimes->fibers.stack_top) - low;
	return low && size && !(size & (size - 1)) &&
	       memory_read_word(&walk->probes->memory, g + offsets->g_goid, 8) == 1;
}

/// A stripped program does not name runtime.allgs, but no other slice starts with goroutine 1.
static uint64_t find_list(const struct walk *walk, uint64_t *count)
{
	const struct image_header *header = image_header(walk->module->objfile->image);
	const struct image_segment *data = &header->segments[header->segment_count - 1];
	size_t word = header->word_size;
	uint64_t start = align_up(walk->module->bias + data->address + data->file_size, word);
	size_t size = MIN(data->memory_size - data->file_size, MOST_DATA);
	SCOPED(heap) uint8_t *bytes = mem_alloc(size);
	size = memory_read_some(&walk->probes->memory, start, bytes, size);
	for (size_t at = 0; at + 3 * word <= size; at += word) {
		uint64_t items = 0, capacity = 0;
		*count = 0;
		memcpy(&items, bytes + at, word);
		memcpy(count, bytes + at + word, word);
		memcpy(&capacity, bytes + at + 2 * word, word);
		if (items > MOST_DATA && *count > 1 && *count <= capacity &&
		    capacity < 2 * *count + 16 && is_first_goroutine(walk, word_at(walk, items)))
			return items;
	}
	*count = 0;
	return 0;
}

/// The innermost frame: in the registers of the thread that is on its stack, or else put away.
static bool find_innermost(const struct walk *walk, uint64_t g, struct range stack,
			   struct machine_frame *out)
{
	const struct arch *arch = walk->probes->arch;
	for (size_t thread = 0; thread < walk->search->thread_count; thread++) {
		const struct regs *regs = &walk->search->threads[thread];
		if (!range_has(stack, arch->sp(regs)))
			continue;
		*out = (struct machine_frame){ .pc = arch->pc(regs),
					       .known = UINT32_MAX,
					       .interrupted = true };
		for (unsigned i = 0; i < FRAME_REGISTERS; i++)
			out->general[i] = arch->general(regs, i);
		return true;
	}
	uint64_t saved = g + walk->runtimes->go_offsets.g_sched;
	*out = (struct machine_frame){ .pc = word_at(walk, saved + arch->word_size),
				       .known = UINT32_C(1) << arch->sp_number };
	out->general[arch->sp_number] = word_at(walk, saved);
	return range_has(stack, out->general[arch->sp_number]);
}

static bool read_stack(void *memory, uint64_t address, void *out, size_t size)
{
	return memory_read(memory, address, out, size);
}

static void open_goroutine(struct walk *walk, uint64_t g)
{
	const struct arch *arch = walk->probes->arch;
	const struct go_offsets *offsets = &walk->runtimes->go_offsets;
	// The state lies two 32-bit fields before the id.
	uint64_t state =
		memory_read_word(&walk->probes->memory, g + offsets->g_goid - 8, 4) & STATE_MASK;
	struct range bounds = { word_at(walk, g + offsets->g_stack),
				word_at(walk, g + walk->runtimes->fibers.stack_top) };
	struct machine_frame frame;
	if (((state < STATE_RUNNABLE || state > STATE_WAITING) && state != STATE_PREEMPTED) ||
	    !find_innermost(walk, g, bounds, &frame))
		return;

	struct frame_source source = { walk->module->bias, 0, read_stack, &walk->probes->memory };
	struct unwound_stack stack = { 0 };
	enum frame_step step = FRAME_STEPPED;
	for (; step == FRAME_STEPPED && walk->frames_left; walk->frames_left--) {
		VEC_PUSH(&stack.frames, (struct unwound_frame){
						.pc = frame.pc,
						.sp = frame.general[arch->sp_number] - bounds.end,
						.interrupted = frame.interrupted,
					});
		step = image_step_frame(walk->module->objfile->image, &source, &frame);
	}
	uint64_t id = memory_read_word(&walk->probes->memory, g + offsets->g_goid, 8);
	if (step == FRAME_OUTERMOST && id)
		walk->search->found(walk->search->context, id, &stack, bounds.end);
	VEC_FREE(&stack.frames);
}

static void find_goroutines(const struct runtimes *runtimes, struct probes *probes,
			    const struct fiber_search *search)
{
	struct walk walk = { runtimes, probes, search, probes_module_at(probes, runtimes->go_text),
			     search->most_frames };
	uint64_t count = 0, list = walk.module ? find_list(&walk, &count) : 0;
	for (uint64_t i = 0; i < MIN(count, search->most_fibers) && walk.frames_left; i++)
		open_goroutine(&walk, word_at(&walk, list + i * probes->arch->word_size));
}

static void plant_hook(struct probes *probes, const struct module *module, const char *name,
		       enum action_kind kind)
{
	uint64_t address = image_lookup(module->objfile->image, name);
	if (address)
		site_add(probes, address + module->bias,
			 (struct action){ .kind = kind,
					  .operand = probes->arch->call_push,
					  .is_on_fiber = true });
}

static bool has_traced_go(const struct objfile *objfile)
{
	VEC_EACH(function, &objfile->functions) {
		if (function->is_on_fiber)
			return true;
	}
	return false;
}

static bool recognise(struct runtimes *runtimes, const struct probes *probes,
		      const struct module *module)
{
	struct image *image = module->objfile->image;
	struct go_offsets *offsets = &runtimes->go_offsets;
	if (!has_traced_go(module->objfile) || !image_go_offsets(image, offsets))
		return false;
	const struct go_program *go = image_go(image);
	runtimes->go_text = go->text.start + module->bias;
	runtimes->has_fibers = true;
	runtimes->fibers =
		(struct fiber_layout){ go->g_register, (uint16_t)offsets->g_goid,
				       (uint16_t)(offsets->g_stack + probes->arch->word_size) };
	runtimes->own_signal = SIGURG; // It pre-empts a goroutine.
	return true;
}

static void arm(struct runtimes *runtimes, struct probes *probes, const struct module *module)
{
	if (!recognise(runtimes, probes, module))
		return;
	// A goroutine comes here whether its function returns or calls runtime.Goexit.
	plant_hook(probes, module, "runtime.goexit1", DO_FIBER_END);
	// A function that has recovered from a panic goes on by calling this.
	plant_hook(probes, module, "runtime.deferreturn", DO_LAND);
}

const struct runtime go_runtime = { .recognise = recognise,
				    .arm = arm,
				    .find_fibers = find_goroutines };

/// The goroutines that are there when we attach, and the calls that they are in.
#include "engine/goroutines.h"

#include "engine/context.h"
#include "engine/thread.h"
#include "symbols/frame.h"

/// The process is stopped meanwhile. Those beyond these limits start with an empty stack.
enum { MOST_GOROUTINES = 1024, MOST_FRAMES = 8192, MOST_DATA = 4 << 20 };

/// The runtime's own numbers, less the bit that says that the stack is being scanned.
enum { STATE_MASK = 0xfff, STATE_RUNNABLE = 1, STATE_WAITING = 4, STATE_PREEMPTED = 9 };

struct walk {
	struct space *space;
	const struct module *module;
	size_t frames_left;
};

static uint64_t word_at(const struct space *space, uint64_t address)
{
	return memory_read_word(&space->probes.memory, address, space->probes.arch->word_size);
}

static bool is_first_goroutine(const struct space *space, uint64_t g)
{
	const struct go_offsets *offsets = &space->go.offsets;
	uint64_t low = word_at(space, g + offsets->g_stack);
	uint64_t size = word_at(space, g + space->go.layout.stack_top) - low;
	return low && size && !(size & (size - 1)) &&
	       memory_read_word(&space->probes.memory, g + offsets->g_goid, 8) == 1;
}

/// A stripped program does not name runtime.allgs, but no other slice starts with goroutine 1.
static uint64_t find_list(const struct walk *walk, uint64_t *count)
{
	const struct image_header *header = image_header(walk->module->unit->image);
	const struct image_segment *data = &header->segments[header->segment_count - 1];
	size_t word = header->word_size;
	uint64_t start = align_up(walk->module->bias + data->address + data->file_size, word);
	size_t size = MIN(data->memory_size - data->file_size, MOST_DATA);
	SCOPED(heap) uint8_t *bytes = mem_alloc(size);
	size = memory_read_some(&walk->space->probes.memory, start, bytes, size);
	for (size_t at = 0; at + 3 * word <= size; at += word) {
		uint64_t items = 0, capacity = 0;
		*count = 0;
		memcpy(&items, bytes + at, word);
		memcpy(count, bytes + at + word, word);
		memcpy(&capacity, bytes + at + 2 * word, word);
		if (items > MOST_DATA && *count > 1 && *count <= capacity &&
		    capacity < 2 * *count + 16 &&
		    is_first_goroutine(walk->space, word_at(walk->space, items)))
			return items;
	}
	*count = 0;
	return 0;
}

/// The innermost frame: in the registers of the thread that is on its stack, or else put away.
static bool find_innermost(const struct space *space, uint64_t g, struct range stack,
			   struct machine_frame *out)
{
	const struct arch *arch = space->probes.arch;
	VEC_EACH(thread, &space->threads) {
		const struct regs *regs = &(*thread)->tracee.regs;
		if (!range_has(stack, arch->sp(regs)))
			continue;
		*out = (struct machine_frame){ .pc = arch->pc(regs),
					       .known = UINT32_MAX,
					       .interrupted = true };
		for (unsigned i = 0; i < FRAME_REGISTERS; i++)
			out->general[i] = arch->general(regs, i);
		return true;
	}
	uint64_t saved = g + space->go.offsets.g_sched;
	*out = (struct machine_frame){ .pc = word_at(space, saved + arch->word_size),
				       .known = UINT32_C(1) << arch->sp_number };
	out->general[arch->sp_number] = word_at(space, saved);
	return range_has(stack, out->general[arch->sp_number]);
}

static bool read_stack(void *memory, uint64_t address, void *out, size_t size)
{
	return memory_read(memory, address, out, size);
}

static void open_goroutine(struct walk *walk, uint64_t g)
{
	struct space *space = walk->space;
	const struct arch *arch = space->probes.arch;
	const struct go_offsets *offsets = &space->go.offsets;
	// The state lies two 32-bit fields before the id.
	uint64_t state =
		memory_read_word(&space->probes.memory, g + offsets->g_goid - 8, 4) & STATE_MASK;
	struct range bounds = { word_at(space, g + offsets->g_stack),
				word_at(space, g + space->go.layout.stack_top) };
	struct machine_frame frame;
	if (((state < STATE_RUNNABLE || state > STATE_WAITING) && state != STATE_PREEMPTED) ||
	    !find_innermost(space, g, bounds, &frame))
		return;

	struct frame_source source = { walk->module->bias, 0, read_stack, &space->probes.memory };
	struct unwound_stack stack = { 0 };
	enum frame_step step = FRAME_STEPPED;
	for (; step == FRAME_STEPPED && walk->frames_left; walk->frames_left--) {
		VEC_PUSH(&stack.frames, (struct unwound_frame){
						.pc = frame.pc,
						.sp = frame.general[arch->sp_number] - bounds.end,
						.interrupted = frame.interrupted,
					});
		step = image_step_frame(walk->module->unit->image, &source, &frame);
	}
	uint64_t id = memory_read_word(&space->probes.memory, g + offsets->g_goid, 8);
	if (step == FRAME_OUTERMOST && id)
		context_open(goroutine_mount(space->threads.items[0], id), &stack);
	VEC_FREE(&stack.frames);
}

void goroutines_open_running(struct space *space)
{
	struct walk walk = { space, probes_module_at(&space->probes, space->go.text.start),
			     MOST_FRAMES };
	uint64_t count = 0, list = walk.module ? find_list(&walk, &count) : 0;
	for (uint64_t i = 0; i < MIN(count, MOST_GOROUTINES) && walk.frames_left; i++)
		open_goroutine(&walk, word_at(space, list + i * space->probes.arch->word_size));
}

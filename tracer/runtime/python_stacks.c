/// Follows CPython's lists of threads and frames. Other threads may be changing theirs.
#include "runtime/python.h"

#include <string.h>

enum { NEXT_THREAD = 8, MOST_THREADS = 1 << 14, MOST_FRAMES = 1 << 16 };

struct chain {
	const struct python_build *build;
	const struct memory *memory;
	struct range stack; ///< The part of the thread's own that is in use.
};

static uint64_t word_in(const struct chain *chain, uint64_t address)
{
	return memory_read_word(chain->memory, address, sizeof(uint64_t));
}

/// Gives the frames from `*settled` on their anchor. False if that is on another thread's stack.
static bool settle(const struct chain *chain, uint64_t place, interpreted_stack *stack,
		   size_t *settled)
{
	for (; range_has(chain->stack, place) && *settled < stack->count; ++*settled)
		stack->items[*settled].anchor = place + 1;
	return range_has(chain->stack, place);
}

/// Each run of the interpreter keeps something on the native stack: in 3.11 a _PyCFrame, and later
/// a frame that has no code. Stops after the first run that takes the count past `most`.
static void read_chain(const struct chain *chain, uint64_t state, size_t most,
		       interpreted_stack *out)
{
	const struct python_threads *threads = &chain->build->threads;
	const struct python_shape *shape = &chain->build->version->shape;
	uint64_t cframe = threads->cframe ? word_in(chain, state + threads->cframe) : 0;
	uint64_t frame = word_in(chain, (cframe ? cframe : state) + threads->current_frame);
	size_t settled = 0;
	uint8_t bytes[UINT8_MAX];
	for (size_t left = cframe && !range_has(chain->stack, cframe) ? 0 : MOST_FRAMES;
	     left && settled < most && memory_read(chain->memory, frame, bytes, shape->frame_slots);
	     left--) {
		uint64_t previous = load_64(bytes + shape->frame_previous), place = frame;
		bool ends_run = bytes[shape->frame_origin] >= shape->from_c;
		if (!ends_run || threads->cframe_previous)
			VEC_PUSH(out, (struct interpreted_frame){
					      .address = frame,
					      .slots = frame + shape->frame_slots,
					      .code = load_64(bytes + shape->frame_code) &
						      ~(uint64_t)PYTHON_TAG_BITS,
					      .globals = load_64(bytes + shape->frame_globals),
					      .instruction = load_64(bytes + PYTHON_INSTRUCTION) });
		if (ends_run && threads->cframe_previous) {
			// throw() links generators that are not running.
			uint64_t outer = word_in(chain, cframe + threads->cframe_previous);
			ends_run = word_in(chain, outer + threads->current_frame) == previous;
			place = cframe;
			cframe = ends_run ? outer : cframe;
		}
		if (ends_run && !settle(chain, place, out, &settled))
			break;
		frame = previous;
	}
	out->count = settled;
}

/// A thread may have a state in each of several interpreters. The innermost one counts.
static void read_nearest_chain(const struct chain *chain, uint64_t runtime, int tid, size_t most,
			       interpreted_stack *out)
{
	const struct python_threads *threads = &chain->build->threads;
	size_t left = MOST_THREADS;
	for (uint64_t owner = word_in(chain, runtime + threads->first_interpreter); owner && left;
	     owner = word_in(chain, owner + threads->next_interpreter)) {
		for (uint64_t state = word_in(chain, owner + threads->first_thread);
		     --left && state; state = word_in(chain, state + NEXT_THREAD)) {
			interpreted_stack found = { 0 };
			if (!tid || word_in(chain, state + threads->native_id) == (uint64_t)tid)
				read_chain(chain, state, most, &found);
			bool is_nearer = found.count &&
					 (!out->count || found.items->anchor < out->items->anchor);
			VEC_FREE(is_nearer ? out : &found);
			*out = is_nearer ? found : *out;
		}
	}
}

static void read_stack(const struct runtimes *runtimes, const struct memory *memory, int tid,
		       uint64_t sp, size_t most, interpreted_stack *out)
{
	const struct chain chain = { runtimes->interpreter->python,
				     memory,
				     { sp, maps_range_at(memory, sp).end } };
	uint64_t runtime = chain.build->runtime + runtimes->python.bias;
	read_nearest_chain(&chain, runtime, tid, most, out);
	// In a pid namespace, or just after a fork, the state has another id.
	if (!out->count)
		read_nearest_chain(&chain, runtime, 0, most, out);
}

bool python_current_frame(const struct runtimes *runtimes, const struct memory *memory, int tid,
			  uint64_t sp, struct interpreted_frame *out)
{
	SCOPED(vec) interpreted_stack stack = { 0 };
	read_stack(runtimes, memory, tid, sp, 1, &stack);
	if (stack.count)
		*out = stack.items[0];
	return stack.count;
}

static bool has_role(const struct python_version *version, uint8_t opcode, enum python_role role)
{
	return opcode && memchr(version->opcodes[role], opcode, sizeof(version->opcodes[role]));
}

static bool has_begun(const struct python_version *version, const struct memory *memory,
		      const struct interpreted_frame *frame)
{
	uint64_t first = memory_read_word(memory, frame->code + version->code_first_traced, 4);
	return frame->instruction >= frame->code + version->shape.code_units + 2 * first;
}

/// Whether the frame is past the probe that opens it, or about to be, and not yet past one that
/// closes it. The frame that 3.13 puts around a constructor never is.
static bool is_running(const struct python_version *version, const struct memory *memory,
		       const struct interpreted_frame *frame, enum python_place place)
{
	if (place > PYTHON_LEAVING)
		return place == PYTHON_OPENED;
	uint8_t opcode = (uint8_t)memory_read_word(memory, frame->instruction, 1);
	// From 3.13 on, a frame that yields points at where it will resume.
	for (enum python_role role = place == PYTHON_LEAVING ? PYTHON_ENTER : PYTHON_RETURN;
	     role <= PYTHON_YIELD; role++) {
		if (has_role(version, opcode, role))
			return false;
	}
	return has_begun(version, memory, frame);
}

bool python_find_frames(const struct runtimes *runtimes, const struct memory *memory, int tid,
			uint64_t sp, uint64_t pc, interpreted_stack *out)
{
	const struct python_version *version = runtimes->interpreter->python->version;
	enum python_place place = python_place_of(runtimes, pc);
	SCOPED(vec) interpreted_stack all = { 0 };
	read_stack(runtimes, memory, tid, sp, MOST_FRAMES, &all);
	for (size_t i = 0; i < all.count; i++) {
		if (is_running(version, memory, &all.items[i], i ? PYTHON_OUTSIDE : place))
			VEC_PUSH(out, all.items[i]);
	}
	// A frame may be made current before it is linked, and unlinked while it still is.
	if (place == PYTHON_ELSEWHERE)
		return all.count && has_begun(version, memory, all.items);
	return place == PYTHON_OUTSIDE || (all.count && place != PYTHON_IN_PROLOGUE);
}

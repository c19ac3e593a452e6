/// The recorder's steps in CPython's interpreter. Each can be taken twice with no harm, since one
/// opcode's handler may run on into another's.
#include "calls/python_frames.h"

#include "calls/frames.h"

/// A thread at such a step.
struct python_hit {
	struct recorder *recorder;
	const struct python_site *site;
	uint64_t frame, anchor;
};

static inline uint64_t python_word(const struct python_hit *hit, uint64_t address, size_t size)
{
	return HOST_OF(hit->recorder)->peek(hit->recorder, address, size);
}

static inline uint64_t current_code(const struct python_hit *hit)
{
	return python_word(hit, hit->frame + hit->site->layout.shape.frame_code, 8) &
	       ~(uint64_t)PYTHON_TAG_BITS;
}

/// The index of `frame` among the `most` innermost of this run of the interpreter, or 0.
static inline uint32_t find_python_frame(const struct python_hit *hit, uint64_t frame,
					 uint32_t most)
{
	const struct call_stack *stack = &hit->recorder->stack;
	for (uint32_t i = stack->depth; i && most-- && stack->frames[i].sp == hit->anchor; i--) {
		if (stack->frames[i].return_address == frame)
			return i;
	}
	return 0;
}

static inline void unwind_to(struct recorder *recorder, uint32_t depth)
{
	while (recorder->stack.depth > depth)
		frame_close(recorder, CLOSE_UNWOUND, NULL);
}

static inline void close_below(struct recorder *recorder, uint64_t sp)
{
	if (UNLIKELY(recorder->stack.depth && stack_top(&recorder->stack)->sp < sp))
		recorder_land(recorder, sp - 1);
}

/// With `is_thrown_into`, only a generator gets a frame.
static inline void enter_python_frame(const struct python_hit *hit, bool is_thrown_into)
{
	struct recorder *recorder = hit->recorder;
	if (find_python_frame(hit, hit->frame, 1))
		return;
	uint64_t address = current_code(hit);
	const struct known_code *code =
		HOST_OF(recorder)->find_code(recorder, hit->site->codes, address, hit->frame);
	if (!code || !code->step.callee || (is_thrown_into && !code->step.operand))
		return;
	bool resumes = code->step.operand && python_word(hit, hit->frame + PYTHON_INSTRUCTION, 8) >
						     address + code->step.operand;
	recorder->slots = hit->frame + hit->site->layout.shape.frame_slots;
	recorder_enter(recorder,
		       &(struct entry){ &code->step, hit->anchor, hit->frame, RETURN_PROBED },
		       resumes ? OPEN_RESUMED : OPEN_CALL);
}

/// Where the constant is that a RETURN_CONST names, or 0. The frame has yet to be told of that
/// instruction, so only a register points at it.
static NOINLINE uint64_t find_returned_constant(const struct python_hit *hit, uint64_t code)
{
	const struct python_shape *shape = &hit->site->layout.shape;
	uint64_t found = hit->site->instruction
				 ? HOST_OF(hit->recorder)
					   ->general(hit->recorder, hit->site->instruction - 1u)
				 : 0;
	// sys.monitoring may have put another opcode there.
	if (found - code - shape->code_units >= 2 * python_word(hit, code + PYTHON_CONTENTS, 8) ||
	    python_word(hit, found, 1) != shape->return_const)
		return 0;
	uint64_t index = python_word(hit, found + 1, 1), before = python_word(hit, found - 2, 2);
	uint64_t constants = python_word(hit, code + PYTHON_CONSTANTS, 8);
	uint64_t count = python_word(hit, constants + PYTHON_CONTENTS, 8);
	if (count > UINT8_MAX && (uint8_t)before == shape->extended_arg &&
	    python_word(hit, hit->frame + PYTHON_INSTRUCTION, 8) == found - 2)
		index |= before & 0xff00;
	return index < count && count <= UINT16_MAX ? constants + shape->tuple_items + 8 * index
						    : 0;
}

static NOINLINE void return_with_result(const struct python_hit *hit)
{
	struct recorder *recorder = hit->recorder;
	const struct python_shape *shape = &hit->site->layout.shape;
	uint64_t address = current_code(hit);
	const struct known_code *code =
		HOST_OF(recorder)->find_code(recorder, hit->site->codes, address, hit->frame);
	// The result is all that the frame's stack of values holds.
	recorder->slots =
		hit->site->role == PYTHON_RETURN_CONST
			? find_returned_constant(hit, address)
			: hit->frame + shape->frame_slots +
				  8 * python_word(hit, address + shape->code_slot_count, 4);
	struct probe_step at_return;
	at_return.details = code ? code->result_details : 0;
	frame_close(recorder, CLOSE_RETURN, &at_return);
}

static inline void leave_python_frame(const struct python_hit *hit)
{
	// A frame that was ending at an attach may have been taken to be running.
	enum { MOST_STALE = 3 };
	struct recorder *recorder = hit->recorder;
	uint32_t index = find_python_frame(hit, hit->frame, 1 + MOST_STALE);
	if (!index)
		return;
	unwind_to(recorder, index);
	const struct frame *top = stack_top(&recorder->stack);
	if (hit->site->role == PYTHON_YIELD)
		frame_close(recorder, CLOSE_SUSPENDED, NULL);
	else if (top->result_plan && top->is_shown)
		return_with_result(hit);
	else
		frame_close(recorder, CLOSE_RETURN, NULL);
}

/// Closes the frames that the interpreter's own chain no longer holds.
static NOINLINE void catch_in_python(const struct python_hit *hit)
{
	struct recorder *recorder = hit->recorder;
	const struct python_shape *shape = &hit->site->layout.shape;
	uint64_t live = hit->frame;
	uint32_t index = 0;
	for (uint32_t left = TRACE_MAX_DEPTH;
	     left && live && stack_top(&recorder->stack)->sp == hit->anchor; left--) {
		index = find_python_frame(hit, live, UINT32_MAX);
		if (index || python_word(hit, live + shape->frame_origin, 1) >= shape->from_c)
			break;
		live = python_word(hit, live + shape->frame_previous, 8);
	}
	if (index)
		unwind_to(recorder, index);
	else
		close_below(recorder, hit->anchor + 1);
	enter_python_frame(hit, true);
}

void python_take_step(struct recorder *recorder, const struct probe_step *step, uint64_t sp)
{
	const struct python_site *site = pointer_to(step->details);
	struct python_hit hit = { recorder, site, HOST_OF(recorder)->general(recorder, site->base),
				  sp + site->anchor };
	close_below(recorder, hit.anchor);
	if (site->role == PYTHON_FREE)
		HOST_OF(recorder)->forget_code(recorder, site->codes, hit.frame);
	if (site->role >= PYTHON_LEAVE)
		return;
	if (site->is_spilled)
		hit.frame = python_word(&hit, hit.frame + (uint64_t)(int64_t)site->offset, 8);
	recorder->python = &site->layout;
	if (site->role == PYTHON_ENTER)
		enter_python_frame(&hit, false);
	else if (site->role == PYTHON_CATCH)
		catch_in_python(&hit);
	else
		leave_python_frame(&hit);
}

/// What the recorder does at a probe: a short list of steps. They hold no pointers of the
/// controller's but `details`, so a copy can lie in the target, beside the probe's trampoline.
#pragma once

#include "calls/capture.h"
#include "calls/filtering.h"

/// In the order in which they are taken. `operand` counts bytes.
enum probe_step_kind {
	STEP_RETURN,	   ///< A return address. The callee may pop up to `operand` more.
	STEP_LAND,	   ///< An exception or longjmp arrives, `operand` below its frame.
	STEP_FUNCTION,	   ///< A function's first instruction. A call has pushed `operand`.
	STEP_EVENT,	   ///< A probe of the program's own.
	STEP_LIBRARY_JUMP, ///< A PLT stub, or a tail call of an import. As STEP_FUNCTION.
	STEP_LIBRARY_CALL, ///< A call through the GOT, whose size is `operand`.
	STEP_EXIT, ///< A function whose return address has no probe leaves, `operand` below its
		   ///< frame.
	STEP_FIBER_END,
	STEP_INTERPRET, ///< A place in an interpreter. Its details are a struct python_site.
	STEP_KINDS,
};

enum step_flag {
	STEP_LOOPS = 1,	     ///< The callee branches to its own first instruction.
	STEP_TAIL_CALLS = 2, ///< It can leave by a jump.
	STEP_COUNTS = 4,     ///< Its calls are only counted.
	STEP_HAS_SITE = 8,   ///< Each call says where it came from.
};

struct probe_step {
	uint32_t callee;   ///< Its id in the trace.
	uint8_t kind;	   ///< enum probe_step_kind
	uint8_t marks : 4; ///< enum filter_mark
	uint8_t flags : 4; ///< enum step_flag
	uint16_t operand;
	uint64_t details; ///< The address of a struct step_details, or 0.
};

/// The rules and then the plans follow it. A call has at most one plan, for its arguments. A return
/// address has one for each kind of result that comes back there.
struct step_details {
	uint32_t size;	      ///< With what follows.
	uint32_t result_plan; ///< The number of the plan for the callee's result, or 0.
	uint32_t rules_size, unused;
};

/// An interpreter's code object.
struct known_code {
	_Alignas(8) uint64_t address;
	/// For its calls, with no callee if they are not traced. For a generator, `operand` is the
	/// offset in the object of the instruction that starts it.
	struct probe_step step;
	uint64_t result_details;
};

static inline void *pointer_to(uint64_t address)
{
	return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static inline bool step_is_call(const struct probe_step *step)
{
	return step->kind == STEP_FUNCTION || step->kind == STEP_LIBRARY_JUMP ||
	       step->kind == STEP_LIBRARY_CALL;
}

static inline uint32_t step_result_plan(const struct probe_step *step)
{
	const struct step_details *details = pointer_to(step->details);
	return details ? details->result_plan : 0;
}

static inline struct call_rules step_rules(const struct probe_step *step)
{
	const struct step_details *details = pointer_to(step->details);
	return (struct call_rules){ step->marks, details ? details->rules_size : 0,
				    details ? (const struct call_rule *)(details + 1) : NULL };
}

/// The plan after `plan`, or the first if that is NULL. NULL after the last.
static inline const struct capture_plan *details_next_plan(const struct step_details *details,
							   const struct capture_plan *plan)
{
	if (!details)
		return NULL;
	const uint8_t *next = plan ? (const uint8_t *)plan + capture_plan_size(plan)
				   : (const uint8_t *)(details + 1) + details->rules_size;
	return next < (const uint8_t *)details + details->size ? (const void *)next : NULL;
}

/// The plan with this number, or NULL.
static inline const struct capture_plan *details_plan(const struct step_details *details,
						      uint32_t number)
{
	const struct capture_plan *plan = NULL;
	while ((plan = details_next_plan(details, plan)) && plan->number != number)
		continue;
	return plan;
}

/// Decides which frames a hit opens and closes.
#include "calls/frames.h"
#include "calls/python_frames.h"

enum { MOST_SEGMENTS_SEARCHED = 64 };

bool frames_await(const struct frame *frames, size_t count, uint64_t address)
{
	while (count--) {
		if (frames[count].return_address == address)
			return true;
	}
	return false;
}

/// NULL if there is none.
static inline struct frame *top_frame(const struct recorder *recorder)
{
	return recorder->stack.depth ? stack_top(&recorder->stack) : NULL;
}

/// How many frames lie before the segment that holds frame `index`.
static inline uint32_t before_segment(const struct recorder *recorder, uint32_t index)
{
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a stack always has its first frame.
	return MIN(recorder->stack.frames[index].segment - 1, index - 1);
}

static inline bool is_just_inside(const struct frame *frame, uint64_t sp)
{
	return frame && frame->sp - sp - 1 < STACK_NEAR;
}

static bool on_own_stack(struct recorder *recorder, uint64_t sp)
{
	return range_has(HOST_OF(recorder)->own_stack(recorder), sp);
}

/// Closes a frame that is gone without our seeing it go.
static void close_lost(struct recorder *recorder, bool landing)
{
	bool may_have_returned = !landing && top_frame(recorder)->return_kind >= RETURN_UNPROBED;
	frame_close(recorder, may_have_returned ? CLOSE_RETURN : CLOSE_UNWOUND, NULL);
}

/// Leaves the segments after the first `kept` frames. A signal handler's is over. Any other is a
/// coroutine's, even if it is left by longjmp.
static void leave_segments(struct recorder *recorder, uint32_t kept, bool landing)
{
	struct call_stack *stack = &recorder->stack;
	const struct recorder_extras *extras = HOST_OF(recorder)->extras;
	bool abandoned = kept < stack->depth && stack->frames[kept + 1].origin == ORIGIN_HANDLER;
	while (stack->depth > kept) {
		uint32_t before = before_segment(recorder, stack->depth);
		if (abandoned || (landing && stack->frames[before + 1].origin != ORIGIN_PLAIN)) {
			close_lost(recorder, landing);
			continue;
		}
		if (extras)
			extras->suspend(recorder, stack->frames + before + 1,
					stack->depth - before);
		recorder->gave_up |= !extras;
		while (stack->depth > before)
			frame_close(recorder, CLOSE_SUSPENDED, NULL);
	}
}

/// The innermost frame of the segment that ends at `end` whose `sp` is at least this one, or NULL.
static const struct frame *frame_at_or_above(const struct recorder *recorder, uint32_t end,
					     uint64_t sp)
{
	uint32_t before = before_segment(recorder, end);
	const struct frame *first = recorder->stack.frames + before + 1;
	size_t above = COUNT_WHILE(end - before, i, first[i].sp >= sp);
	return above ? &first[above - 1] : NULL;
}

/// How surely `sp` lies on the stack of the segment that ends at `end`; 0 if it does not.
static int affinity(struct recorder *recorder, uint32_t end, uint64_t sp)
{
	uint32_t before = before_segment(recorder, end);
	const struct frame *top = &recorder->stack.frames[end];
	const struct frame *first = &recorder->stack.frames[before + 1];
	const struct frame *above = frame_at_or_above(recorder, end, sp);
	if (above && above->sp == sp)
		return 3;
	if (above && (above != top || is_just_inside(top, sp)))
		return 2;
	// A handler's or coroutine's stack can be carved out of the thread's own.
	if (first->return_kind == RETURN_FOREIGN && (before || !above))
		return 0;
	bool own = on_own_stack(recorder, sp);
	return own == on_own_stack(recorder, first->sp) && (own || sp - first->sp <= STACK_NEAR);
}

/// The end of the segment on whose stack `sp` lies, or 0.
static uint32_t find_segment(struct recorder *recorder, uint64_t sp)
{
	uint32_t best = 0, end = recorder->stack.depth;
	for (int best_affinity = 0, i = 0; end && i < MOST_SEGMENTS_SEARCHED; i++) {
		int this = affinity(recorder, end, sp);
		if (this > best_affinity) {
			best_affinity = this;
			best = end;
		}
		end = before_segment(recorder, end);
	}
	return best;
}

/// As `resume` in struct recorder_extras. The helper runs only where no coroutine is known.
static NOINLINE bool resume(struct recorder *recorder, uint64_t sp, uint64_t address, bool may_ask)
{
	if (HOST_OF(recorder)->extras)
		return HOST_OF(recorder)->extras->resume(recorder, sp, address, may_ask);
	recorder->gave_up |= may_ask && !on_own_stack(recorder, sp);
	return false;
}

/// Brings the segment that `sp` belongs to on top. False if there is none.
static bool switch_to(struct recorder *recorder, uint64_t sp)
{
	uint32_t end = find_segment(recorder, sp);
	if (end) {
		leave_segments(recorder, end, false);
		return true;
	}
	if (resume(recorder, sp, 0, true))
		return true;
	if (recorder->stack.depth && on_own_stack(recorder, sp) &&
	    !on_own_stack(recorder, recorder->stack.frames[1].sp))
		leave_segments(recorder, 0, false);
	return false;
}

static bool is_same_frame(const struct frame *frame, const struct entry *entry)
{
	return frame && frame->sp == entry->sp && frame->return_address == entry->return_address;
}

static inline bool shares_anchor(const struct frame *frame, const struct entry *entry)
{
	return frame && frame->sp == entry->sp && sp_is_anchor(entry->sp);
}

static bool starts_handler(const struct recorder *recorder, const struct entry *entry)
{
	return recorder->stack.is_signalled && entry->return_kind == RETURN_FOREIGN;
}

/// Closes what the entry shows to be over. Returns whether it continues the top segment.
static bool make_way(struct recorder *recorder, const struct entry *entry)
{
	if (!is_same_frame(top_frame(recorder), entry)) {
		if (entry->return_kind == RETURN_FOREIGN) {
			if (HOST_OF(recorder)->extras)
				HOST_OF(recorder)->extras->forget(recorder, entry->sp);
			return false;
		}
		if (!switch_to(recorder, entry->sp) || !recorder->stack.depth)
			return false;
	}
	uint32_t before = before_segment(recorder, recorder->stack.depth);
	while (recorder->stack.depth > before) {
		const struct frame *top = top_frame(recorder);
		bool tail_call = is_same_frame(top, entry) && !starts_handler(recorder, entry) &&
				 (top->callee != entry->step->callee ||
				  entry->step->flags & (STEP_LOOPS | STEP_TAIL_CALLS));
		if (top->sp > entry->sp || tail_call || shares_anchor(top, entry))
			return true;
		close_lost(recorder, false);
	}
	return false;
}

/// Whether a call would get a frame now. One that changes nothing shown gets none, and its return
/// need not be seen.
static inline bool wants(const struct recorder *recorder, const struct probe_step *step)
{
	return filter_heeds(stack_top(&recorder->stack)->state, step->marks);
}

static NOINLINE void enter_slowly(struct recorder *recorder, const struct entry *entry,
				  enum opening opening)
{
	bool continues = make_way(recorder, entry);
	const struct frame *top = top_frame(recorder);
	if (continues && is_same_frame(top, entry) && top->callee == entry->step->callee &&
	    (entry->step->flags & STEP_LOOPS))
		return;
	uint32_t depth = recorder->stack.depth;
	if (wants(recorder, entry->step))
		frame_open(recorder, entry, opening, !continues);
	if (depth < recorder->stack.depth)
		top_frame(recorder)->origin = starts_handler(recorder, entry) ? ORIGIN_HANDLER
					      : recorder->stack.is_signalled  ? ORIGIN_AFTER_SIGNAL
									      : ORIGIN_PLAIN;
}

static inline void enter(struct recorder *recorder, const struct entry *entry, enum opening opening)
{
	const struct frame *top = top_frame(recorder);
	if (LIKELY((is_just_inside(top, entry->sp) || shares_anchor(top, entry)) &&
		   entry->return_kind != RETURN_FOREIGN))
		frame_open(recorder, entry, opening, false);
	else
		enter_slowly(recorder, entry, opening);
	recorder->stack.is_signalled = false;
}

void recorder_enter(struct recorder *recorder, const struct entry *entry, enum opening opening)
{
	if (wants(recorder, entry->step))
		enter(recorder, entry, opening);
}

void recorder_add(struct recorder *recorder, const struct entry *entry, enum opening opening,
		  bool starts_segment)
{
	const struct frame *top = top_frame(recorder);
	if (opening == OPEN_RUNNING)
		starts_segment =
			!top || top->sp < entry->sp ||
			(entry->return_kind == RETURN_FOREIGN && !is_same_frame(top, entry));
	// A resumed frame stays, however it is filtered here: it may move on to another thread.
	if (opening == OPEN_RESUMED || wants(recorder, entry->step))
		frame_open(recorder, entry, opening, starts_segment);
}

/// Closes the top frame, and those that it was a tail call of.
static inline void close_returned(struct recorder *recorder, const struct probe_step *at_return)
{
	uint64_t sp = top_frame(recorder)->sp;
	do
		frame_close(recorder, CLOSE_RETURN, at_return);
	while (recorder->stack.depth && top_frame(recorder)->sp == sp);
}

/// Brings the frame with this `sp` and return address, or with any that has no probe if `address`
/// is 0, to the top. False if it is in no segment of the thread's.
static NOINLINE bool uncover(struct recorder *recorder, uint64_t address, uint64_t sp)
{
	uint32_t end = recorder->stack.depth;
	for (int i = 0; end && i < MOST_SEGMENTS_SEARCHED;
	     i++, end = before_segment(recorder, end)) {
		const struct frame *frame = frame_at_or_above(recorder, end, sp);
		if (!frame || frame->sp != sp ||
		    (address ? frame->return_address != address
			     : frame->return_kind < RETURN_UNPROBED))
			continue;
		leave_segments(recorder, end, false);
		while (stack_top(&recorder->stack) > frame)
			close_lost(recorder, false);
		return recorder->stack.depth;
	}
	return false;
}

/// Returns whether a frame has returned here.
static bool take_return(struct recorder *recorder, const struct probe_step *step, uint64_t address,
			uint64_t sp)
{
	const struct frame *top = top_frame(recorder);
	bool is_awaited = top && top->return_address == address;
	// Most misses are a call that got no frame, or a branch to the return address.
	if (is_just_inside(top, sp) && top->segment == 1 && !HOST_OF(recorder)->extras)
		return false;
	if (UNLIKELY(!is_awaited || top->sp != sp) && !uncover(recorder, address, sp) &&
	    !(is_awaited && sp - top->sp <= step->operand) &&
	    !(resume(recorder, sp, address, !is_just_inside(top, sp)) &&
	      stack_top(&recorder->stack)->sp == sp))
		return false;
	close_returned(recorder, step);
	return true;
}

NOINLINE void recorder_land(struct recorder *recorder, uint64_t sp)
{
	uint32_t end = find_segment(recorder, sp);
	if (!end && !on_own_stack(recorder, sp)) {
		// The frames that a coroutine has left by longjmp lie below its setjmp.
		if (!resume(recorder, sp - STACK_NEAR / 2, 0, true))
			return;
		end = recorder->stack.depth;
	}
	leave_segments(recorder, end, true);
	uint32_t before = end ? before_segment(recorder, end) : 0;
	while (recorder->stack.depth > before && top_frame(recorder)->sp <= sp)
		close_lost(recorder, true);
}

static NOINLINE void take_exit(struct recorder *recorder, uint64_t sp)
{
	if (uncover(recorder, 0, sp))
		close_returned(recorder, NULL);
}

static void take_call(struct recorder *recorder, const struct probe_step *step,
		      const struct hit *hit)
{
	bool is_at_call = step->kind == STEP_LIBRARY_CALL;
	struct entry entry = { step, hit->sp + (is_at_call ? 0 : step->operand),
			       is_at_call ? hit->address + step->operand : hit->return_address,
			       RETURN_PROBED };
	entry.return_kind = HOST_OF(recorder)->return_kind(recorder, step, entry.return_address);
	enter(recorder, &entry, OPEN_CALL);
	// A library's exits have no probes.
	if (UNLIKELY(entry.return_kind >= RETURN_UNPROBED) && step->kind != STEP_FUNCTION)
		take_exit(recorder, entry.sp);
}

void recorder_hit(struct recorder *recorder, const struct hit *hit)
{
	const struct probe_step *end = hit->steps + hit->step_count;
	for (const struct probe_step *step = hit->steps; step < end && !recorder->gave_up; step++) {
		if (step->kind == STEP_RETURN)
			recorder->has_returned = take_return(recorder, step, hit->address, hit->sp);
		else if (step->kind == STEP_LAND && !recorder->has_returned)
			recorder_land(recorder, hit->sp + step->operand);
		else if (step->kind == STEP_EXIT)
			take_exit(recorder, hit->sp + step->operand);
		else if (step->kind == STEP_INTERPRET)
			python_take_step(recorder, step, hit->sp);
		else if ((step->flags & STEP_COUNTS) ||
			 (step->kind == STEP_EVENT && wants(recorder, step)))
			frame_skip(recorder, step);
		else if (step_is_call(step) && wants(recorder, step))
			take_call(recorder, step, hit);
	}
}

void recorder_release(struct recorder *recorder, uint64_t sp)
{
	const struct frame *top = top_frame(recorder);
	if (top && top->sp - sp <= STACK_NEAR && !on_own_stack(recorder, top->sp))
		leave_segments(recorder, before_segment(recorder, recorder->stack.depth), false);
}

void recorder_finish(struct recorder *recorder)
{
	while (recorder->stack.depth)
		frame_close(recorder, CLOSE_UNFINISHED, NULL);
}

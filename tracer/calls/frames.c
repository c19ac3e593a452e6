#include "calls/frames.h"

static size_t capture(struct recorder *recorder, const struct probe_step *step, uint32_t plan,
		      uint64_t *packet, unsigned kind)
{
	uint8_t *out = (uint8_t *)packet +
		       packet_values_offset(kind == PACKET_FULL ? kind : PACKET_VALUES);
	return plan ? HOST_OF(recorder)->capture(recorder, pointer_to(step->details), plan, out)
		    : 0;
}

static void publish(struct recorder *recorder, uint64_t *packet, unsigned kind, uint32_t callee,
		    size_t size)
{
	kind |= kind < PACKET_FULL && size ? PACKET_VALUES : 0;
	*packet = packet_header(kind, callee);
	if (packet_values_offset(kind))
		*(unaligned_16 *)((uint8_t *)packet + packet_values_offset(kind) -
				  sizeof(uint16_t)) = (uint16_t)size;
	if (!recorder->gave_up)
		HOST_OF(recorder)->publish(recorder, packet, packet_words(kind, size));
}

/// Returns NULL if the recorder has given up.
static uint64_t *place(struct recorder *recorder)
{
	return recorder->gave_up ? NULL : HOST_OF(recorder)->place(recorder);
}

enum start { START_HIDDEN, START_SHOWN, START_NEEDLESS };

static bool is_same_state(struct filter_state a, struct filter_state b)
{
	return load_64(&a) == load_64(&b);
}

static struct filter_limits limits_of(const struct recorder *recorder)
{
	uint32_t room = recorder->max_stack ? recorder->max_stack : UINT32_MAX;
	for (uint32_t i = 1; recorder->max_stack && room && i <= recorder->stack.depth; i++)
		room -= !!recorder->stack.frames[i].is_shown;
	return (struct filter_limits){ recorder->filter_depth, room };
}

/// Moves `*state` into the call, and writes its packet unless the call needs no frame.
static enum start record_start(struct recorder *recorder, const struct probe_step *step,
			       enum full_type type, enum opening opening, uint64_t site,
			       struct filter_state *state)
{
	uint64_t *packet = place(recorder);
	if (!packet)
		return START_HIDDEN;
	// Only an interpreter's frame still has its parameters, and so a plan, when it is resumed.
	const struct capture_plan *plan =
		opening != OPEN_RUNNING ? details_next_plan(pointer_to(step->details), NULL) : NULL;
	uint32_t number = plan ? plan->number : 0;
	if (LIKELY(!step->marks && !site && type == FULL_OPEN && opening == OPEN_CALL)) {
		bool is_shown = filter_enter(recorder->filter_depth, state, 0);
		publish(recorder, packet, PACKET_CALL, step->callee,
			capture(recorder, step, number, packet, PACKET_CALL));
		return is_shown;
	}

	struct full_packet *full = (void *)packet;
	struct call_rules rules = step_rules(step);
	struct filter_state outer = *state;
	// Conditions need the arguments before it is known whether the call is shown.
	struct values arguments = { (uint8_t *)packet + packet_values_offset(PACKET_FULL),
				    rules.size
					    ? capture(recorder, step, number, packet, PACKET_FULL)
					    : 0 };
	bool is_shown = filter_enter_fully(limits_of(recorder), state, &rules, opening, arguments,
					   &full->effect);
	// A function that loops would be judged again, by arguments that have changed.
	if (!is_shown && rules.size && opening == OPEN_CALL && !(step->flags & STEP_LOOPS) &&
	    is_same_state(*state, outer))
		return START_NEEDLESS;
	if (is_shown && !rules.size)
		arguments.size = capture(recorder, step, number, packet, PACKET_FULL);
	full->site = site;
	full->has_effect = !filter_is_simple(outer, step->marks);
	full->type = is_shown ? type : FULL_HIDDEN;
	full->how = opening;
	if (type == FULL_INSTANT)
		filter_leave(state, outer);
	full->state = *state;
	publish(recorder, packet, PACKET_FULL, step->callee, is_shown ? arguments.size : 0);
	return is_shown;
}

/// Every target is little-endian.
#define IN_LAST_WORD(field, value)                                                                 \
	((uint64_t)(value) << 8 * (offsetof(struct frame, field) -                                 \
				   offsetof(struct frame, last_word)))

void frame_open(struct recorder *recorder, const struct entry *entry, enum opening opening,
		bool starts_segment)
{
	struct call_stack *stack = &recorder->stack;
	const struct recorder_extras *extras = HOST_OF(recorder)->extras;
	if (UNLIKELY(stack->depth == stack->capacity) && !(extras && extras->grow(recorder))) {
		recorder->gave_up |= !extras;
		return;
	}
	const struct frame *outer = stack_top(stack);
	struct filter_state state = outer->state;
	bool has_site = entry->step->flags & STEP_HAS_SITE &&
			entry->return_kind != RETURN_FOREIGN &&
			!(stack->depth && outer->sp == entry->sp);
	enum start start = record_start(recorder, entry->step, FULL_OPEN, opening,
					has_site ? entry->return_address : 0, &state);
	if (recorder->gave_up || start == START_NEEDLESS)
		return;
	recorder->has_added = true;
	starts_segment |= !stack->depth;
	struct frame *frame = &stack->frames[++stack->depth];
	frame->sp = entry->sp;
	frame->return_address = entry->return_address;
	frame->floor = entry->sp - MIN(entry->sp, STACK_NEAR);
	frame->state = state;
	frame->callee = entry->step->callee;
	frame->segment = starts_segment ? stack->depth : outer->segment;
	frame->last_word =
		step_result_plan(entry->step) | IN_LAST_WORD(return_kind, entry->return_kind) |
		IN_LAST_WORD(is_shown, start) | IN_LAST_WORD(is_marked, !!entry->step->marks);
	// In the first segment, all of the thread's own stack is known to belong together.
	if ((stack->depth == 1 || !starts_segment) &&
	    entry->sp - outer->floor <= outer->sp - outer->floor)
		frame->floor = MIN(frame->floor, outer->floor);
}

/// trace_on and trace_off outlast the call that `state` is from.
static void keep_switch(struct frame *frame, struct filter_state state)
{
	if (UNLIKELY(frame->state.off != state.off)) {
		frame->is_marked |= true;
		frame->state.off = state.off;
	}
}

void frame_close(struct recorder *recorder, enum closing closing,
		 const struct probe_step *at_return)
{
	struct frame *frame = &recorder->stack.frames[recorder->stack.depth--], *outer = frame - 1;
	uint64_t *packet = place(recorder);
	if (!packet)
		return;
	struct filter_state state = frame->state;
	filter_leave(&state, outer->state);
	unsigned kind = frame->is_marked || !frame->is_shown || closing != CLOSE_RETURN
				? PACKET_FULL
				: PACKET_RETURN;
	if (kind == PACKET_FULL) {
		struct full_packet *full = (void *)packet;
		full->state = state;
		full->type = frame->is_shown ? FULL_CLOSE : FULL_HIDDEN;
		full->how = closing;
	}
	publish(recorder, packet, kind, frame->callee % PACKET_ID_LIMIT,
		at_return && frame->is_shown
			? capture(recorder, at_return, frame->result_plan, packet, kind)
			: 0);
	if (recorder->gave_up)
		return;
	keep_switch(outer, state);
	if (HOST_OF(recorder)->settle && !recorder->has_added)
		HOST_OF(recorder)->settle(recorder);
}

NOINLINE void frame_skip(struct recorder *recorder, const struct probe_step *step)
{
	struct frame *top = stack_top(&recorder->stack);
	struct filter_state state = top->state;
	uint64_t *packet = step->flags & STEP_COUNTS ? place(recorder) : NULL;
	if (packet)
		publish(recorder, packet, PACKET_COUNT, step->callee, 0);
	else
		record_start(recorder, step, FULL_INSTANT, OPEN_CALL, 0, &state);
	recorder->has_added = true;
	if (recorder->gave_up)
		return;
	keep_switch(top, state);
}

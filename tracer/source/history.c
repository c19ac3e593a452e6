#include "source/engine.h"

#include "analysis/body.h"
#include "patch/sites.h"
#include "source/call_sites.h"
#include "target/procfs.h"

#include <limits.h>

static void set_state(struct history *history, struct filter_state state)
{
	history->state = state;
	history->state_depth = history->depth;
	history->is_dropping = false;
}

static void set_interest(struct space *space, struct history *history, bool open, bool alert)
{
	space->has_gained_interest |=
		(open && !space->open_histories) || (alert && !space->alert_histories);
	space->open_histories += (size_t)open - history->is_open;
	space->alert_histories += (size_t)alert - history->is_alert;
	history->is_open = open;
	history->is_alert = alert;
}

void history_update_interest(struct space *space, struct history *history)
{
	struct filter_state state = history_state(history);
	set_interest(space, history, filter_is_open(state),
		     filter_is_alert(&space->engine->inventory.filter, state));
}

void history_init(struct space *space, struct history *history)
{
	history->stack = (struct call_stack){ .frames = NEW(struct frame) };
	history->stack.frames->state = filter_start(&space->engine->inventory.filter);
	history->stack.frames->segment = 1;
	history->stack.frames->sp = history->fiber ? UINT64_MAX : 0;
	history->depth = 0;
	set_state(history, history->stack.frames->state);
	history_update_interest(space, history);
}

void history_deinit(struct space *space, struct history *history)
{
	set_interest(space, history, false, false);
	free(TAKE(history->stack.frames));
	VEC_FREE(&history->omitted);
	VEC_FREE(&history->gauged);
}

struct range history_own_stack(const struct space *space, struct history *history)
{
	// They are kept where the recorder's quick path finds them.
	struct frame *root = history->stack.frames;
	if (!root->sp && history->start_sp) {
		struct range stack = maps_range_at(&space->probes.memory, history->start_sp);
		// The first thread's stack grows on demand.
		if (history->is_first_thread && stack.end)
			stack.start =
				MIN(stack.start,
				    stack.end - MIN(stack.end, procfs_stack_limit(history->pid)));
		root->floor = stack.start;
		root->sp = stack.end;
	}
	return (struct range){ root->floor, root->sp };
}

static void set_terms(struct space *space, struct history *history, const struct call_rules *rules,
		      const struct call_effect *effect)
{
	struct call_terms terms = filter_terms(&space->engine->inventory.filter, rules, effect);
	writer_set_terms(history->out, &terms);
}

bool history_enter_event(struct space *space, struct history *history,
			 const struct call_rules *rules, struct values arguments,
			 struct filter_state *state)
{
	struct call_effect effect;
	bool has_terms = !filter_is_simple(*state, rules->marks);
	const struct filter *filter = &space->engine->inventory.filter;
	struct filter_limits limits = {
		filter->depth, filter->max_stack
				       ? filter->max_stack - MIN(history->depth, filter->max_stack)
				       : UINT32_MAX
	};
	bool is_shown = filter_enter_fully(limits, state, rules, OPEN_CALL, arguments, &effect);
	if (is_shown && (has_terms || filter->has_late_conditions))
		set_terms(space, history, rules, &effect);
	return is_shown;
}

static void note_values(struct space *space, const struct history *history,
			const struct function *function, enum value_side side, struct values values)
{
	if (values.size && callees_signature(function))
		pointees_note(&space->pointees, &space->probes, space->engine->writer, history->pid,
			      callees_signature(function), side, values);
}

static void count_call(struct engine *engine, struct function *function)
{
	if (++function->heat.calls != engine->options.call_limit || function->level == LEVEL_OFF)
		return;
	function_wish(&engine->inventory, function, WISH_CALL_LIMIT, LEVEL_OFF);
	VEC_PUSH(&engine->at_call_limit, function);
}

static inline void count_only(struct engine *engine, struct function *function)
{
	if (UNLIKELY(!function->heat.counted++))
		VEC_PUSH(&engine->counted, function);
}

size_t history_take_counts(struct space *space, const uint64_t *words, size_t count)
{
	size_t i = 0;
	for (; i < count; i++) {
		__builtin_prefetch(words + i + 64);
		uint64_t header = __atomic_load_n(words + i, __ATOMIC_RELAXED);
		struct function *function =
			callees_find(&space->engine->callees, packet_id(header));
		if (packet_kind(header) != PACKET_COUNT || !function)
			break;
		count_only(space->engine, function);
	}
	return i;
}

void history_end_counts(struct space *space, struct history *history)
{
	struct engine *engine = space->engine;
	VEC_EACH(slot, &engine->counted) {
		struct heat *heat = &(*slot)->heat;
		callees_mark_partial(&engine->callees, *slot);
		if (history->out && filter_is_open(history_state(history)))
			writer_count(history->out, (*slot)->id, heat->counted);
		heat->calls += heat->counted;
		// For the budget, a count costs a third of an event.
		heat->recent += (heat->counted + 2) / 3;
		engine->packets += (heat->counted + 2) / 3;
		heat->counted = 0;
	}
	engine->counted.count = 0;
}

/// For --summary. A function's frames must make no difference to the filter, and each hit of its
/// entry must be a call. Samples must be able to time it, which rules out what an interpreter runs.
static void count_if_short(struct engine *engine, struct function *function, uint64_t time)
{
	enum { CALLS_PER_LOOK = 512 };
	// Samples may not tell which library call they are in, and few users may take any in the
	// kernel.
	int64_t longest = function->is_import ? 250 : 4000;
	struct heat *heat = &function->heat;
	if (heat->calls % CALLS_PER_LOOK || function->marks || heat->attention ||
	    function->traits & STEP_LOOPS || function->interpreted ||
	    (function->body && function->body->makes_syscalls))
		return;
	uint64_t sum = heat->time + heat->open * time;
	if ((int64_t)(sum - heat->time_at_look) < CALLS_PER_LOOK * longest)
		function_wish(&engine->inventory, function, WISH_SUMMARY, LEVEL_COUNTED);
	heat->time_at_look = sum;
}

/// `full` is NULL for a plain call.
static void open_call(struct space *space, struct history *history, struct function *function,
		      const struct full_packet *full, struct values values)
{
	enum opening opening = full ? full->how : OPEN_CALL;
	bool is_instant = full && full->type == FULL_INSTANT;
	history->depth += !is_instant;
	// The thread may have gone on for a while after the level fell.
	if (UNLIKELY((function->level != LEVEL_RECORDED && opening == OPEN_CALL) ||
		     (history->lacks_interpreted && function->interpreted))) {
		if (!is_instant)
			VEC_PUSH(&history->omitted, history->depth);
		if (function->level == LEVEL_COUNTED)
			count_only(space->engine, function);
		return;
	}
	history_end_counts(space, history);
	if (UNLIKELY(history->awaits_first_call)) {
		struct thread_record record = { history->pid, (int)(history->fiber & INT_MAX), 0,
						"goroutine", true };
		history->out =
			writer_thread_begin(space->engine->writer, &record, history->now.time);
		history->awaits_first_call = false;
	}
	if (!history->out)
		return;
	if (full ? full->has_effect || space->engine->inventory.filter.has_late_conditions
		 : history->state.timing)
		set_terms(space, history, callees_rules(function),
			  full ? &full->effect
			       : &(struct call_effect){ TERMS_NEVER,
							.timing = history->state.timing });
	note_values(space, history, function, VALUES_ARGUMENTS, values);
	if (is_instant) {
		writer_enter_event(history->out, function->id, history->now, &values);
		writer_leave(history->out, CLOSE_RETURN, history->now, NULL);
	} else {
		uint32_t id = full && full->site
				      ? call_sites_id(&space->engine->callees, &space->probes,
						      function, full->site)
				      : function->id;
		writer_enter(history->out, id, opening, history->now, &values);
		function->heat.time -= history->now.time;
		function->heat.open++;
	}
	if (opening != OPEN_CALL)
		return;
	count_call(space->engine, function);
	if (space->engine->options.counts_short_calls && !is_instant)
		count_if_short(space->engine, function, history->now.time);
}

/// Returns whether the trace has a frame to close for that.
static bool take_depth(struct history *history)
{
	bool was_omitted = history->omitted.count && VEC_LAST(&history->omitted) == history->depth;
	history->omitted.count -= was_omitted;
	history->depth--;
	if (was_omitted || !history->out)
		return false;
	history_cut_syscall(history);
	return true;
}

bool history_take(struct space *space, struct history *history, const struct packet *packet)
{
	unsigned kind = packet_kind(packet->header);
	struct function *function =
		callees_find(&space->engine->callees, packet_id(packet->header));
	const struct full_packet *full = kind == PACKET_FULL ? &packet->full : NULL;
	unsigned type = full ? full->type : kind & PACKET_CALL ? FULL_OPEN : FULL_CLOSE;
	if (kind <= PACKET_CALL && !packet_id(packet->header)) {
		history->is_dropping = kind == PACKET_CALL;
		return true;
	}
	if (!function || type > FULL_HIDDEN || (type == FULL_CLOSE && !history->depth) ||
	    (full && full->how > (type == FULL_OPEN ? OPEN_RESUMED : CLOSE_UNFINISHED)))
		return false;
	// Whether they are shown depends on the filter's state before this packet.
	bool is_omitted = history->omitted.count && VEC_LAST(&history->omitted) == history->depth;
	if (full || (kind != PACKET_COUNT && type == FULL_CLOSE && !is_omitted))
		history_end_counts(space, history);
	if (kind == PACKET_COUNT) {
		count_only(space->engine, function);
	} else if (type == FULL_OPEN || type == FULL_INSTANT) {
		open_call(space, history, function, full, packet->values);
	} else if (type == FULL_CLOSE && take_depth(history)) {
		note_values(space, history, function, VALUES_RESULT, packet->values);
		writer_leave(history->out, full ? full->how : CLOSE_RETURN, history->now,
			     &packet->values);
		function->heat.time += history->now.time;
		function->heat.open--;
	}
	if (full)
		set_state(history, full->state);
	return true;
}

size_t history_take_plain(struct space *space, struct history *history, struct packet_batch *batch)
{
	if (!history->out || history->in_syscall || history->state.timing || history->is_dropping ||
	    history->omitted.count)
		return 0;
	size_t words = writer_add_packets(history->out, batch, &history->now, &history->depth);
	for (size_t i = 0; i < batch->valued_count; i++) {
		const struct valued_packet *packet = &batch->valued[i];
		const struct function *function =
			callees_find(&space->engine->callees, packet_id(packet->header));
		if (function)
			note_values(space, history, function,
				    packet->header & PACKET_CALL ? VALUES_ARGUMENTS : VALUES_RESULT,
				    packet->values);
	}
	return words;
}

void history_switch(struct history *history, bool on)
{
	struct frame *top = stack_top(&history->stack);
	top->is_marked |= top->state.off == on;
	top->state.off = history->state.off = !on;
}

static void close_open_calls(struct history *history)
{
	while (history->depth) {
		if (take_depth(history))
			writer_leave(history->out, CLOSE_UNFINISHED, history->now, NULL);
	}
}

void history_omit_open_calls(struct history *history)
{
	uint32_t depth = history->depth;
	close_open_calls(history);
	while (history->depth < depth)
		VEC_PUSH(&history->omitted, ++history->depth);
}

void history_restart(struct history *history)
{
	close_open_calls(history);
	for (const struct frame *frame = history->stack.frames + 1;
	     frame <= stack_top(&history->stack); frame++) {
		history->depth += !!frame->is_shown;
		if (frame->is_shown && history->out)
			writer_enter(history->out, frame->callee, OPEN_RUNNING, history->now, NULL);
	}
	set_state(history, stack_top(&history->stack)->state);
}

void history_cut_syscall(struct history *history)
{
	if (history->in_syscall)
		writer_leave(history->out, CLOSE_UNFINISHED, history->now, NULL);
	history->in_syscall = false;
}

void history_lose_events(struct history *history, uint64_t count)
{
	if (count && history->out)
		writer_lost(history->out, count, history->now);
}

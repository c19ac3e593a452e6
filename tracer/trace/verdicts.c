#include "trace/verdicts.h"

#include "calls/filtering.h"

/// How often the outermost call that is open is judged by its time so far.
#define LOOK_INTERVAL NS_PER_MS

/// For a call that may show as many levels as the filter has let through.
#define ALL_LEVELS UINT32_MAX

/// What has been decided of an entry.
struct ruling {
	uint64_t min_duration; ///< As in struct call_terms.
	uint32_t levels;       ///< The most that it shows, with its own.
	bool is_open;
	bool is_filter, is_dropped, is_hidden;
};

/// In the queue, a ruling follows this if `has_ruling`, and then the values.
struct waiting_event {
	struct trace_event event;
	uint64_t finish_after;
	bool has_ruling;
};

struct open_call {
	uint32_t function;
	// The rest is for a call with open actions.
	struct call_terms terms;
	bool is_open, is_partial;
	uint64_t position, clock;
	uint64_t kept, losses; ///< The counts at its entry.
	size_t arguments_at, arguments_size;
};

struct passed_call {
	uint32_t levels; ///< That are shown below it.
	bool is_dropped, is_shown;
	bool is_inside; ///< It is shown, or a call around it is.
};

void verdicts_deinit(struct verdicts *verdicts)
{
	overflow_deinit(&verdicts->waiting);
	VEC_FREE(&verdicts->open);
	VEC_FREE(&verdicts->passed);
	buffer_deinit(&verdicts->arguments);
	buffer_deinit(&verdicts->values);
}

uint32_t verdicts_innermost(const struct verdicts *verdicts)
{
	return VEC_LAST(&verdicts->open).function;
}

uint64_t verdicts_oldest(const struct verdicts *verdicts)
{
	return verdicts->waiting.start != verdicts->waiting.end ? verdicts->last_time : UINT64_MAX;
}

static void append(struct verdicts *verdicts, const struct trace_event *event, struct values values,
		   const struct call_terms *terms)
{
	struct waiting_event waiting;
	if (verdicts_oldest(verdicts) == UINT64_MAX)
		verdicts->last_time = event->moment.time;
	memset(&waiting, 0, sizeof(waiting));
	waiting.event = *event;
	waiting.event.values_size = (uint32_t)values.size;
	waiting.finish_after = terms ? terms->finish_after : TERMS_NEVER;
	waiting.has_ruling = terms;
	overflow_append(&verdicts->waiting, &waiting, sizeof(waiting));
	if (terms)
		overflow_append(&verdicts->waiting,
				&(struct ruling){ terms->min_duration, ALL_LEVELS,
						  .is_open = terms->open_actions,
						  .is_filter = terms->is_filter },
				sizeof(struct ruling));
	if (values.size)
		overflow_append(&verdicts->waiting, values.bytes, values.size);
}

/// The actions that are certain now. Sets `*open` to those that are still in doubt.
static unsigned judge(const struct verdicts *verdicts, const struct open_call *call,
		      struct call_facts facts, unsigned *open)
{
	unsigned actions = 0;
	if (call->arguments_size)
		facts.arguments = (struct values){ verdicts->arguments.bytes + call->arguments_at,
						   call->arguments_size };
	*open = 0;
	EACH_RULE(rule, call->terms.rules) {
		enum verdict verdict = rule->is_late ? rule_judge(rule, &facts) : VERDICT_NO;
		bool may_finish = facts.has_ended && facts.duration >= rule->time;
		unsigned finish = rule->actions & ACTION_FINISH;
		actions |= verdict == VERDICT_YES ? rule->actions & ~(may_finish ? 0 : finish) : 0;
		*open |= verdict == VERDICT_OPEN ? rule->actions : 0;
		*open |= verdict == VERDICT_YES && !facts.has_ended ? finish : 0;
	}
	*open &= call->terms.open_actions & ~actions;
	return actions & call->terms.open_actions;
}

static struct ruling rule_on(const struct open_call *call, unsigned actions)
{
	const struct call_terms *terms = &call->terms;
	bool finishes = actions & ACTION_FINISH;
	bool has_failed = terms->open_actions & ~actions & ACTION_FILTER;
	return (struct ruling){ finishes ? 0 : terms->min_duration,
				has_failed ? MAX(terms->levels_before, finishes) : ALL_LEVELS,
				.is_filter = terms->is_filter || actions & ACTION_FILTER,
				.is_dropped = actions & ACTION_NOTRACE,
				.is_hidden = terms->is_hidden && !finishes };
}

/// The file has failed. What waits is lost, and the calls that are open go on unseen.
static void lose_all(struct verdicts *verdicts)
{
	struct overflow *waiting = &verdicts->waiting;
	const struct moment moment = verdicts->now;
	const struct trace_event loss = { moment,
					  (waiting->end - waiting->start) /
						  sizeof(struct waiting_event),
					  .kind = EVENT_NOTE, .how = NOTE_LOST };
	overflow_truncate(waiting, waiting->start);
	verdicts->blocked_at = 0;
	append(verdicts, &loss, (struct values){ 0 }, NULL);
	for (size_t i = 0; i < verdicts->passed.count; i++)
		append(verdicts, &(struct trace_event){ moment, .how = CLOSE_UNFINISHED },
		       (struct values){ 0 }, NULL);
	VEC_EACH(call, &verdicts->open) {
		call->is_open = false;
		append(verdicts,
		       &(struct trace_event){ moment, call->function, .kind = EVENT_ENTER,
					      .how = OPEN_RUNNING },
		       (struct values){ 0 }, NULL);
	}
}

static bool decide(struct verdicts *verdicts, struct open_call *call, struct ruling ruling)
{
	call->is_open = false;
	verdicts->blocked_at = 0;
	verdicts->kept += ruling.is_filter;
	return overflow_rewrite(&verdicts->waiting, call->position + sizeof(struct waiting_event),
				&ruling, sizeof(ruling));
}

static void enter(struct verdicts *verdicts, const struct trace_event *event, struct values values,
		  const struct call_terms *terms)
{
	VEC_RESERVE(&verdicts->open, verdicts->open.count + 1);
	struct open_call *call = &verdicts->open.items[verdicts->open.count++];
	call->function = (uint32_t)event->number;
	call->is_open = terms && terms->open_actions;
	call->arguments_at = verdicts->arguments.size;
	verdicts->kept += terms && terms->is_filter;
	if (!call->is_open)
		return;
	call->terms = *terms;
	call->is_partial = event->how != OPEN_CALL;
	call->position = verdicts->waiting.end;
	call->clock = moment_clock(event->moment, verdicts->raw_time);
	call->kept = verdicts->kept;
	call->losses = verdicts->losses;
	// A view may have put the callers after them.
	call->arguments_size = values.size - event->callers * sizeof(uint32_t);
	if (call->arguments_size)
		buffer_append(&verdicts->arguments, values.bytes, call->arguments_size);
}

enum outcome { GOES_ON, HAS_VANISHED, FINISHES, HAS_FAILED };

static enum outcome leave(struct verdicts *verdicts, const struct trace_event *event,
			  struct values values)
{
	struct open_call *call = &VEC_LAST(&verdicts->open);
	if (!call->is_open)
		return GOES_ON;
	bool is_cut = event->how == CLOSE_UNFINISHED || event->how == CLOSE_SUSPENDED;
	const struct call_facts facts = {
		.results = values,
		.duration = moment_clock(event->moment, verdicts->raw_time) - call->clock,
		.has_ended = true,
		.is_longer_still = call->is_partial || is_cut,
	};
	unsigned open, actions = judge(verdicts, call, facts, &open);
	actions &= is_cut ? ~(unsigned)ACTION_FINISH : ~0u;
	struct ruling ruling = rule_on(call, actions);
	// The common case: nothing of it is shown, so it need not be read again.
	if (!(actions & ACTION_FINISH) && verdicts->losses == call->losses &&
	    (ruling.is_dropped || (!ruling.levels && verdicts->kept == call->kept))) {
		overflow_truncate(&verdicts->waiting, call->position);
		verdicts->blocked_at = 0;
		return HAS_VANISHED;
	}
	return !decide(verdicts, call, ruling) ? HAS_FAILED
	       : actions & ACTION_FINISH       ? FINISHES
					       : GOES_ON;
}

/// A call that has lasted long enough need not wait for its end.
static bool look_at_outermost(struct verdicts *verdicts, uint64_t clock)
{
	struct open_call *call = verdicts->open.items, *end = call + verdicts->open.count;
	verdicts->next_look = clock + LOOK_INTERVAL;
	while (call < end && !call->is_open)
		call++;
	if (call == end)
		return true;
	unsigned open,
		actions = judge(verdicts, call,
				(struct call_facts){ .duration = clock - call->clock }, &open);
	return open || decide(verdicts, call, rule_on(call, actions));
}

bool verdicts_feed(struct verdicts *verdicts, const struct trace_event *event, struct values values,
		   const struct call_terms *terms)
{
	enum outcome outcome = GOES_ON;
	verdicts->now = event->moment;
	if (event->kind == EVENT_LEAVE) {
		outcome = leave(verdicts, event, values);
		verdicts->arguments.size =
			verdicts->open.items[--verdicts->open.count].arguments_at;
	} else if (event->kind == EVENT_ENTER) {
		enter(verdicts, event, values, terms);
	}
	verdicts->losses += event_is_loss(event);
	if (outcome != HAS_VANISHED)
		append(verdicts, event, values, terms);
	uint64_t clock = moment_clock(event->moment, verdicts->raw_time);
	if (outcome == HAS_FAILED || !overflow_settle(&verdicts->waiting) ||
	    (clock >= verdicts->next_look && verdicts->open.count &&
	     !look_at_outermost(verdicts, clock)))
		lose_all(verdicts);
	return outcome == FINISHES;
}

/// Applies the filter once more, now that the verdicts are known.
static bool is_shown(struct verdicts *verdicts, const struct trace_event *event,
		     struct ruling ruling)
{
	struct passed_call outer = verdicts->passed.count
					   ? VEC_LAST(&verdicts->passed)
					   : (struct passed_call){ .levels = ALL_LEVELS };
	if (event->kind == EVENT_NOTE)
		return event_is_loss(event) ||
		       (!outer.is_dropped &&
			(event->how == NOTE_SAMPLE ? outer.is_inside : outer.levels));
	if (event->kind == EVENT_LEAVE) {
		verdicts->passed.count--;
		return outer.is_shown;
	}
	struct passed_call call = { ruling.is_filter ? ALL_LEVELS
						     : MIN(outer.levels, ruling.levels),
				    .is_dropped = outer.is_dropped || ruling.is_dropped };
	call.is_shown = call.levels && !call.is_dropped && !ruling.is_hidden;
	call.is_inside = outer.is_inside || call.is_shown;
	call.levels -= call.is_shown;
	VEC_PUSH(&verdicts->passed, call);
	return call.is_shown;
}

/// The first event's bytes, or NULL if the file fails.
static const uint8_t *peek(struct overflow *queue, struct waiting_event *out, size_t *size)
{
	const uint8_t *bytes = overflow_peek(queue, sizeof(*out));
	if (!bytes)
		return NULL;
	memcpy(out, bytes, sizeof(*out));
	*size = sizeof(*out) + (out->has_ruling ? sizeof(struct ruling) : 0) +
		out->event.values_size;
	return overflow_peek(queue, *size);
}

bool verdicts_next(struct verdicts *verdicts, struct judged_event *out)
{
	struct overflow *queue = &verdicts->waiting;
	while (queue->start != queue->end && queue->start != verdicts->blocked_at - 1) {
		struct waiting_event waiting;
		struct ruling ruling = { .levels = ALL_LEVELS };
		size_t size;
		const uint8_t *bytes = peek(queue, &waiting, &size);
		if (!bytes) {
			lose_all(verdicts);
			continue;
		}
		if (waiting.has_ruling)
			memcpy(&ruling, bytes + sizeof(waiting), sizeof(ruling));
		if (ruling.is_open) {
			verdicts->blocked_at = queue->start + 1;
			break;
		}
		size_t values_size = waiting.event.values_size;
		verdicts->values.size = 0;
		if (values_size)
			buffer_append(&verdicts->values, bytes + size - values_size, values_size);
		overflow_drop_first(queue, size);
		verdicts->last_time = waiting.event.moment.time;
		if (!is_shown(verdicts, &waiting.event, ruling))
			continue;
		*out = (struct judged_event){ waiting.event,
					      { verdicts->values.bytes, values_size },
					      { ruling.min_duration,
						.finish_after = waiting.finish_after },
					      waiting.has_ruling };
		return true;
	}
	return false;
}

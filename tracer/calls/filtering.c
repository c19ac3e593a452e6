#include "calls/filtering.h"

static bool is_too_small(const struct call_rules *rules, unsigned sizing)
{
	EACH_RULE(rule, rules) {
		if (rule->actions & ACTION_SMALL && rule->sizing == sizing)
			return true;
	}
	return false;
}

NOINLINE bool filter_enter_fully(struct filter_limits limits, struct filter_state *state,
				 const struct call_rules *rules, enum opening opening,
				 struct values arguments, struct call_effect *effect)
{
	if (state->dropped)
		return false;
	// Of two settings, the one given later holds.
	unsigned marks = rules->marks, actions = marks & MARK_SHOW ? ACTION_FILTER : 0, open = 0;
	uint32_t levels = 0, depth = MIN(limits.depth, limits.room);
	uint8_t timing = state->timing, sizing = state->sizing;
	uint64_t finish_after = TERMS_NEVER;
	struct call_facts facts;
	facts.arguments = arguments;
	facts.duration = 0;
	facts.is_unsure = NULL;
	facts.has_ended = facts.may_be_shorter = false;
	EACH_RULE(rule, rules) {
		enum verdict verdict = rule_judge(rule, &facts);
		open |= verdict == VERDICT_OPEN ? rule->actions : 0;
		if (verdict != VERDICT_YES)
			continue;
		unsigned fresh = rule->actions & ~actions;
		levels = fresh & ACTION_DEPTH ? MIN(rule->depth, limits.room) : levels;
		sizing = fresh & ACTION_SIZE ? rule->sizing : sizing;
		timing = fresh & ACTION_TIME ? rule->timing : timing;
		if ((rule->actions & ACTION_FINISH) && opening == OPEN_CALL)
			finish_after = MIN(finish_after, rule->time);
		actions |= rule->actions;
	}
	if (marks & MARK_DROP || actions & ACTION_NOTRACE)
		return filter_enter(depth, state, MARK_DROP);
	open &= ~(actions & ACTION_FILTER);
	effect->levels_before = actions & ACTION_DEPTH && !state->outside ? levels : state->levels;
	if ((actions | open) & ACTION_FILTER)
		filter_enter(depth, state, MARK_SHOW | MARK_HIDE);
	if (actions & ACTION_DEPTH && !state->outside)
		state->levels = levels;
	state->timing = timing;
	state->sizing = sizing;
	if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
		state->off = !!(actions & ACTION_TRACE_OFF);

	bool is_hidden = marks & MARK_HIDE || actions & ACTION_HIDE ||
			 (actions & ACTION_SMALL && is_too_small(rules, sizing));
	effect->finish_after = finish_after;
	effect->actions = (uint16_t)actions;
	effect->open_actions = (uint16_t)open;
	effect->timing = timing;
	effect->is_forced = !filter_enter(depth, state, is_hidden ? MARK_HIDE : 0);
	return !effect->is_forced || finish_after != TERMS_NEVER || open;
}

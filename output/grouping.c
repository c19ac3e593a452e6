#include "output/grouping.h"

#include "output/call_values.h"
#include "trace/lookup.h"

struct function_key {
	bool is_looked_up, is_found;
	struct found_value value;
};

/// A call that has ended inside another of its function. If that one is of its group, it has the
/// time.
struct inner_call {
	uint32_t group;
	uint64_t clock, total;
};

struct grouper {
	struct summary *summary;
	const struct path *by;
	struct call_values values;
	struct function_key *keys; ///< By function.
	VEC(struct inner_call) inner;
	struct buffer text;
	bool has_found;
};

/// NULL if the function lacks the value.
static const struct found_value *value_of(struct grouper *grouper, uint32_t function)
{
	struct function_key *key = &grouper->keys[function];
	if (!key->is_looked_up) {
		const struct signature *signature =
			call_values_signature(&grouper->values, function);
		key->is_looked_up = true;
		key->is_found = signature && lookup_path(signature, grouper->by, true, &key->value);
		grouper->has_found |= key->is_found;
	}
	return key->is_found ? &key->value : NULL;
}

/// What the call's group is known by, if this end of it tells. Else NULL.
static const char *text_at(struct grouper *grouper, const struct step *step, enum value_side side)
{
	const struct reader *reader = grouper->summary->reader;
	if (grouper->by->root < ROOT_TIME) {
		const struct found_value *value = value_of(grouper, step->frame->function);
		if (!value || value->side != side)
			return NULL;
		// A frame that stands for a count of calls has that in place of values.
		const char *text =
			step->frame->opening == OPEN_SAMPLED
				? NULL
				: call_values_part(&grouper->values, step->frame->function,
						   step->thread->pid,
						   side == VALUES_RESULT ? step->result
									 : step->arguments,
						   value);
		return text ? text : "?";
	}
	if (side == VALUES_RESULT)
		return NULL;
	if (grouper->by->root == ROOT_CALLER)
		return step->depth
			       ? reader->names
					 .items[reader->functions.items[step->frame[-1].function]
							.name]
					 .label
			       : "";
	grouper->text.size = 0;
	buffer_printf(&grouper->text, "%d %s", step->thread->tid, step->thread->name);
	return buffer_text(&grouper->text);
}

static void find_group(struct grouper *grouper, const struct step *step, uint32_t name,
		       enum value_side side)
{
	struct summary *summary = grouper->summary;
	const char *text = text_at(grouper, step, side);
	if (!text)
		return;
	const struct call_group *group = summary_group(summary, name, text);
	step->frame->data = (uint64_t)(group - summary->groups.items) + 1;
}

/// Returns the time that the group has for calls inside this one, and takes note of this one.
static uint64_t take_inner_time(struct grouper *grouper, const struct step *step, uint32_t open)
{
	uint32_t group = (uint32_t)step->frame->data;
	size_t kept = grouper->inner.count;
	uint64_t time = 0;
	while (kept && grouper->inner.items[kept - 1].clock >= step->frame->clock && step->total)
		kept--;
	// What is left of them needs only an entry for each group.
	size_t first = kept;
	for (size_t i = first; i < grouper->inner.count; i++) {
		struct inner_call inner = grouper->inner.items[i];
		size_t same = first;
		while (same < kept && grouper->inner.items[same].group != inner.group)
			same++;
		if (inner.group == group)
			time += inner.total;
		else if (same < kept)
			grouper->inner.items[same].total += inner.total;
		else
			grouper->inner.items[kept++] = inner;
	}
	grouper->inner.count = kept;
	if (open && step->total)
		VEC_PUSH(&grouper->inner,
			 (struct inner_call){ group, step->frame->clock, step->total });
	return time;
}

static void add_step(struct grouper *grouper, const struct step *step)
{
	struct summary *summary = grouper->summary;
	struct walk_frame *frame = step->frame;
	uint32_t name = summary->reader->functions.items[frame->function].name;
	summary->functions[name].open += (step->kind == STEP_ENTER) - (step->kind == STEP_LEAVE);
	if (step->kind != STEP_LEAVE)
		find_group(grouper, step, name, VALUES_ARGUMENTS);
	if (step->kind == STEP_ENTER)
		return;
	find_group(grouper, step, name, VALUES_RESULT);
	if (!frame->data)
		return;
	struct call_group *group = &summary->groups.items[frame->data - 1];
	group->totals.total +=
		step->total - take_inner_time(grouper, step, summary->functions[name].open);
	group->totals.self += step->self;
	group->totals.calls += frame->calls;
	if (summary->spreads && frame->opening == OPEN_CALL)
		function_spread_add(&group->spread, step, summary->detail);
}

bool grouping_collect(struct summary *summary, struct walker *walker, const struct path *by)
{
	SCOPED(heap)
	struct function_key *keys = mem_zeroed(summary->reader->functions.count, sizeof(*keys));
	struct grouper grouper = { summary, by, { .reader = summary->reader }, .keys = keys };
	for (const struct step *step; (step = walker_next(walker));) {
		if (step->kind <= STEP_LEAF)
			add_step(&grouper, step);
		if (step->kind == STEP_THREAD_END)
			grouper.inner.count = 0;
	}
	call_values_deinit(&grouper.values);
	VEC_FREE(&grouper.inner);
	buffer_deinit(&grouper.text);
	return grouper.has_found || by->root >= ROOT_TIME;
}

#include "output/summary.h"

#include "output/function.h"
#include "trace/read/stepper.h"

void summary_init(struct summary *summary, const struct reader *reader, unsigned detail)
{
	*summary = (struct summary){ .reader = reader,
				     .detail = detail,
				     .name_count = reader->names.count };
	summary->functions = mem_zeroed(reader->names.count, sizeof(*summary->functions));
	if (detail & (SUMMARY_SPREAD | SUMMARY_QUANTILES))
		summary->spreads = mem_zeroed(reader->names.count, sizeof(*summary->spreads));
	for (uint32_t name = 0; name < reader->names.count; name++)
		if (function_named(reader, name)->kind)
			VEC_PUSH(&summary->events, name);
}

static void *grow_zeroed(void *items, size_t before, size_t count, size_t size)
{
	uint8_t *bytes = mem_resize(items, count, size);
	memset(bytes + before * size, 0, (count - before) * size);
	return bytes;
}

void summary_follow_names(struct summary *summary)
{
	size_t before = summary->name_count,
	       count = summary->name_count = summary->reader->names.count;
	if (count > before)
		summary->functions =
			grow_zeroed(summary->functions, before, count, sizeof(*summary->functions));
	if (count > before && summary->spreads)
		summary->spreads =
			grow_zeroed(summary->spreads, before, count, sizeof(*summary->spreads));
}

struct call_group *summary_group(struct summary *summary, uint32_t name, const char *text)
{
	static const char rest[] = "(others)";
	uint64_t key = hash_bytes(text, strlen(text)) * 31 + name;
	for (uint64_t place; (place = map_get(&summary->group_places, key)); key++) {
		struct call_group *group = &summary->groups.items[place - 1];
		if (group->name == name && !strcmp(group->text, text))
			return group;
	}
	if (summary->groups.count >= SUMMARY_MOST_GROUPS && text != rest)
		return summary_group(summary, name, rest);
	VEC_PUSH(&summary->groups, (struct call_group){ name, .text = text_copy(text) });
	map_put(&summary->group_places, key, summary->groups.count);
	return &VEC_LAST(&summary->groups);
}

static void function_spread_deinit(struct function_spread *spread)
{
	spread_deinit(&spread->total);
	spread_deinit(&spread->self);
}

void summary_deinit(struct summary *summary)
{
	for (size_t i = 0; summary->spreads && i < summary->name_count; i++)
		function_spread_deinit(&summary->spreads[i]);
	VEC_EACH(group, &summary->groups) {
		free(group->text);
		function_spread_deinit(&group->spread);
	}
	VEC_FREE(&summary->groups);
	map_deinit(&summary->group_places);
	free(summary->functions);
	free(summary->spreads);
	VEC_FREE(&summary->threads);
	VEC_FREE(&summary->edges);
	VEC_FREE(&summary->events);
	map_deinit(&summary->edge_places);
}

static uint32_t name_of(const struct summary *summary, const struct walk_frame *frame)
{
	return summary->reader->functions.items[frame->function].name;
}

static void add_to_edge(struct summary *summary, struct call_edge edge)
{
	uint64_t key = (uint64_t)edge.caller << 32 | (uint64_t)edge.callee << 2 |
		       (uint64_t)edge.caller_recursive << 1 | edge.callee_recursive;
	uint64_t place = map_get(&summary->edge_places, key);
	if (place) {
		summary->edges.items[place - 1].total += edge.total;
		summary->edges.items[place - 1].calls += edge.calls;
	} else {
		VEC_PUSH(&summary->edges, edge);
		map_put(&summary->edge_places, key, summary->edges.count);
	}
}

static void add_edge(struct summary *summary, const struct step *step, uint32_t callee)
{
	struct call_edge edge = { .caller = NO_CALLER,
				  .callee = callee,
				  .callee_recursive = summary->functions[callee].open > 0,
				  .total = step->total,
				  .calls = step->frame->calls };
	if (step->depth) {
		edge.caller = name_of(summary, &step->frame[-1]);
		edge.caller_recursive = summary->functions[edge.caller].open > 1;
	}
	add_to_edge(summary, edge);
}

static void note_extremes(const struct spread *before, uint64_t value, uint64_t time,
			  uint64_t *min_at, uint64_t *max_at)
{
	if (!before->count || value < before->min)
		*min_at = time;
	if (!before->count || value > before->max)
		*max_at = time;
}

void function_spread_add(struct function_spread *spread, const struct step *step, unsigned detail)
{
	note_extremes(&spread->total, step->total, step->frame->time, &spread->total_min_at,
		      &spread->total_max_at);
	note_extremes(&spread->self, step->self, step->frame->time, &spread->self_min_at,
		      &spread->self_max_at);
	spread_add(&spread->total, step->total, detail & SUMMARY_QUANTILES);
	spread_add(&spread->self, step->self, detail & SUMMARY_QUANTILES);
}

static void add_detail(struct summary *summary, const struct step *step, uint32_t name)
{
	if (summary->detail & SUMMARY_EDGES)
		add_edge(summary, step, name);
	if (summary->spreads && step->frame->opening == OPEN_CALL)
		function_spread_add(&summary->spreads[name], step, summary->detail);
}

ALWAYS_INLINE void close_frame(struct summary *summary, const struct step *step)
{
	uint32_t name = name_of(summary, step->frame);
	struct function_totals *function = &summary->functions[name];
	struct thread_summary *thread = &VEC_LAST(&summary->threads);
	uint32_t calls = step->frame->calls;
	function->open -= step->kind == STEP_LEAVE;
	function->seen = true;
	function->self += step->self;
	function->calls += calls;
	function->total += function->open ? 0 : step->total;
	function->recursive_calls += function->open ? calls : 0;
	thread->calls += calls;
	if (!step->depth)
		thread->total += step->total;
}

/// Once for each thread, so that the steps themselves need not be told apart.
static void take_out_events(struct summary *summary, struct thread_summary *thread)
{
	uint64_t waited = 0, count = 0;
	VEC_EACH(name, &summary->events) {
		count += summary->functions[*name].calls;
		if (function_named(summary->reader, *name)->kind == KIND_SCHEDULE)
			waited += summary->functions[*name].self;
	}
	thread->waited = waited - summary->waited;
	thread->calls -= count - summary->event_count;
	summary->waited = waited;
	summary->event_count = count;
}

ALWAYS_INLINE void add_other_step(struct summary *summary, const struct step *step)
{
	if (step->kind == STEP_THREAD_BEGIN) {
		VEC_PUSH(&summary->threads, (struct thread_summary){ .thread = step->thread,
								     .first_time = step->time,
								     .first_clock = step->clock });
	} else if (step->kind == STEP_THREAD_END) {
		struct thread_summary *thread = &VEC_LAST(&summary->threads);
		take_out_events(summary, thread);
		thread->elapsed = step->clock - thread->first_clock;
		thread->last_time = step->time;
	} else if (step->kind == STEP_LOST) {
		summary->lost += step->number;
	}
}

ALWAYS_INLINE void add_step(void *context, const struct step *step)
{
	struct summary *summary = context;
	if (step->kind == STEP_ENTER)
		summary->functions[name_of(summary, step->frame)].open++;
	else if (LIKELY(step->kind <= STEP_LEAF))
		close_frame(summary, step);
	else
		add_other_step(summary, step);
}

void summary_add(struct summary *summary, const struct step *step)
{
	add_step(summary, step);
	if (summary->detail && (step->kind == STEP_LEAVE || step->kind == STEP_LEAF))
		add_detail(summary, step, name_of(summary, step->frame));
}

static void merge_thread(struct summary *summary, const struct thread_summary *part)
{
	if (!summary->threads.count || VEC_LAST(&summary->threads).thread != part->thread) {
		VEC_PUSH(&summary->threads, *part);
		return;
	}
	struct thread_summary *thread = &VEC_LAST(&summary->threads);
	thread->total += part->total;
	thread->waited += part->waited;
	thread->calls += part->calls;
	thread->elapsed =
		MAX(part->first_clock + part->elapsed, thread->first_clock) - thread->first_clock;
	thread->last_time = part->last_time;
}

void summary_merge(struct summary *summary, const struct summary *part)
{
	for (size_t name = 0; name < summary->reader->names.count; name++) {
		struct function_totals *function = &summary->functions[name];
		function->total += part->functions[name].total;
		function->self += part->functions[name].self;
		function->calls += part->functions[name].calls;
		function->recursive_calls += part->functions[name].recursive_calls;
		function->seen |= part->functions[name].seen;
	}
	VEC_EACH(thread, &part->threads)
		merge_thread(summary, thread);
	VEC_EACH(edge, &part->edges)
		add_to_edge(summary, *edge);
	summary->lost += part->lost;
}

static void *make_part(const void *whole)
{
	const struct summary *summary = whole;
	struct summary *part = NEW(struct summary);
	summary_init(part, summary->reader, summary->detail);
	return part;
}

static void collect_part(void *part, struct walker *walker)
{
	if (!((struct summary *)part)->detail) {
		walker_each(walker, add_step, part);
		return;
	}
	for (const struct step *step; (step = walker_next(walker));)
		summary_add(part, step);
}

static void merge_part(void *whole, void *part)
{
	summary_merge(whole, part);
	summary_deinit(part);
	free(part);
}

const struct collector summary_collector = { make_part, collect_part, merge_part };

void summary_collect(struct summary *summary, struct walker *walker)
{
	// The two halves of a call that is cut would pass for two short calls. And a profile shows
	// the time between calls, of which a part knows only its own probes' share.
	if (summary->spreads || (summary->detail & SUMMARY_EDGES && summary->reader->has_costs))
		collect_part(summary, walker);
	else
		parts_collect_all(walker, &summary_collector, summary);
}

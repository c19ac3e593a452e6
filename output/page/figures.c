#include "output/page/figures.h"

#include "output/flame.h"

/// The functions with the most time list this many slow calls, and the others one.
enum { SLOWEST_CALLS = 5, FUNCTIONS_WITH_ALL_SLOWEST = 1000 };

#define CAPTION_LIMIT 400

static bool ends_call(const struct step *step)
{
	return (step->kind == STEP_LEAVE || step->kind == STEP_LEAF) &&
	       step->frame->opening != OPEN_SAMPLED;
}

/// Counts as `slow` does: a call inside another of its function is a part of that one.
static void study_call(struct page_figures *figures, struct reader *reader, const struct step *step)
{
	uint32_t name = reader->functions.items[step->frame->function].name;
	if (figures->summary.functions[name].open)
		return;
	struct slow_study *study = figures->studies.items[name];
	if (UNLIKELY(!study)) {
		study = figures->studies.items[name] = NEW(struct slow_study);
		*study = (struct slow_study){ reader, name, .wanted = SLOWEST_CALLS };
	}
	slow_study_count(study, step);
	if (UNLIKELY(step->total >= study->least)) {
		const struct slow_call call = slow_call_of(step->thread, step);
		slow_study_offer(study, &call);
	}
}

static void choose_slowest(struct page_figures *figures)
{
	for (size_t i = TOP_LEVEL + 1; i < figures->profile.methods.count; i++) {
		struct slow_study *study =
			figures->studies.items[figures->profile.methods.items[i].name];
		if (!study)
			continue;
		study->wanted = i <= FUNCTIONS_WITH_ALL_SLOWEST ? SLOWEST_CALLS : 1;
		slow_study_choose(study);
	}
}

static void caption_if_slowest(struct page_figures *figures, const struct step *step,
			       struct captions *captions)
{
	const struct reader *reader = figures->summary.reader;
	struct slow_study *study =
		figures->studies.items[reader->functions.items[step->frame->function].name];
	if (!study || LIKELY(step->total < study->least))
		return;
	VEC_EACH(call, &study->calls) {
		if (call->start == step->frame->time && call->end == step->end_time &&
		    call->thread == step->thread && call->depth == step->depth && !call->text) {
			call->text = captions_make(captions, step, CAPTION_LIMIT);
			return;
		}
	}
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const struct timeline_row *)a)->thread->id,
		       ((const struct timeline_row *)b)->thread->id);
}

static void plan_timeline(struct timeline *timeline, const struct profile *profile,
			  const struct lengths *survey)
{
	size_t count = MIN(profile->threads.count, TIMELINE_MAX_THREADS);
	uint64_t thread_time = 0;
	for (size_t i = 0; i < count; i++)
		thread_time +=
			profile->threads.items[i].last_time - profile->threads.items[i].first_time;
	timeline_init(timeline, profile->reader, survey, thread_time);
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(&timeline->rows,
			 (struct timeline_row){ .thread = profile->threads.items[i].thread });
	VEC_SORT(&timeline->rows, compare_rows);
}

static void take_totals(struct page_figures *figures, struct reader *reader, struct walker *walker)
{
	summary_init(&figures->summary, reader, PROFILE_DETAIL);
	call_tree_init(&figures->tree);
	figures->tree.max_depth = FLAME_MAX_DEPTH;
	while (figures->studies.count < reader->names.count)
		VEC_PUSH(&figures->studies, NULL);
	struct lengths survey = { 0 };
	for (const struct step *step; (step = walker_next(walker));) {
		summary_add(&figures->summary, step);
		call_tree_add(&figures->tree, reader, step);
		timeline_survey(&survey, step);
		if (ends_call(step))
			study_call(figures, reader, step);
	}
	profile_init(&figures->profile, &figures->summary, true);
	choose_slowest(figures);
	plan_timeline(&figures->timeline, &figures->profile, &survey);
}

struct error *page_figures_collect(struct page_figures *figures, struct reader *reader,
				   struct walker *walker, const struct page_options *options)
{
	take_totals(figures, reader, walker);
	SCOPED(walker) struct walker *second = NULL;
	TRY(walker_new(reader, options->walk, TOTALS_WALK, &second));
	SCOPED(captions)
	struct captions captions = { .values = { .reader = reader, .names = options->arg_names },
				     .no_args = options->no_args };
	for (const struct step *step; (step = walker_next(second));) {
		timeline_add(&figures->timeline, step, &captions);
		if (ends_call(step))
			caption_if_slowest(figures, step, &captions);
		captions_follow(&captions, step);
	}
	return NULL;
}

void page_figures_deinit(struct page_figures *figures)
{
	VEC_EACH(study, &figures->studies) {
		if (*study)
			slow_study_deinit(*study);
		free(*study);
	}
	VEC_FREE(&figures->studies);
	timeline_deinit(&figures->timeline);
	call_tree_deinit(&figures->tree);
	profile_deinit(&figures->profile);
	summary_deinit(&figures->summary);
}

#include "output/slow_survey.h"

#include "trace/read/parts.h"
#include "trace/read/stepper.h"

/// Examples are kept for each quarter of a power of two.
enum { CLASSES = 64 * 4 };

struct examples {
	uint64_t count;
	struct slow_call calls[SLOW_MOST_TYPICAL];
};

/// What a part of the walk has found. A call that crosses from one part to the next is unfinished
/// in the first and running in the second, so such halves are held back until they are joined.
struct survey {
	struct slow_study study; ///< Its `calls` are in no order, and may be too many.
	struct slow_call head, tail;
	struct examples examples[CLASSES];
	uint8_t first_buckets[CLASSES];

	const struct trace_thread *thread;
	uint32_t open;
	bool has_calls;
};

#define DECADE(one) (one), 2 * (one), 5 * (one)
#define THREE_DECADES(one) DECADE(one), DECADE(10 * (one)), DECADE(100 * (one))
#define NINE_DECADES(one)                                                                          \
	THREE_DECADES(one), THREE_DECADES(1000 * (one)), THREE_DECADES(1000000 * (one))

static const uint64_t bucket_starts[SLOW_BUCKETS + 1] = { 0, NINE_DECADES(UINT64_C(1)),
							  NINE_DECADES(NS_PER_S),
							  DECADE(1000000000 * NS_PER_S),
							  UINT64_MAX };

uint64_t slow_bucket_start(size_t bucket)
{
	return bucket_starts[bucket];
}

void slow_study_count(struct slow_study *study, const struct step *end)
{
	uint64_t total = end->total;
	study->resumed += end->frame->opening == OPEN_RESUMED;
	spread_add(&study->spread, total, true);
	study->buckets[COUNT_WHILE(SLOW_BUCKETS - 1, i, bucket_starts[i + 1] <= total)]++;
}

static inline unsigned class_of(uint64_t total)
{
	unsigned power = 63 - (unsigned)__builtin_clzll(total | 4);
	return total < 4 ? (unsigned)total : 4 * power + (total >> (power - 2) & 3);
}

static struct survey *survey_new(const struct slow_study *study)
{
	struct survey *survey = NEW(struct survey);
	survey->study = (struct slow_study){ study->reader, study->name, .wanted = study->wanted };
	memset(survey->first_buckets, 0, sizeof(survey->first_buckets));
	for (size_t i = 0; i < SLOW_BUCKETS; i++) {
		for (unsigned class = class_of(bucket_starts[i]) + 1; class < CLASSES; class ++)
			survey->first_buckets[class] = (uint8_t)i;
	}
	return survey;
}

static int compare_calls(const void *first, const void *second)
{
	const struct slow_call *a = first, *b = second;
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->start, b->start);
}

void slow_study_choose(struct slow_study *study)
{
	VEC_SORT(&study->calls, compare_calls);
	if (study->calls.count <= study->wanted)
		return;
	study->calls.count = study->wanted;
	study->least = study->wanted ? VEC_LAST(&study->calls).total : UINT64_MAX;
}

void slow_study_offer(struct slow_study *study, const struct slow_call *call)
{
	VEC_PUSH(&study->calls, *call);
	if (study->calls.count > 2 * study->wanted + 16)
		slow_study_choose(study);
}

/// Early calls are often not typical, so later ones take their places now and then.
static inline void add_example(struct examples *examples, const struct slow_call *call)
{
	uint64_t count = examples->count++;
	if (UNLIKELY(count < SLOW_MOST_TYPICAL))
		examples->calls[count] = *call;
	else if (UNLIKELY(!(count & (count - 1))))
		examples->calls[__builtin_ctzll(count) % SLOW_MOST_TYPICAL] = *call;
}

static inline void add_call(struct survey *survey, const struct slow_call *call)
{
	unsigned class = class_of(call->total), bucket = survey->first_buckets[class];
	while (call->total > bucket_starts[bucket + 1] - 1)
		bucket++;
	survey->study.buckets[MIN(bucket, SLOW_BUCKETS - 1)]++;
	spread_add(&survey->study.spread, call->total, true);
	add_example(&survey->examples[class], call);
	if (UNLIKELY(call->total >= survey->study.least))
		slow_study_offer(&survey->study, call);
}

static void add_half(struct survey *survey, struct slow_call *half)
{
	if (half->thread) {
		add_call(survey, half);
		survey->study.resumed += half->opening == OPEN_RESUMED;
	}
	half->thread = NULL;
}

static NOINLINE void add_unusual(struct survey *survey, struct slow_call call)
{
	add_half(survey, &survey->tail);
	if (call.opening == OPEN_RUNNING && !survey->has_calls)
		survey->head = call;
	else if (call.closing == CLOSE_UNFINISHED)
		survey->tail = call;
	else
		add_half(survey, &call);
}

ALWAYS_INLINE void visit(void *context, const struct step *step)
{
	struct survey *survey = context;
	if (UNLIKELY(step->kind > STEP_LEAF)) {
		survey->thread = step->kind == STEP_THREAD_BEGIN ? step->thread : survey->thread;
		return;
	}
	const struct walk_frame *frame = step->frame;
	if (survey->study.reader->functions.items[frame->function].name != survey->study.name ||
	    frame->opening == OPEN_SAMPLED)
		return;
	survey->open += (step->kind == STEP_ENTER) - (step->kind == STEP_LEAVE);
	if (step->kind == STEP_ENTER)
		return;
	if (survey->open) {
		survey->study.nested += frame->calls;
		return;
	}
	const struct slow_call call = slow_call_of(survey->thread, step);
	if (LIKELY(!call.opening && call.closing != CLOSE_UNFINISHED))
		add_call(survey, &call);
	else
		add_unusual(survey, call);
	survey->has_calls = true;
}

static void *make_part(const void *whole)
{
	return survey_new(&((const struct survey *)whole)->study);
}

static void collect_part(void *part, struct walker *walker)
{
	walker_each(walker, visit, part);
}

static void join_halves(struct survey *survey, struct survey *part)
{
	struct slow_call *tail = &survey->tail, *head = &part->head;
	if (tail->thread && tail->thread == head->thread && tail->end == head->start) {
		tail->end = head->end;
		tail->total += head->total;
		tail->closing = head->closing;
	} else if (head->thread) {
		add_half(survey, tail);
		*tail = *head;
	}
	if (tail->closing != CLOSE_UNFINISHED || part->tail.thread)
		add_half(survey, tail);
	if (part->tail.thread)
		*tail = part->tail;
}

static void merge_part(void *whole, void *figures)
{
	struct survey *survey = whole, *part = figures;
	join_halves(survey, part);
	spread_merge(&survey->study.spread, &part->study.spread);
	survey->study.nested += part->study.nested;
	survey->study.resumed += part->study.resumed;
	for (size_t i = 0; i < SLOW_BUCKETS; i++)
		survey->study.buckets[i] += part->study.buckets[i];
	VEC_EACH(call, &part->study.calls)
		slow_study_offer(&survey->study, call);
	for (size_t class = 0; class < CLASSES; class ++) {
		for (size_t i = 0; i < MIN(part->examples[class].count, SLOW_MOST_TYPICAL); i++)
			add_example(&survey->examples[class], &part->examples[class].calls[i]);
	}
	slow_study_deinit(&part->study);
	free(part);
}

size_t slow_survey(struct slow_study *study, struct walker *walker,
		   struct slow_call typical[SLOW_MOST_TYPICAL])
{
	SCOPED(heap) struct survey *survey = survey_new(study);
	parts_collect_all(walker, &(struct collector){ make_part, collect_part, merge_part },
			  survey);
	add_half(survey, &survey->head);
	add_half(survey, &survey->tail);
	slow_study_choose(&survey->study);
	*study = survey->study;
	// The median of many calls is not exact, and may lie just beside its class.
	unsigned class = class_of(spread_quantile(&study->spread, 50));
	while (class && !survey->examples[class].count)
		class --;
	size_t count = (size_t)MIN(survey->examples[class].count, SLOW_MOST_TYPICAL);
	memcpy(typical, survey->examples[class].calls, count * sizeof(*typical));
	return count;
}

void slow_study_deinit(struct slow_study *study)
{
	VEC_EACH(call, &study->calls) {
		free(call->text);
		free(call->cause);
	}
	VEC_FREE(&study->calls);
	spread_deinit(&study->spread);
}

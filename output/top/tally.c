#include "output/top/tally.h"

#include "base/escape.h"

enum { PERIODS_PER_GENERATION = 5 };

/// A thread, as far as it has been walked.
struct tallied_thread {
	uint64_t clock, lost; ///< The latter is how far that is behind the wall clock.
	uint32_t depth;	      ///< 1 + that of the outermost call of the opened function, or 0.
	uint64_t since;	      ///< When that function was opened.
	struct buffer arguments;
};

void tally_init(struct tally *tally, struct reader *reader)
{
	*tally = (struct tally){ reader, .period_start = reader->start_time,
				 .values.reader = reader };
	tally_open(tally, NOTHING_OPEN);
}

void tally_open(struct tally *tally, uint32_t name)
{
	struct opened_function *opened = &tally->opened;
	slow_study_deinit(&opened->study);
	VEC_FREE(&opened->callers);
	VEC_FREE(&opened->callees);
	for (size_t i = 0; i < COUNT(opened->slowest); i++)
		free(opened->slowest[i].text);
	*opened = (struct opened_function){ { tally->reader, .name = name }, .since = now_ns() };
}

void tally_deinit(struct tally *tally)
{
	tally_open(tally, NOTHING_OPEN);
	VEC_EACH(function, &tally->functions) {
		spread_deinit(&function->durations[0]);
		spread_deinit(&function->durations[1]);
	}
	VEC_FREE(&tally->functions);
	call_values_deinit(&tally->values);
}

static uint32_t name_of(const struct tally *tally, const struct walk_frame *frame)
{
	return tally->reader->functions.items[frame->function].name;
}

static bool is_wait(const struct tally *tally, const struct walk_frame *frame)
{
	return tally->reader->functions.items[frame->function].kind == KIND_SCHEDULE;
}

/// Gives the time since the thread's last step to the frame that it was in, or a wait's to its
/// caller. A wait is known only once it is over, so it may have begun periods ago.
static void pass_time(struct tally *tally, struct tallied_thread *thread, const struct step *step)
{
	uint64_t time = step->clock - MIN(step->clock, thread->clock);
	uint64_t now = step->kind == STEP_LEAVE ? step->end_time : step->time,
		 lost = now - MIN(now, step->clock);
	tally->tracer.now.running += thread->clock ? lost - MIN(lost, thread->lost) : 0;
	thread->clock = step->clock;
	thread->lost = lost;
	const struct walk_frame *frame = step->kind != STEP_ENTER ? step->frame
					 : step->depth		  ? step->frame - 1
								  : NULL;
	if (frame && !is_wait(tally, frame))
		tally->functions.items[name_of(tally, frame)].now.running += time;
	else if (frame && step->depth)
		tally->functions.items[name_of(tally, frame - 1)].now.waiting +=
			MIN(time, SHOWN_PERIODS * NS_PER_S);
}

static void add_relative(void *relatives, uint32_t name, const struct step *step)
{
	__typeof__(((struct opened_function *)0)->callers) *list = relatives;
	size_t at = 0;
	while (at < list->count && list->items[at].name != name)
		at++;
	if (at == list->count)
		VEC_PUSH(list, (struct relative){ .name = name });
	list->items[at].calls += step->frame->calls;
	list->items[at].total += step->total;
}

static void note_slowest(struct tally *tally, const struct tallied_thread *thread,
			 const struct step *step)
{
	struct slow_sighting *slowest = tally->opened.slowest;
	if (slowest->text && step->total <= slowest->total)
		return;
	uint32_t function = step->frame->function;
	struct buffer text = { 0 };
	escape_append(&text, reader_function_name(tally->reader, function));
	const char *values = call_values_arguments(
		&tally->values, function, step->thread->pid,
		(struct values){ thread->arguments.bytes, thread->arguments.size });
	buffer_printf(&text, "(%s)", values ? values : "");
	if ((values =
		     call_values_result(&tally->values, function, step->thread->pid, step->result)))
		buffer_printf(&text, " = %s", values);
	free(slowest->text);
	*slowest = (struct slow_sighting){ step->end_time, step->total, step->thread->tid,
					   buffer_take_text(&text) };
}

static void follow_opened(struct tally *tally, struct tallied_thread *thread,
			  const struct step *step, bool is_whole)
{
	struct opened_function *opened = &tally->opened;
	bool is_it = name_of(tally, step->frame) == opened->study.name;
	thread->depth = thread->since == opened->since ? thread->depth : 0;
	if (step->kind == STEP_ENTER) {
		if (!is_it || thread->depth)
			return;
		thread->depth = step->depth + 1;
		thread->since = opened->since;
		thread->arguments.size = 0;
		if (step->arguments.size)
			buffer_append(&thread->arguments, step->arguments.bytes,
				      step->arguments.size);
		return;
	}
	if (step->depth && name_of(tally, step->frame - 1) == opened->study.name)
		add_relative(&opened->callees, name_of(tally, step->frame), step);
	if (!is_it || thread->depth != step->depth + 1)
		return;
	thread->depth = 0;
	// With no frames of its own, its callers have none either, or they are far out.
	if (!is_whole)
		return;
	if (step->depth)
		add_relative(&opened->callers, name_of(tally, step->frame - 1), step);
	slow_study_count(&opened->study, step);
	note_slowest(tally, thread, step);
}

static void take_step(struct tally *tally, const struct step *step)
{
	struct tallied_thread *thread = *step->thread_data;
	pass_time(tally, thread, step);
	if (step->kind > STEP_LEAVE)
		return;
	struct tallied_function *function = &tally->functions.items[name_of(tally, step->frame)];
	bool is_whole =
		step->kind == STEP_LEAVE &&
		(step->frame->opening == OPEN_CALL || step->frame->opening == OPEN_RESUMED) &&
		step->closing != CLOSE_UNFINISHED;
	if (!is_wait(tally, step->frame)) {
		function->now.calls += step->kind == STEP_ENTER ? step->frame->calls : 0;
		if (is_whole)
			spread_add(&function->durations[0], step->total, true);
	}
	if (tally->opened.study.name != NOTHING_OPEN)
		follow_opened(tally, thread, step, is_whole);
}

void tally_add(struct tally *tally, struct walker *walker)
{
	while (tally->functions.count < tally->reader->names.count)
		VEC_PUSH(&tally->functions, (struct tallied_function){ .now.calls = 0 });
	for (const struct step *step; (step = walker_next(walker));) {
		struct tallied_thread *thread = *step->thread_data;
		if (step->kind == STEP_THREAD_BEGIN) {
			*step->thread_data = NEW(struct tallied_thread);
		} else if (step->kind == STEP_THREAD_END) {
			buffer_deinit(&thread->arguments);
			free(TAKE(*step->thread_data));
		} else {
			take_step(tally, step);
		}
	}
}

static void shift(struct tallied_function *function, size_t slot)
{
	function->last.calls += function->now.calls - function->earlier[slot].calls;
	function->last.running += function->now.running - function->earlier[slot].running;
	function->last.waiting += function->now.waiting - function->earlier[slot].waiting;
	function->earlier[slot] = function->now;
	function->now = (struct activity){ 0 };
}

void tally_end_period(struct tally *tally, uint64_t time)
{
	size_t slot = tally->periods % SHOWN_PERIODS;
	uint64_t length = MAX(time - MIN(time, tally->period_start), 1);
	tally->last_length += length - tally->lengths[slot];
	tally->lengths[slot] = length;
	tally->period_start = time;
	shift(&tally->tracer, slot);
	bool is_due = ++tally->periods % PERIODS_PER_GENERATION == 0;
	VEC_EACH(function, &tally->functions) {
		shift(function, slot);
		if (!is_due)
			continue;
		spread_deinit(&function->durations[1]);
		function->durations[1] = function->durations[0];
		function->durations[0] = (struct spread){ 0 };
	}
	struct slow_sighting *slowest = tally->opened.slowest;
	if (!slowest->text)
		return;
	free(slowest[LATEST_SLOW_CALLS].text);
	memmove(slowest + 1, slowest, LATEST_SLOW_CALLS * sizeof(*slowest));
	*slowest = (struct slow_sighting){ 0 };
}

struct spread tally_durations(const struct tally *tally, uint32_t name)
{
	struct spread all = { 0 };
	spread_merge(&all, &tally->functions.items[name].durations[0]);
	spread_merge(&all, &tally->functions.items[name].durations[1]);
	return all;
}

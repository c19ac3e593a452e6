#include "trace/read/walker.h"

#include "trace/read/stepper.h"
#include "trace/read/walker_private.h"

#include <string.h>

#define READS_PER_PROGRESS_REPORT 1024

/// A thread that is being walked.
struct track {
	uint64_t key; ///< None of its steps is older. Exact when it has an event ready.
	struct trace_thread *thread;
	bool begun; ///< The view has had its STEP_THREAD_BEGIN.
	bool ignored;
	void *data;
	uint64_t time, clock; ///< Of its last step.
	VEC(struct walk_frame) frames;
	struct thread_cursor *thread_cursor;
};

typedef VEC(struct track *) track_list;

struct walker {
	struct track *current; ///< Not in the heap.
	uint64_t limit;	       ///< `current` may go on while its events are older than this.
	struct step step;
	unsigned mode;
	bool raw_time;

	struct reader *reader;
	struct walk_options options;
	struct cursor_rules rules;
	track_list heap;     ///< The oldest key first.
	track_list starved;  ///< Waiting for a followed file to grow.
	struct track *ended; ///< Freed once the view has seen its last step.
	size_t threads_seen;
	struct walk_part part; ///< Zeroed unless `is_restarted`.
	bool is_restarted;
	uint32_t callers[MOST_CALLERS];

	bool (*report)(void *context, double share);
	void *report_context;
	uint64_t reads, bytes_read, lost;
	bool abandoned;
};

static bool comes_first(const struct track *a, const struct track *b)
{
	return a->key != b->key ? a->key < b->key : a->thread->id < b->thread->id;
}

static void heap_push(track_list *heap, struct track *track)
{
	size_t at = heap->count;
	VEC_PUSH(heap, track);
	for (; at && comes_first(track, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = track;
}

static struct track *heap_pop(track_list *heap)
{
	struct track *first = heap->items[0], *moved = heap->items[--heap->count];
	size_t at = 0;
	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		if (child + 1 < heap->count &&
		    comes_first(heap->items[child + 1], heap->items[child]))
			child++;
		if (!comes_first(heap->items[child], moved))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = moved;
	return first;
}

static void track_free(struct track *track)
{
	if (!track)
		return;
	if (track->thread_cursor)
		thread_cursor_deinit(track->thread_cursor);
	free(track->thread_cursor);
	VEC_FREE(&track->frames);
	free(track);
}

static bool is_chosen(const struct walker *walker, const struct trace_thread *thread)
{
	if (thread->start_time > walker->rules.to ||
	    (thread->ended && thread->end_time < walker->rules.from))
		return false;
	const int *tid = walker->options.tids;
	if (!tid || !*tid)
		return true;
	while (*tid && *tid != thread->tid)
		tid++;
	return *tid;
}

static void add_track(struct walker *walker, struct trace_thread *thread)
{
	struct track *track = NEW(struct track);
	track->thread = thread;
	track->ignored = !is_chosen(walker, thread);
	track->key = walker->mode & WALK_BY_TIME ? thread->start_time : thread->index;
	heap_push(&walker->heap, track);
}

void walker_refresh(struct walker *walker)
{
	struct reader *reader = walker->reader;
	cursor_rules_refresh(&walker->rules, reader);
	walker->step.styles = walker->rules.styles.items;
	if (walker->current)
		heap_push(&walker->heap, TAKE(walker->current));
	VEC_EACH(track, &walker->starved)
		heap_push(&walker->heap, *track);
	walker->starved.count = 0;
	for (; walker->threads_seen < reader->threads.count; walker->threads_seen++)
		add_track(walker, reader->threads.items[walker->threads_seen]);
}

/// A finish trigger in one thread ends the others too, so its time must be known beforehand.
static void find_finish(struct walker *walker)
{
	VEC_EACH(thread, &walker->reader->threads) {
		struct thread_cursor thread_cursor;
		thread_cursor_init(&thread_cursor, &walker->rules, walker->reader, *thread,
				   (struct cut){ 0 }, (struct cut){ 0 });
		while (thread_cursor_advance(&thread_cursor))
			thread_cursor.next = thread_cursor.ready.events.count;
		thread_cursor_deinit(&thread_cursor);
	}
}

struct error *walker_new(struct reader *reader, const struct walk_options *options, unsigned mode,
			 struct walker **out)
{
	SCOPED(walker) struct walker *walker = NEW(struct walker);
	struct cursor_rules *rules = &walker->rules;
	walker->reader = reader;
	walker->options = *options;
	walker->mode = mode;
	walker->raw_time = options->raw_time;
	rules->shows_sampled = mode & WALK_SAMPLED;
	rules->shows_places = mode & WALK_PLACES;
	TRY(cursor_rules_init(rules, reader, &walker->options));
	walker_refresh(walker);
	if (rules->filter.actions & ACTION_FINISH && reader->threads.count > 1)
		find_finish(walker);
	*out = TAKE(walker);
	return NULL;
}

static void drop_tracks(struct walker *walker)
{
	VEC_EACH(track, &walker->heap)
		track_free(*track);
	VEC_EACH(track, &walker->starved)
		track_free(*track);
	track_free(TAKE(walker->current));
	track_free(TAKE(walker->ended));
	walker->heap.count = walker->starved.count = 0;
}

void walker_free(struct walker *walker)
{
	if (!walker)
		return;
	drop_tracks(walker);
	VEC_FREE(&walker->heap);
	VEC_FREE(&walker->starved);
	cursor_rules_deinit(&walker->rules);
	free(walker);
}

void walker_on_progress(struct walker *walker, bool (*report)(void *context, double share),
			void *context)
{
	walker->report = report;
	walker->report_context = context;
}

bool walker_report(struct walker *walker, double share)
{
	return !walker->report || walker->report(walker->report_context, share);
}

void walker_choose_thread(struct walker *walker, size_t index)
{
	walker_restart(walker, &(struct walk_part){ index, .last_thread = index });
}

bool walker_can_seek(const struct walker *walker)
{
	return thread_cursor_can_seek(&walker->rules);
}

struct reader *walker_reader(const struct walker *walker)
{
	return walker->reader;
}

bool walker_can_be_cut(const struct walker *walker)
{
	const struct cursor_rules *rules = &walker->rules;
	return thread_cursor_can_seek(rules) && !rules->filter.rules.count && !rules->from &&
	       rules->to == UINT64_MAX;
}

struct walker *walker_clone(const struct walker *walker)
{
	struct walker *clone = NULL;
	error_free(walker_new(walker->reader, &walker->options, walker->mode, &clone));
	return clone;
}

void walker_absorb(struct walker *walker, struct walker *clone)
{
	walker->lost += clone ? clone->lost : 0;
	walker_free(clone);
}

bool walker_has_met_cut_text(const struct walker *walker)
{
	return walker->rules.has_met_cut_text;
}

uint64_t walker_lost(const struct walker *walker)
{
	return walker->lost;
}

void walker_restart(struct walker *walker, const struct walk_part *part)
{
	drop_tracks(walker);
	walker->part = *part;
	walker->is_restarted = true;
	for (size_t i = part->first_thread; i <= part->last_thread; i++)
		add_track(walker, walker->reader->threads.items[i]);
}

static void forget_read_chunks(struct track *track)
{
	struct trace_thread *thread = track->thread;
	size_t *read = &track->thread_cursor->decoder.next_chunk;
	if (!*read || *read < thread->chunks.count / 2)
		return;
	thread->chunks.count -= *read;
	memmove(thread->chunks.items, thread->chunks.items + *read,
		thread->chunks.count * sizeof(struct chunk));
	*read = 0;
}

/// Gets two events ready, if the thread has that many: a leaf is known by the one after it.
static void fill(struct walker *walker, struct track *track)
{
	if (!track->thread_cursor) {
		track->thread_cursor = NEW(struct thread_cursor);
		const struct walk_part *part = &walker->part;
		size_t index = track->thread->index;
		thread_cursor_init(track->thread_cursor, &walker->rules, walker->reader,
				   track->thread,
				   index == part->first_thread ? part->start : (struct cut){ 0 },
				   index == part->last_thread ? part->end : (struct cut){ 0 });
		track->thread_cursor->finished = track->ignored || walker->abandoned;
	}
	struct thread_cursor *thread_cursor = track->thread_cursor;
	size_t chunk = thread_cursor->decoder.next_chunk;
	while (thread_cursor_ready_count(thread_cursor) < 2) {
		if (walker->abandoned)
			thread_cursor_abandon(thread_cursor);
		if (!thread_cursor_advance(thread_cursor))
			break;
		for (; chunk < thread_cursor->decoder.next_chunk; chunk++)
			walker->bytes_read += track->thread->chunks.items[chunk].size;
		if (!walker->is_restarted && !(++walker->reads % READS_PER_PROGRESS_REPORT))
			walker->abandoned |= !walker_report(
				walker, (double)walker->bytes_read / (double)walker->reader->size);
	}
	if (walker->mode & WALK_FORGET) {
		if (thread_cursor->finished)
			thread_cursor->decoder.next_chunk = track->thread->chunks.count;
		forget_read_chunks(track);
	}
}

ALWAYS_INLINE struct stepper lend(const struct walker *walker, const struct track *track)
{
	const struct event_queue *ready = &track->thread_cursor->ready;
	return (struct stepper){ .event = &ready->events.items[track->thread_cursor->next],
				 .last = &VEC_LAST(&ready->events),
				 .values = ready->values.bytes,
				 .top = &track->frames.items[track->frames.count],
				 .depth = (uint32_t)track->frames.count,
				 .stop_mask = walker->raw_time ? 0 : UINT64_MAX,
				 .joins_leaves = walker->mode & WALK_JOIN_LEAVES };
}

/// At least one event must have been taken since the last were read.
ALWAYS_INLINE void take_back(struct track *track, const struct stepper *stepper)
{
	track->thread_cursor->next =
		(size_t)(stepper->event - track->thread_cursor->ready.events.items);
	track->frames.count = stepper->depth;
	track->time = stepper->event[-1].moment.time;
	track->clock = stepper_clock(stepper, &stepper->event[-1]);
}

struct stepper walker_lend(struct walker *walker)
{
	struct track *track = walker->current;
	VEC_RESERVE(&track->frames,
		    track->frames.count + thread_cursor_ready_count(track->thread_cursor));
	return lend(walker, track);
}

void walker_take_back(struct walker *walker, struct stepper stepper)
{
	take_back(walker->current, &stepper);
}

static void take_callers(struct walker *walker)
{
	struct step *step = &walker->step;
	size_t size = step->caller_count * sizeof(uint32_t);
	step->arguments.size -= size;
	// NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): callers come with bytes.
	step->callers = memcpy(walker->callers, step->arguments.bytes + step->arguments.size, size);
}

ALWAYS_INLINE const struct step *take_call(struct walker *walker, struct track *track)
{
	VEC_RESERVE(&track->frames, track->frames.count + 1);
	struct stepper stepper = lend(walker, track);
	walker->step.caller_count = stepper.event->callers;
	stepper_take(&stepper, &walker->step);
	take_back(track, &stepper);
	if (UNLIKELY(walker->step.caller_count))
		take_callers(walker);
	return &walker->step;
}

/// NULL for an event that only a later version knows.
static const struct step *take_step(struct walker *walker, struct track *track)
{
	const struct trace_event *event =
		&track->thread_cursor->ready.events.items[track->thread_cursor->next];
	if (event->kind != EVENT_NOTE)
		return take_call(walker, track);
	struct step *step = &walker->step;
	track->thread_cursor->next++;
	step->kind = event_is_loss(event)	 ? STEP_LOST
		     : event->how == NOTE_SAMPLE ? STEP_SAMPLE
						 : STEP_SIGNAL;
	step->frame = track->frames.count ? &VEC_LAST(&track->frames) : NULL;
	step->time = track->time = event->moment.time;
	step->clock = track->clock = moment_clock(event->moment, walker->raw_time);
	step->depth = (uint32_t)track->frames.count;
	step->number = event->number;
	walker->lost += step->kind == STEP_LOST ? step->number : 0;
	return event->how <= NOTE_SAMPLE ? step : NULL;
}

static const struct step *thread_step(struct walker *walker, struct track *track,
				      enum step_kind kind)
{
	walker->step = (struct step){ .kind = kind,
				      .thread = track->thread,
				      .thread_data = &track->data,
				      .styles = walker->rules.styles.items,
				      .time = track->time,
				      .clock = track->clock };
	return &walker->step;
}

static void release_ended_track(struct walker *walker)
{
	struct track *track = TAKE(walker->ended);
	if (track && walker->mode & WALK_FORGET) {
		if (!track->thread->ended && walker->reader->horizon != UINT64_MAX) {
			// Its chunks keep coming, and must keep being forgotten.
			track->begun = false;
			VEC_PUSH(&walker->starved, track);
			return;
		}
		reader_forget_thread(walker->reader, track->thread);
		walker->threads_seen--;
	}
	track_free(track);
}

/// Whether a followed file may yet bring an older event, or the return that makes this a leaf.
static bool must_wait(const struct walker *walker, const struct thread_cursor *thread_cursor)
{
	const struct trace_event *event = &thread_cursor->ready.events.items[thread_cursor->next];
	uint64_t horizon = walker->reader->horizon;
	if (horizon == UINT64_MAX)
		return false;
	return event->moment.time > horizon ||
	       (walker->mode & WALK_JOIN_LEAVES && event->kind == EVENT_ENTER &&
		event->how == OPEN_CALL && thread_cursor_ready_count(thread_cursor) == 1 &&
		horizon - event->moment.time < TRACE_PATIENCE);
}

/// Puts `track` back if another thread's step comes before its own.
static bool yield_to_older(struct walker *walker, struct track *track)
{
	walker->limit = UINT64_MAX;
	if (!(walker->mode & WALK_BY_TIME))
		return false;
	track->key =
		track->thread_cursor->ready.events.items[track->thread_cursor->next].moment.time;
	walker->limit = walker->reader->horizon;
	if (!walker->heap.count)
		return false;
	walker->limit = MIN(walker->limit, walker->heap.items[0]->key);
	if (comes_first(track, walker->heap.items[0]))
		return false;
	heap_push(&walker->heap, TAKE(walker->current));
	return true;
}

static NOINLINE const struct step *next_slowly(struct walker *walker)
{
	for (;;) {
		release_ended_track(walker);
		if (!walker->current && !walker->heap.count)
			return NULL;
		if (!walker->current)
			walker->current = heap_pop(&walker->heap);
		struct track *track = walker->current;
		fill(walker, track);
		struct thread_cursor *thread_cursor = track->thread_cursor;
		if (!thread_cursor_ready_count(thread_cursor)) {
			walker->current = NULL;
			if (!thread_cursor->finished) {
				VEC_PUSH(&walker->starved, track);
				continue;
			}
			walker->ended = track;
			if (track->begun)
				return thread_step(walker, track, STEP_THREAD_END);
			continue;
		}
		if (yield_to_older(walker, track))
			continue;
		if (must_wait(walker, thread_cursor)) {
			walker->limit = 0;
			return NULL;
		}
		if (!track->begun) {
			struct moment first =
				thread_cursor->ready.events.items[thread_cursor->next].moment;
			track->begun = true;
			track->time = first.time;
			track->clock = moment_clock(first, walker->raw_time);
			return thread_step(walker, track, STEP_THREAD_BEGIN);
		}
		walker->step.thread = track->thread;
		walker->step.thread_data = &track->data;
		const struct step *step = take_step(walker, track);
		if (step)
			return step;
	}
}

const struct step *walker_next(struct walker *walker)
{
	struct track *track = walker->current;
	if (LIKELY(track)) {
		const struct thread_cursor *thread_cursor = track->thread_cursor;
		const struct trace_event *event =
			&thread_cursor->ready.events.items[thread_cursor->next];
		if (LIKELY(thread_cursor_ready_count(thread_cursor) >= 2 &&
			   event->moment.time < walker->limit && event->kind != EVENT_NOTE))
			return take_call(walker, track);
	}
	return next_slowly(walker);
}

static uint64_t oldest_offset_of(const struct track *track)
{
	size_t next = track->thread_cursor ? track->thread_cursor->decoder.next_chunk : 0;
	return next < track->thread->chunks.count ? track->thread->chunks.items[next].offset
						  : UINT64_MAX;
}

uint64_t walker_oldest_offset(const struct walker *walker)
{
	uint64_t oldest = walker->reader->scanned;
	if (walker->current)
		oldest = MIN(oldest, oldest_offset_of(walker->current));
	VEC_EACH(track, &walker->heap)
		oldest = MIN(oldest, oldest_offset_of(*track));
	VEC_EACH(track, &walker->starved)
		oldest = MIN(oldest, oldest_offset_of(*track));
	return oldest;
}

void walker_warn(const struct walker *walker, const struct warner *warner)
{
	cursor_rules_warn(&walker->rules, warner);
	for (const int *tid = walker->options.tids; tid && *tid; tid++) {
		bool found = false;
		VEC_EACH(thread, &walker->reader->threads)
			found |= (*thread)->tid == *tid;
		if (!found)
			warner_say(warner,
				   "--tid %d matches no thread; `ptr-trace info` lists them", *tid);
	}
}

#include "output/replay.h"

#include "output/fold.h"
#include "output/raw_lines.h"

/// An inlined function that is drawn around calls.
struct inlined_frame {
	uint32_t site;	///< One that lies in it.
	uint32_t depth; ///< Of those calls' steps.
};

struct replay_thread {
	VEC(struct inlined_frame) inlined;
	uint64_t last_time;
	uint32_t column;
	struct fold_thread *folded;
	size_t place; ///< In `threads`.
};

struct replay {
	const struct reader *reader;
	struct replay_options options;
	struct sink *sink;
	struct line_printer *printer;
	struct fold *fold; ///< NULL without --fold.
	bool has_header;
	const struct replay_thread *last; ///< That of the line before, or NULL once it has ended.
	bool has_lines;
	uint64_t flat_lines;
	VEC(struct replay_thread *) threads; ///< Those that are alive. NULL marks a free column.
};

struct replay *replay_new(const struct reader *reader, const struct replay_options *options,
			  struct sink *sink)
{
	struct replay *replay = NEW(struct replay);
	replay->reader = reader;
	replay->options = *options;
	replay->sink = sink;
	replay->printer = line_printer_new(reader, &options->style);
	if (options->fold)
		replay->fold = fold_new(replay->printer, sink);
	return replay;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	VEC_EACH(thread, &replay->threads) {
		if (*thread)
			VEC_FREE(&(*thread)->inlined);
		free(*thread);
	}
	VEC_FREE(&replay->threads);
	fold_free(replay->fold);
	line_printer_free(replay->printer);
	free(replay);
}

static struct replay_thread *begin_thread(struct replay *replay, const struct step *step)
{
	if (!replay->has_header)
		line_print_header(replay->printer, replay->sink);
	replay->has_header = true;

	struct replay_thread *thread = NEW(struct replay_thread);
	while (thread->place < replay->threads.count && replay->threads.items[thread->place])
		thread->place++;
	if (thread->place == replay->threads.count)
		VEC_PUSH(&replay->threads, NULL);
	replay->threads.items[thread->place] = thread;
	thread->last_time = step->time;
	thread->column = (uint32_t)thread->place * replay->options.column_offset;
	if (replay->fold)
		thread->folded = fold_thread_begin(replay->fold);
	return thread;
}

static void put_line(struct replay *replay, struct replay_thread *thread, struct line line)
{
	line.depth += (uint32_t)thread->inlined.count;
	line.column = thread->column;
	if (replay->fold)
		fold_add(replay->fold, thread->folded, &line);
	else
		line_print(replay->printer, &line, replay->sink);
}

static void put_inlined(struct replay *replay, struct replay_thread *thread,
			const struct step *step, enum step_kind kind, struct inlined_frame frame)
{
	put_line(replay, thread,
		 (struct line){ kind, step->thread, step->time, .depth = frame.depth,
				.inlined = frame.site });
}

static void close_inlined(struct replay *replay, struct replay_thread *thread,
			  const struct step *step, size_t kept)
{
	while (thread->inlined.count > kept)
		put_inlined(replay, thread, step, STEP_LEAVE,
			    thread->inlined.items[--thread->inlined.count]);
}

/// Closes the inlined functions that the step is not in, and opens those that it is. Nothing says
/// where a wait comes from, so it stands in none of its caller's.
static void follow_inlined(struct replay *replay, struct replay_thread *thread,
			   const struct step *step)
{
	enum { MOST_NESTED = 64 };
	const struct trace_site *sites = replay->reader->sites.items;
	const struct trace_function *function =
		&replay->reader->functions.items[step->frame->function];
	bool is_call = step->kind != STEP_LEAVE;
	uint32_t chain[MOST_NESTED], count = 0;
	for (uint32_t site = function->site; is_call && count < MOST_NESTED && sites[site].inlined;
	     site = sites[site].outer)
		chain[count++] = site;
	size_t kept = COUNT_WHILE(thread->inlined.count, i,
				  thread->inlined.items[i].depth < step->depth + !is_call);
	while (count && kept < thread->inlined.count &&
	       sites[thread->inlined.items[kept].site].outer == sites[chain[count - 1]].outer)
		kept++, count--;
	close_inlined(replay, thread, step, kept);
	while (count) {
		struct inlined_frame frame = { chain[--count], step->depth };
		put_inlined(replay, thread, step, STEP_ENTER, frame);
		VEC_PUSH(&thread->inlined, frame);
	}
}

static void end_thread(struct replay *replay, struct replay_thread *thread, const struct step *step)
{
	close_inlined(replay, thread, step, 0);
	VEC_FREE(&thread->inlined);
	if (replay->fold)
		fold_thread_end(thread->folded);
	if (replay->fold && replay->options.live)
		fold_flush(replay->fold);
	replay->threads.items[thread->place] = NULL;
	if (replay->last == thread)
		replay->last = NULL;
	free(thread);
}

/// Not while folding, which holds lines back.
static void part_threads(struct replay *replay, const struct replay_thread *thread)
{
	if (replay->options.task_newline && !replay->fold && replay->has_lines &&
	    thread != replay->last)
		sink_text(replay->sink, "\n");
	replay->has_lines = true;
	replay->last = thread;
}

static void print_flat(struct replay *replay, struct walker *walker)
{
	for (const struct step *step; !replay->sink->error && (step = walker_next(walker));) {
		if (raw_has_line(replay->reader, step))
			raw_print_flat(replay->reader, step, replay->flat_lines++, replay->sink);
	}
}

void replay_print(struct replay *replay, struct walker *walker)
{
	if (replay->options.flat) {
		print_flat(replay, walker);
		return;
	}
	const struct step *step;
	bool plain = !replay->fold && !replay->options.column_offset &&
		     !replay->options.task_newline && !replay->reader->has_inlined_sites;
	while (!replay->sink->error && (step = walker_next(walker))) {
		if (LIKELY(plain && step->kind <= STEP_LEAF) &&
		    line_print_plain(replay->printer, step, replay->sink))
			continue;
		struct replay_thread *thread = *step->thread_data;
		if (UNLIKELY(step->kind == STEP_THREAD_BEGIN)) {
			*step->thread_data = begin_thread(replay, step);
		} else if (UNLIKELY(step->kind == STEP_THREAD_END)) {
			end_thread(replay, thread, step);
		} else {
			struct line line = line_from_step(step);
			line.delta = line.time - thread->last_time;
			thread->last_time = line.time;
			part_threads(replay, thread);
			if (replay->reader->has_inlined_sites && step->kind <= STEP_LEAF)
				follow_inlined(replay, thread, step);
			put_line(replay, thread, line);
		}
	}
	if (replay->fold)
		fold_flush(replay->fold);
}

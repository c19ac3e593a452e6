#include "output/fold.h"

#define MOST_HELD_LINES (64u << 10)
#define MOST_HELD_BYTES (16u << 20)
#define NO_LINE UINT64_MAX

struct held_line {
	struct line line;
	uint64_t order; ///< Among the lines of all threads.
};

/// Lines are known by their number in the thread, which stays the same as older ones are printed.
struct level {
	uint64_t open;	   ///< The first line of the call that is open at this depth.
	uint64_t previous; ///< That of the call just before it, or NO_LINE.
};

struct fold_thread {
	VEC(struct held_line) lines;
	uint64_t first; ///< The number of `lines.items[0]`.
	VEC(struct level) levels;
	bool ended;
};

struct fold {
	struct line_printer *printer;
	struct sink *sink;
	VEC(struct fold_thread *) threads;
	uint64_t order;
	size_t held_lines, held_bytes;
};

struct fold *fold_new(struct line_printer *printer, struct sink *sink)
{
	struct fold *fold = NEW(struct fold);
	fold->printer = printer;
	fold->sink = sink;
	return fold;
}

static struct values copy_values(struct fold *fold, struct values values)
{
	fold->held_bytes += values.size;
	return values_copy(values);
}

static void release_line(struct fold *fold, const struct line *line)
{
	fold->held_lines--;
	fold->held_bytes -= line->arguments.size + line->result.size + line->callers.size;
	line_free_values(line);
}

static void thread_free(struct fold *fold, struct fold_thread *thread)
{
	VEC_EACH(held, &thread->lines)
		release_line(fold, &held->line);
	VEC_FREE(&thread->lines);
	VEC_FREE(&thread->levels);
	free(thread);
}

void fold_free(struct fold *fold)
{
	if (!fold)
		return;
	VEC_EACH(thread, &fold->threads)
		thread_free(fold, *thread);
	VEC_FREE(&fold->threads);
	free(fold);
}

struct fold_thread *fold_thread_begin(struct fold *fold)
{
	VEC_PUSH(&fold->threads, NEW(struct fold_thread));
	return VEC_LAST(&fold->threads);
}

void fold_thread_end(struct fold_thread *thread)
{
	thread->ended = true;
}

static int compare_orders(const void *a, const void *b)
{
	return COMPARE((*(struct held_line *const *)a)->order,
		       (*(struct held_line *const *)b)->order);
}

static void drop_lines_before(struct fold *fold, struct fold_thread *thread, uint64_t order)
{
	size_t count = 0;
	while (count < thread->lines.count && thread->lines.items[count].order < order)
		release_line(fold, &thread->lines.items[count++].line);
	if (!count)
		return;
	thread->first += count;
	thread->lines.count -= count;
	memmove(thread->lines.items, thread->lines.items + count,
		thread->lines.count * sizeof(struct held_line));
	if (!thread->lines.count)
		VEC_FREE(&thread->lines);
}

static void print_oldest(struct fold *fold, size_t count)
{
	VEC(struct held_line *) all = { 0 };
	VEC_EACH(thread, &fold->threads)
		VEC_EACH(held, &(*thread)->lines)
			VEC_PUSH(&all, held);
	if (fold->threads.count > 1)
		VEC_SORT(&all, compare_orders);
	for (size_t i = 0; i < MIN(count, all.count); i++)
		line_print(fold->printer, &all.items[i]->line, fold->sink);
	uint64_t order = count < all.count ? all.items[count]->order : UINT64_MAX;
	VEC_FREE(&all);

	size_t kept = 0;
	VEC_EACH(thread, &fold->threads) {
		drop_lines_before(fold, *thread, order);
		if ((*thread)->ended && !(*thread)->lines.count)
			thread_free(fold, *thread);
		else
			fold->threads.items[kept++] = *thread;
	}
	fold->threads.count = kept;
}

void fold_flush(struct fold *fold)
{
	print_oldest(fold, fold->held_lines);
}

static bool same_values(struct values a, struct values b)
{
	return a.size == b.size && (!a.size || !memcmp(a.bytes, b.bytes, a.size));
}

static bool same_line(const struct line *a, const struct line *b)
{
	return a->kind == b->kind && a->function == b->function && a->inlined == b->inlined &&
	       a->opening == b->opening && a->closing == b->closing && a->number == b->number &&
	       same_values(a->arguments, b->arguments) && same_values(a->result, b->result) &&
	       same_values(a->callers, b->callers);
}

/// Merges the call that has just ended into the one before it, if they are identical.
static bool merge_call(struct fold *fold, struct fold_thread *thread, struct level level)
{
	uint64_t length = thread->first + thread->lines.count - level.open;
	if (level.previous == NO_LINE || level.previous < thread->first ||
	    level.open - level.previous != length)
		return false;
	struct held_line *earlier = &thread->lines.items[level.previous - thread->first],
			 *later = earlier + length;
	for (size_t i = 0; i < length; i++)
		if (!same_line(&earlier[i].line, &later[i].line) ||
		    (i && earlier[i].line.repeats != later[i].line.repeats))
			return false;
	earlier->line.repeats++;
	for (size_t i = 0; i < length; i++) {
		earlier[i].line.total += later[i].line.total;
		release_line(fold, &later[i].line);
	}
	thread->lines.count -= length;
	return true;
}

void fold_add(struct fold *fold, struct fold_thread *thread, const struct line *line)
{
	while (thread->levels.count < (size_t)line->depth + 2)
		VEC_PUSH(&thread->levels, (struct level){ .previous = NO_LINE });
	struct level *level = &thread->levels.items[line->depth];
	if (line->kind != STEP_LEAVE)
		level->open = thread->first + thread->lines.count;

	struct held_line held = { *line, fold->order++ };
	held.line.repeats = 1;
	held.line.arguments = copy_values(fold, line->arguments);
	held.line.result = copy_values(fold, line->result);
	held.line.callers = copy_values(fold, line->callers);
	VEC_PUSH(&thread->lines, held);
	fold->held_lines++;

	if (line->kind == STEP_ENTER)
		level[1].previous = NO_LINE;
	else if (line->kind > STEP_LEAF || line->opening != OPEN_CALL)
		level->previous = NO_LINE;
	else if (!merge_call(fold, thread, *level))
		level->previous = level->open;
	if (fold->held_lines > MOST_HELD_LINES || fold->held_bytes > MOST_HELD_BYTES)
		print_oldest(fold, (fold->held_lines + 1) / 2);
}

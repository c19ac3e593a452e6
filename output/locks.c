#include "output/locks.h"

#include "output/call_values.h"
#include "output/number.h"
#include "output/quote.h"
#include "trace/lookup.h"

#include <inttypes.h>

/// Locks on the heap come and go. Those beyond this many rows are gathered.
enum { MOST_ROWS = 250000 };

void lock_report_deinit(struct lock_report *report)
{
	VEC_EACH(row, &report->rows) {
		free(row->lock);
		free(row->waiter);
		free(row->holder);
	}
	VEC_FREE(&report->rows);
}

/// One of an event's values, without its `&` or its quotes. The caller frees it.
static char *value_of(struct call_values *values, const struct step *step, enum value_side side,
		      uint32_t index)
{
	uint32_t function = step->frame->function;
	const struct signature *signature = call_values_signature(values, function);
	struct values bytes = side == VALUES_RESULT ? step->result : step->arguments;
	const char *text =
		signature && bytes.size && index < signature_value_count(signature, side)
			? call_values_part(
				  values, function, step->thread->pid, bytes,
				  &(struct found_value){
					  side, index,
					  .type = signature_value(signature, side, index)->type })
			: NULL;
	if (!text)
		return text_copy("?");
	const char *end = *text == '"' ? strrchr(text + 1, '"') : NULL;
	return end ? text_copy_n(text + 1, (size_t)(end - text - 1))
		   : text_copy(text + (*text == '&'));
}

static uint64_t key_of(const struct lock_row *row)
{
	SCOPED(heap) char *text = text_format("%s\n%s\n%s", row->lock, row->waiter, row->holder);
	return hash_bytes(text, strlen(text));
}

/// Takes over the texts of `wait`.
static void add_wait(struct lock_report *report, struct map *places, struct lock_row wait,
		     uint64_t time)
{
	if (report->rows.count >= MOST_ROWS && !map_get(places, key_of(&wait))) {
		free(wait.lock);
		wait.lock = text_copy("(others)");
	}
	uint64_t key = key_of(&wait);
	if (map_get(places, key)) {
		free(wait.lock);
		free(wait.waiter);
		free(wait.holder);
	} else {
		VEC_PUSH(&report->rows, wait);
		map_put(places, key, report->rows.count);
	}
	struct lock_row *row = &report->rows.items[map_get(places, key) - 1];
	row->waits++;
	row->total += time;
	row->longest = MAX(row->longest, time);
}

static int compare_rows(const void *first, const void *second)
{
	const struct lock_row *a = first, *b = second;
	return a->total != b->total ? COMPARE(b->total, a->total) : strcmp(a->lock, b->lock);
}

void lock_report_collect(struct lock_report *report, const struct reader *reader,
			 struct walker *walker)
{
	SCOPED(call_values) struct call_values values = { .reader = reader };
	SCOPED(map) struct map places = { 0 };
	SCOPED(vec) VEC(struct lock_row) open = { 0 }; // The walk takes one thread at a time.
	for (const struct step *step; (step = walker_next(walker));) {
		if (step->kind > STEP_LEAF ||
		    reader->functions.items[step->frame->function].kind != KIND_LOCK)
			continue;
		if (step->kind != STEP_LEAVE) {
			char *lock = value_of(&values, step, VALUES_ARGUMENTS, 0);
			VEC_PUSH(&open, (struct lock_row){
						lock, .waiter = value_of(&values, step,
									 VALUES_ARGUMENTS, 1) });
		}
		if (step->kind == STEP_ENTER || !open.count)
			continue;
		struct lock_row wait = open.items[--open.count];
		wait.holder = value_of(&values, step, VALUES_RESULT, 0);
		add_wait(report, &places, wait, step->total);
	}
	VEC_SORT(&report->rows, compare_rows);
}

void lock_report_print(const struct lock_report *report, enum table_format format,
		       struct sink *sink)
{
	struct table table = { sink,
			       format,
			       { { "Wait time", "wait_ns", CELL_TIME, 10 },
				 { "Longest", "longest_ns", CELL_TIME, 10 },
				 { "Waits", "waits", CELL_COUNT, 10 } },
			       3,
			       "Lock",
			       "lock",
			       .texts = { { "Waiter", "waiter" }, { "Holder", "holder" } } };
	table_begin(&table);
	VEC_EACH(row, &report->rows)
		table_row(&table,
			  (int64_t[]){ (int64_t)row->total, (int64_t)row->longest,
				       (int64_t)row->waits },
			  (struct row_name){ row->lock, "", "",
					     .texts = { row->waiter, row->holder } });
	table_end(&table);
}

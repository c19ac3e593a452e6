#include "output/top/page.h"

#include "base/escape.h"
#include "output/number.h"

#include <inttypes.h>

enum { PRINTED_ROWS = 25, MOST_RELATIVES = 12 };

struct row {
	uint32_t name;
	uint64_t keys[TOP_ORDERS], first_key;
	uint64_t median;
	bool has_durations;
};

void top_page_deinit(struct top_page *page)
{
	VEC_EACH(line, &page->lines)
		free(line->text);
	VEC_FREE(&page->lines);
	free(TAKE(page->header));
}

/// Takes over `text`.
static void add_line(struct top_page *page, char *text)
{
	VEC_PUSH(&page->lines, (struct top_line){ text, .name = NOTHING_OPEN });
}

static void add_function(struct top_page *page, const struct tally *tally, uint32_t name,
			 const char *figures, double share)
{
	SCOPED(heap) char *label = escape_copy(tally->reader->names.items[name].label);
	VEC_PUSH(&page->lines,
		 (struct top_line){ text_format("%s  %s", figures, label), name, share });
}

static double per_second(uint64_t count, uint64_t length)
{
	return (double)count * NS_PER_S / (double)MAX(length, 1);
}

static int compare_rows(const void *first, const void *second)
{
	const struct row *a = first, *b = second;
	int order = COMPARE(b->first_key, a->first_key);
	order = order ? order : COMPARE(b->keys[ORDER_CALLS], a->keys[ORDER_CALLS]);
	return order ? order : COMPARE(a->name, b->name);
}

static struct row row_of(const struct tally *tally, uint32_t name, enum top_order order)
{
	const struct activity *last = &tally->functions.items[name].last;
	struct spread durations = tally_durations(tally, name);
	struct row row = { name,
			   { last->running, last->calls, last->waiting,
			     spread_quantile(&durations, 99) },
			   .median = spread_quantile(&durations, 50),
			   .has_durations = durations.count };
	spread_deinit(&durations);
	row.first_key = row.keys[order];
	return row;
}

static void add_row(struct top_page *page, const struct tally *tally, const struct row *row)
{
	bool lacks_calls = tally->reader->names.items[row->name].partial == PARTIAL_TOTAL_AND_CALLS;
	double share = percent_of(row->keys[ORDER_CPU], tally->last_length);
	SCOPED(buffer) struct buffer figures = { 0 };
	if (lacks_calls && !row->keys[ORDER_CALLS])
		buffer_printf(&figures, "%10s ", "?");
	else
		buffer_printf(&figures, "%10.0f%c",
			      per_second(row->keys[ORDER_CALLS], tally->last_length),
			      lacks_calls ? '+' : ' ');
	buffer_printf(&figures, " %6.1f%%", share);
	if (row->keys[ORDER_WAITING])
		buffer_printf(&figures, " %7.1f%%",
			      percent_of(row->keys[ORDER_WAITING], tally->last_length));
	else
		buffer_printf(&figures, " %8s", "");
	buffer_printf(&figures, "  %10s  %10s",
		      row->has_durations ? duration_text(row->median).text : "",
		      row->has_durations ? duration_text(row->keys[ORDER_P99]).text : "");
	add_function(page, tally, row->name, buffer_text(&figures), share);
}

static void make_table(struct top_page *page, const struct tally *tally, enum top_order order)
{
	SCOPED(vec) VEC(struct row) rows = { 0 };
	for (uint32_t name = 0; name < tally->functions.count; name++) {
		const struct activity *last = &tally->functions.items[name].last;
		if (last->calls || last->running || last->waiting)
			VEC_PUSH(&rows, row_of(tally, name, order));
	}
	VEC_SORT(&rows, compare_rows);
	VEC_EACH(row, &rows)
		add_row(page, tally, row);
}

static int compare_relatives(const void *first, const void *second)
{
	const struct relative *a = first, *b = second;
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->name, b->name);
}

static void add_relatives(struct top_page *page, const struct tally *tally, const char *title,
			  struct relative *relatives, size_t count)
{
	if (!count)
		return;
	add_line(page, text_copy(""));
	add_line(page, text_format("%10s  %10s  %s", "CALLS", "TOTAL", title));
	qsort(relatives, count, sizeof(*relatives), compare_relatives);
	for (const struct relative *relative = relatives;
	     relative < relatives + MIN(count, MOST_RELATIVES); relative++) {
		SCOPED(heap)
		char *calls =
			relative->calls ? text_format("%" PRIu64, relative->calls) : text_copy("?");
		SCOPED(heap)
		char *figures =
			text_format("%10s  %10s", calls, duration_text(relative->total).text);
		add_function(page, tally, relative->name, figures, 0);
	}
}

static void add_slowest(struct top_page *page, const struct tally *tally)
{
	const struct opened_function *opened = &tally->opened;
	add_line(page, text_format("%10s  %10s  %7s  %s", "AGO", "DURATION", "TID",
				   "SLOWEST CALL OF EACH SECOND"));
	for (const struct slow_sighting *call = opened->slowest;
	     call < opened->slowest + COUNT(opened->slowest); call++) {
		uint64_t age = tally->period_start - MIN(tally->period_start, call->time);
		if (call->text)
			add_line(page, text_format("%8.0f s  %10s  %7d  %s", (double)age / NS_PER_S,
						   duration_text(call->total).text, call->tid,
						   call->text));
	}
}

static void make_opened(struct top_page *page, struct tally *tally)
{
	struct opened_function *opened = &tally->opened;
	struct row row = row_of(tally, opened->study.name, ORDER_CPU);
	add_row(page, tally, &row);
	add_relatives(page, tally, "CALLER", opened->callers.items, opened->callers.count);
	add_relatives(page, tally, "CALLEE", opened->callees.items, opened->callees.count);
	add_line(page, text_copy(""));
	if (!opened->study.spread.count) {
		add_line(page, text_copy("  No whole call has been seen since it was opened."));
		return;
	}
	add_slowest(page, tally);
	// The histogram comes last, since outliers can make it longer than the screen.
	add_line(page, text_copy(""));
	SCOPED(sink) struct sink summary = { .fd = -1 };
	slow_print_summary(&opened->study, &summary);
	for (const char *line = buffer_text(&summary.buffer); *line;
	     line += strcspn(line, "\n") + 1)
		add_line(page, text_format("  %.*s", (int)strcspn(line, "\n"), line));
}

struct top_page top_page_make(struct tally *tally, enum top_order order)
{
	const char *marks[TOP_ORDERS] = { " ", " ", " ", " " };
	marks[order] = "*";
	struct top_page page = {
		text_format("  %sCALLS/S     %sCPU %sWAITING      MEDIAN        %sP99  FUNCTION",
			    marks[ORDER_CALLS], marks[ORDER_CPU], marks[ORDER_WAITING],
			    marks[ORDER_P99]),
		.lines = { 0 }
	};
	if (tally->opened.study.name == NOTHING_OPEN)
		make_table(&page, tally, order);
	else
		make_opened(&page, tally);
	return page;
}

char *top_page_summary(const struct tally *tally)
{
	uint64_t running = 0;
	VEC_EACH(function, &tally->functions)
		running += function->last.running;
	SCOPED(heap) char *program = escape_copy(reader_program(tally->reader));
	return text_format("%s, %.0f s, %.0f%% of a processor, and %.0f%% for tracing", program,
			   (double)(tally->period_start - tally->reader->start_time) / NS_PER_S,
			   percent_of(running, tally->last_length),
			   percent_of(tally->tracer.last.running, tally->last_length));
}

void top_page_print(struct tally *tally, struct sink *sink)
{
	SCOPED(top_page) struct top_page page = top_page_make(tally, ORDER_CPU);
	SCOPED(heap) char *summary = top_page_summary(tally);
	sink_printf(sink, "%s# %s\n%s\n", tally->periods > 1 ? "\n" : "", summary, page.header);
	for (size_t i = 0; i < MIN(page.lines.count, PRINTED_ROWS); i++)
		sink_printf(sink, "%s\n", page.lines.items[i].text);
	sink_flush(sink);
}

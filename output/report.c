#include "output/report.h"

#include "output/function.h"
#include "output/number.h"
#include "output/pairing.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

const char *const report_field_names[] = {
	"total",       "total-avg",   "total-min", "total-max", "total-median", "total-p99",
	"total-stdv",  "self",	      "self-avg",  "self-min",	"self-max",	"self-median",
	"self-p99",    "self-stdv",   "call",	   "size",	"total-min-ts", "total-max-ts",
	"self-min-ts", "self-max-ts", "partial",   "suffix",	NULL,
};

const char *const task_field_names[] = { "total", "self", "tid", "func", NULL };

struct row {
	int64_t keys[REPORT_MAX_KEYS]; ///< Larger comes first.
	size_t keys_before_name;
	const char *name;  ///< With its suffix.
	const char *group; ///< NULL unless the row is one.
	const struct trace_name *parts;
	const struct trace_function *function;
	int64_t base[REPORT_FIELD_COUNT], other[REPORT_FIELD_COUNT];
};

typedef VEC(struct row) row_list;

unsigned report_used_fields(const struct report_options *options)
{
	unsigned fields = options->fields;
	for (size_t i = 0; i < options->key_count; i++)
		fields |= 1u << options->keys[i];
	return fields;
}

unsigned report_detail(const struct report_options *options)
{
	unsigned fields = options->tasks ? 0 : report_used_fields(options);
	unsigned statistics =
		(fields >> REPORT_TOTAL | fields >> REPORT_SELF) & ((1u << STAT_COUNT) - 1);
	if (statistics & (1u << STAT_MEDIAN | 1u << STAT_P99))
		return SUMMARY_QUANTILES;
	return statistics & ~(1u << STAT_SUM) || fields & REPORT_TIMESTAMP_FIELDS ? SUMMARY_SPREAD
										  : 0;
}

static void fill_statistics(int64_t *values, struct spread *spread)
{
	values[STAT_AVG] = (int64_t)spread_mean(spread);
	values[STAT_MIN] = (int64_t)spread->min;
	values[STAT_MAX] = (int64_t)spread->max;
	values[STAT_MEDIAN] = (int64_t)spread_quantile(spread, 50);
	values[STAT_P99] = (int64_t)spread_quantile(spread, 99);
	values[STAT_STDV] = (int64_t)spread_deviation(spread);
}

/// `group` is NULL for the whole function.
static void fill_values(struct row *row, int64_t *values, struct summary *summary, uint32_t name,
			struct call_group *group)
{
	if (!summary || name == UNPAIRED)
		return;
	const struct function_totals *totals = group ? &group->totals : &summary->functions[name];
	row->function = function_named(summary->reader, name);
	values[REPORT_TOTAL] = (int64_t)totals->total;
	values[REPORT_SELF] = (int64_t)totals->self;
	values[REPORT_CALLS] = (int64_t)totals->calls;
	values[REPORT_PARTIAL] = summary->reader->names.items[name].partial;
	values[REPORT_SIZE] = (int64_t)row->function->size;
	if (summary->spreads) {
		struct function_spread *spread = group ? &group->spread : &summary->spreads[name];
		fill_statistics(&values[REPORT_TOTAL], &spread->total);
		fill_statistics(&values[REPORT_SELF], &spread->self);
		const uint64_t times[] = { spread->total_min_at, spread->total_max_at,
					   spread->self_min_at, spread->self_max_at };
		memcpy(&values[REPORT_TIMESTAMPS], times, sizeof(times));
	}
	// The spreads know only the calls that have frames.
	if (values[REPORT_PARTIAL] == PARTIAL_TOTAL && values[REPORT_CALLS]) {
		values[REPORT_TOTAL + STAT_AVG] = values[REPORT_TOTAL] / values[REPORT_CALLS];
		values[REPORT_SELF + STAT_AVG] = values[REPORT_SELF] / values[REPORT_CALLS];
	}
}

static bool is_lower_bound(unsigned field, int64_t partial)
{
	if (field == REPORT_CALLS)
		return partial == PARTIAL_TOTAL_AND_CALLS;
	if (field == REPORT_TOTAL + STAT_AVG)
		return partial == PARTIAL_TOTAL;
	return partial && (field == REPORT_TOTAL || field == REPORT_TOTAL + STAT_MAX ||
			   field == REPORT_SELF + STAT_MAX);
}

/// Counts and sizes change by a number under any policy.
static bool is_in_percent(const struct report_options *options, unsigned field)
{
	return options->percent && field < REPORT_CALLS;
}

static int64_t change_of(const struct row *row, unsigned field, bool percent)
{
	int64_t base = row->base[field],
		change = (int64_t)((uint64_t)row->other[field] - (uint64_t)base);
	if (!percent || !change)
		return change;
	return base ? llround(fmax(fmin(1e4 * (double)change / (double)base, 1e18), -1e18))
		    : NO_PERCENT;
}

static int64_t sort_value(const struct row *row, unsigned field,
			  const struct report_options *options, bool comparing)
{
	if (options->tasks && field == TASK_TID)
		return -row->base[field];
	if (!comparing || options->sort_by)
		return (comparing && options->sort_by == SORT_BY_OTHER ? row->other
								       : row->base)[field];
	int64_t change = change_of(row, field, is_in_percent(options, field));
	return change == NO_PERCENT ? INT64_MAX : options->signed_sort ? change : imaxabs(change);
}

static int compare_rows(const void *first, const void *second)
{
	const struct row *a = first, *b = second;
	for (size_t i = 0; i < REPORT_MAX_KEYS; i++) {
		int order = i == a->keys_before_name ? strcmp(a->name, b->name)
						     : COMPARE(b->keys[i], a->keys[i]);
		if (order)
			return order;
	}
	int order = strcmp(a->name, b->name);
	return order || !a->group ? order : strverscmp(a->group, b->group);
}

static void sort_rows(row_list *rows, const struct report_options *options, bool comparing)
{
	VEC_EACH(row, rows) {
		row->keys_before_name = REPORT_MAX_KEYS;
		for (size_t i = options->key_count; i--;) {
			if (options->keys[i] == REPORT_NAME)
				row->keys_before_name = i;
			else
				row->keys[i] =
					sort_value(row, options->keys[i], options, comparing);
		}
		if (options->tasks && options->key_count < REPORT_MAX_KEYS)
			row->keys[options->key_count] = -row->base[TASK_TID];
	}
	VEC_SORT(rows, compare_rows);
}

static struct table_column column_of(unsigned field, bool tasks)
{
	static const struct table_column task_columns[] = {
		{ "Total time", "total_ns", CELL_TIME, DURATION_WIDTH },
		{ "Self time", "self_ns", CELL_TIME, DURATION_WIDTH },
		{ "TID", "tid", CELL_COUNT, 7 },
		{ "Num funcs", "calls", CELL_COUNT, DURATION_WIDTH },
	};
	static const struct table_column timestamp_columns[] = {
		{ "Total min ts", "total_min_ts_ns", CELL_TIMESTAMP, TIMESTAMP_WIDTH },
		{ "Total max ts", "total_max_ts_ns", CELL_TIMESTAMP, TIMESTAMP_WIDTH },
		{ "Self min ts", "self_min_ts_ns", CELL_TIMESTAMP, TIMESTAMP_WIDTH },
		{ "Self max ts", "self_max_ts_ns", CELL_TIMESTAMP, TIMESTAMP_WIDTH },
	};
	static const char *const titles[] = { "time", "avg", "min", "max", "med", "p99", "stdv" };
	static const char *const keys[] = {
		"", "_avg", "_min", "_max", "_median", "_p99", "_stdv"
	};
	if (tasks)
		return task_columns[field];
	if (field == REPORT_CALLS)
		return (struct table_column){ "Calls", "calls", CELL_COUNT, DURATION_WIDTH };
	if (field == REPORT_PARTIAL)
		return (struct table_column){ "Partial", "partial", CELL_COUNT, DURATION_WIDTH };
	if (field == REPORT_SIZE)
		return (struct table_column){ "Size", "size", CELL_COUNT, DURATION_WIDTH };
	if (field >= REPORT_TIMESTAMPS)
		return timestamp_columns[field - REPORT_TIMESTAMPS];
	struct table_column column = { .type = CELL_TIME, .width = DURATION_WIDTH };
	bool self = field >= REPORT_SELF;
	snprintf(column.title, sizeof(column.title), "%s %s", self ? "Self" : "Total",
		 titles[field % STAT_COUNT]);
	snprintf(column.key, sizeof(column.key), "%s%s_ns", self ? "self" : "total",
		 keys[field % STAT_COUNT]);
	return column;
}

static void add_compared_columns(struct table *table, struct table_column plain, bool full,
				 bool percent)
{
	static const char *const sides[] = { "base", "other" };
	for (size_t side = 0; full && side < COUNT(sides); side++) {
		struct table_column *column = &table->columns[table->column_count++];
		*column = plain;
		snprintf(column->title, sizeof(column->title), "%.20s [%zu]", plain.title, side);
		snprintf(column->key, sizeof(column->key), "%s_%.20s", sides[side], plain.key);
		column->width = MAX(plain.width, (int)strlen(column->title));
	}
	struct table_column *column = &table->columns[table->column_count++];
	*column = plain;
	column->width++;
	column->type = percent			 ? CELL_PERCENT_CHANGE
		       : plain.type == CELL_TIME ? CELL_TIME_CHANGE
						 : CELL_COUNT_CHANGE;
	if (full)
		snprintf(column->title, sizeof(column->title), "Change");
	int stem = (int)strlen(plain.key) -
		   (percent && plain.type == CELL_TIME ? (int)strlen("_ns") : 0);
	snprintf(column->key, sizeof(column->key), "diff_%.*s%s", MIN(stem, 16), plain.key,
		 percent ? "_percent" : "");
}

static void print_rows(const row_list *rows, const struct report_options *options, bool comparing,
		       struct sink *sink)
{
	struct table table = { .sink = sink,
			       .format = options->format,
			       .has_suffixes =
				       !options->tasks && options->fields & 1u << REPORT_SUFFIX,
			       .has_sources = options->srcline && !options->tasks,
			       .group_title = options->by,
			       .name_title = options->tasks ? "Task name" : "Function",
			       .name_key = options->tasks ? "task" : "function" };
	bool full = comparing && (options->full || options->format != FORMAT_TEXT);
	for (unsigned field = 0; field < REPORT_FIELD_COUNT; field++) {
		if (!(options->fields & 1u << field))
			continue;
		if (comparing)
			add_compared_columns(&table, column_of(field, false), full,
					     is_in_percent(options, field));
		else
			table.columns[table.column_count++] = column_of(field, options->tasks);
	}
	table_begin(&table);
	VEC_EACH(row, rows) {
		int64_t cells[TABLE_MAX_COLUMNS], *cell = cells;
		int64_t partial = comparing || options->tasks ? 0 : row->base[REPORT_PARTIAL];
		table.lower_bounds = 0;
		for (unsigned field = 0; field < REPORT_FIELD_COUNT; field++) {
			if (!(options->fields & 1u << field))
				continue;
			if (is_lower_bound(field, partial))
				table.lower_bounds |= UINT64_C(1) << (cell - cells);
			if (!comparing || full)
				*cell++ = row->base[field];
			if (full)
				*cell++ = row->other[field];
			if (comparing)
				*cell++ = change_of(row, field, is_in_percent(options, field));
		}
		SCOPED(heap) char *source = table.has_sources ? source_text(row->function) : NULL;
		table_row(&table, cells,
			  (struct row_name){ row->parts ? row->parts->text : row->name,
					     row->parts ? name_suffix(row->parts) : "",
					     source ? source : "", .group = row->group });
	}
	table_end(&table);
}

static void add_function_rows(row_list *rows, struct summary *base, struct summary *other)
{
	name_pairs pairs = pair_names(base, other);
	VEC_EACH(pair, &pairs) {
		struct row row = { .name = pair->name->label, .parts = pair->name };
		fill_values(&row, row.other, other, pair->other, NULL);
		fill_values(&row, row.base, base, pair->base, NULL);
		VEC_PUSH(rows, row);
	}
	VEC_FREE(&pairs);
}

static void add_group_rows(row_list *rows, struct summary *summary)
{
	VEC_EACH(group, &summary->groups) {
		const struct trace_name *name = &summary->reader->names.items[group->name];
		struct row row = { .name = name->label, .group = group->text, .parts = name };
		fill_values(&row, row.base, summary, group->name, group);
		VEC_PUSH(rows, row);
	}
}

static void add_task_rows(row_list *rows, const struct summary *summary)
{
	VEC_EACH(thread, &summary->threads) {
		struct row row = { .name = thread->thread->name };
		row.base[TASK_TOTAL] = (int64_t)thread->total;
		row.base[TASK_SELF] = (int64_t)(thread->total - thread->waited);
		row.base[TASK_TID] = thread->thread->tid;
		row.base[TASK_CALLS] = (int64_t)thread->calls;
		VEC_PUSH(rows, row);
	}
}

report_rows report_function_rows(struct summary *summary, const struct report_options *options)
{
	SCOPED(vec) row_list rows = { 0 };
	add_function_rows(&rows, summary, NULL);
	sort_rows(&rows, options, false);
	report_rows result = { 0 };
	VEC_EACH(row, &rows) {
		VEC_PUSH(&result,
			 (struct report_row){
				 .name = (uint32_t)(row->parts - summary->reader->names.items) });
		memcpy(VEC_LAST(&result).values, row->base, sizeof(row->base));
	}
	return result;
}

struct table_column report_column(unsigned field)
{
	return column_of(field, false);
}

void report_print_figures(const struct report_row *row, unsigned fields, struct sink *sink)
{
	sink_text(sink, "  ");
	for (unsigned field = 0; field < REPORT_FIELD_COUNT; field++) {
		if (!(fields & 1u << field))
			continue;
		struct table_column column = report_column(field);
		table_print_cell(sink, &column, row->values[field]);
		sink_text(sink, is_lower_bound(field, row->values[REPORT_PARTIAL]) ? "+ " : "  ");
	}
}

void report_print_diff_header(const struct reader *base, const struct reader *other,
			      struct sink *sink)
{
	const struct reader *readers[] = { base, other };
	sink_text(sink, "#\n# ptr-trace diff: [1] minus [0], so slower is plus\n");
	for (size_t i = 0; i < COUNT(readers); i++) {
		const char *command = reader_metadata(readers[i], "command");
		sink_printf(sink, "#  [%zu] %s: ", i, i ? "diff" : "base");
		sink_escaped(sink, readers[i]->path);
		if (command) {
			sink_text(sink, "\t(from ");
			sink_escaped(sink, command);
			sink_text(sink, ")");
		}
		sink_text(sink, "\n");
	}
	sink_text(sink, "#\n");
}

void report_print(struct summary *base, struct summary *other, const struct report_options *options,
		  struct sink *sink)
{
	row_list rows = { 0 };
	bool comparing = other && !options->tasks;
	if (options->tasks)
		add_task_rows(&rows, base);
	else if (options->by)
		add_group_rows(&rows, base);
	else
		add_function_rows(&rows, base, other);
	sort_rows(&rows, options, comparing);
	if (comparing && options->format == FORMAT_TEXT)
		report_print_diff_header(base->reader, other->reader, sink);
	print_rows(&rows, options, comparing, sink);
	VEC_FREE(&rows);
}

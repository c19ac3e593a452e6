/// The report view: one row for each function or thread, alone or against another trace.
#pragma once

#include "output/summary.h"
#include "output/table.h"

/// The statistics that total time and self time each have.
enum statistic {
	STAT_SUM,
	STAT_AVG,
	STAT_MIN,
	STAT_MAX,
	STAT_MEDIAN,
	STAT_P99,
	STAT_STDV,
	STAT_COUNT
};

enum report_field {
	REPORT_TOTAL = 0,	  ///< Plus an enum statistic.
	REPORT_SELF = STAT_COUNT, ///< The same.
	REPORT_CALLS = 2 * STAT_COUNT,
	REPORT_SIZE,
	REPORT_TIMESTAMPS, ///< Four: of the calls with the least and greatest total, and self time.
	REPORT_PARTIAL = REPORT_TIMESTAMPS + 4, ///< enum partial
	REPORT_FIELD_COUNT,
	REPORT_SUFFIX = REPORT_FIELD_COUNT, ///< No number, but a part of the name.
	REPORT_NAME,			    ///< Only a sort key.
};

/// The columns of --task.
enum task_field { TASK_TOTAL, TASK_SELF, TASK_TID, TASK_CALLS, TASK_FIELD_COUNT };

/// The names that -f takes, by field, ending in NULL.
extern const char *const report_field_names[];
extern const char *const task_field_names[];

#define DEFAULT_REPORT_FIELDS (1u << REPORT_TOTAL | 1u << REPORT_SELF | 1u << REPORT_CALLS)
#define DEFAULT_TASK_FIELDS ((1u << TASK_FIELD_COUNT) - 1)
#define REPORT_TIMESTAMP_FIELDS ((1u << REPORT_PARTIAL) - (1u << REPORT_TIMESTAMPS))
#define REPORT_MAX_KEYS 8

struct report_options {
	enum table_format format;
	bool tasks;
	unsigned fields;		///< A bit for each report_field, or task_field.
	unsigned keys[REPORT_MAX_KEYS]; ///< Fields to sort by, or REPORT_NAME. Names settle ties.
	size_t key_count;
	bool srcline;
	const char *by; ///< What the summary's groups go by, if they are to be the rows. Else NULL.

	// When comparing:
	bool full;    ///< Show both values beside their difference.
	bool percent; ///< Differences in percent of the base.
	enum { SORT_BY_CHANGE, SORT_BY_BASE, SORT_BY_OTHER } sort_by;
	bool signed_sort; ///< Slowdowns first, rather than the largest changes.
};

/// A bit for each field that is shown or sorted by.
unsigned report_used_fields(const struct report_options *options);

/// What the summaries must be made with.
unsigned report_detail(const struct report_options *options);

/// With `other`, prints its values minus those of `base`, so that slower is plus. Threads cannot
/// be compared.
void report_print(struct summary *base, struct summary *other, const struct report_options *options,
		  struct sink *sink);

/// For a view that lays the rows of functions out itself.
struct report_row {
	uint32_t name;
	int64_t values[REPORT_FIELD_COUNT];
};

typedef VEC(struct report_row) report_rows;

/// In order. The caller frees the vector.
report_rows report_function_rows(struct summary *summary, const struct report_options *options);

struct table_column report_column(unsigned field);

/// All that comes before the function's name in a line of text.
void report_print_figures(const struct report_row *row, unsigned fields, struct sink *sink);

/// The comment above a comparison in text.
void report_print_diff_header(const struct reader *base, const struct reader *other,
			      struct sink *sink);

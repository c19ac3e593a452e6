/// Rows of numbers with a name at the end, as text in uftrace's layout, as CSV or as JSON.
#pragma once

#include "output/sink.h"

enum table_format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON };

enum cell_type {
	CELL_COUNT,
	CELL_TIME,
	CELL_TIMESTAMP, ///< Or 0 for none.
	CELL_COUNT_CHANGE,
	CELL_TIME_CHANGE,
	CELL_PERCENT_CHANGE, ///< In hundredths of a percent, or NO_PERCENT.
};

#define NO_PERCENT INT64_MIN
#define TABLE_MAX_COLUMNS 64
#define TABLE_MAX_TEXTS 2

struct table_column {
	char title[32]; ///< For text.
	char key[32];	///< For CSV and JSON.
	enum cell_type type;
	int width;
};

struct table {
	struct sink *sink;
	enum table_format format;
	struct table_column columns[TABLE_MAX_COLUMNS];
	size_t column_count;
	const char *name_title, *name_key;
	const char *group_title; ///< What the rows of one name differ in. May be NULL.
	struct {
		const char *title, *key;
	} texts[TABLE_MAX_TEXTS]; ///< More columns after the name, as far as they have a key.
	bool has_suffixes, has_sources;
	uint64_t lower_bounds; ///< A bit for each cell of the next row that is one. Text marks it.
	size_t row_count;
};

void table_begin(struct table *table);

/// As text has it, in the column's width.
void table_print_cell(struct sink *sink, const struct table_column *column, int64_t cell);

/// Text joins these. CSV and JSON have a column for each that is asked for.
struct row_name {
	const char *name, *suffix, *source, *group, *texts[TABLE_MAX_TEXTS];
};

void table_row(struct table *table, const int64_t *cells, struct row_name name);
void table_end(struct table *table);

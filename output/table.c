#include "output/table.h"

#include "output/number.h"
#include "output/quote.h"

#include <inttypes.h>
#include <stdio.h>

enum { NAME_WIDTH = 20, TEXT_WIDTH = 24 };

static void print_rule(struct sink *sink, int width)
{
	sink_text(sink, "  ");
	while (width--)
		sink_text(sink, "=");
}

#define EACH_TEXT(i, table)                                                                        \
	for (size_t i = 0; (i) < TABLE_MAX_TEXTS && (table)->texts[i].key; (i)++)

/// In columns, as far as what comes `before` each leaves room.
static void print_texts(const struct table *table, const char *before, const char *const *texts)
{
	EACH_TEXT(i, table) {
		sink_printf(table->sink, "%*s  ", TEXT_WIDTH - (int)MIN(strlen(before), TEXT_WIDTH),
			    "");
		sink_escaped(table->sink, before = texts[i]);
	}
}

static void print_text_header(const struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++)
		sink_printf(table->sink, "  %*s", table->columns[i].width, table->columns[i].title);
	sink_printf(table->sink, "  %s%s", table->name_title,
		    table->has_sources ? " [Source]" : "");
	if (table->group_title) {
		sink_text(table->sink, ", by ");
		sink_escaped(table->sink, table->group_title);
	}
	print_texts(table, table->name_title,
		    (const char *[]){ table->texts[0].title, table->texts[1].title });
	sink_text(table->sink, "\n");
	for (size_t i = 0; i < table->column_count; i++)
		print_rule(table->sink, table->columns[i].width);
	print_rule(table->sink, table->texts[0].key ? TEXT_WIDTH : NAME_WIDTH);
	EACH_TEXT(i, table)
		print_rule(table->sink, TEXT_WIDTH);
	sink_text(table->sink, "\n");
}

void table_begin(struct table *table)
{
	if (table->format == FORMAT_TEXT) {
		print_text_header(table);
	} else if (table->format == FORMAT_CSV) {
		for (size_t i = 0; i < table->column_count; i++)
			sink_printf(table->sink, "%s,", table->columns[i].key);
		sink_printf(table->sink, "%s%s%s%s", table->name_key,
			    table->has_suffixes ? ",suffix" : "",
			    table->has_sources ? ",source" : "", table->group_title ? ",by" : "");
		EACH_TEXT(i, table)
			sink_printf(table->sink, ",%s", table->texts[i].key);
		sink_text(table->sink, "\n");
	} else {
		sink_text(table->sink, "[");
	}
}

static uint64_t magnitude(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static void print_text_change(struct sink *sink, const struct table_column *column, int64_t change)
{
	char text[2 * NUMBER_SIZE] = "";
	const char *sign = change < 0 ? "-" : "+";
	if (column->type == CELL_TIME_CHANGE) {
		char duration[NUMBER_SIZE];
		*put_duration(duration, magnitude(change), false) = 0;
		snprintf(text, sizeof(text), "%s%s", change ? sign : "",
			 duration + strspn(duration, " "));
	} else if (column->type == CELL_COUNT_CHANGE) {
		snprintf(text, sizeof(text), "%+" PRId64, change);
	} else if (change == NO_PERCENT) {
		snprintf(text, sizeof(text), "new");
	} else {
		snprintf(text, sizeof(text), "%+.2f%%", (double)change / 100);
	}
	bool colored = sink->color && change;
	sink_printf(sink, "%s%*s%s",
		    !colored				 ? ""
		    : change > 0 || change == NO_PERCENT ? ANSI_RED
							 : ANSI_GREEN,
		    column->width, text, colored ? ANSI_RESET : "");
}

void table_print_cell(struct sink *sink, const struct table_column *column, int64_t cell)
{
	size_t width = (size_t)column->width;
	char *at = sink_reserve(sink, width + NUMBER_SIZE);
	if (column->type == CELL_COUNT)
		sink_commit(sink, put_decimal(at, (uint64_t)cell, width));
	else if (column->type == CELL_TIME)
		sink_commit(sink, put_duration(put_spaces(at, width - DURATION_WIDTH),
					       (uint64_t)cell, sink->color));
	else if (column->type == CELL_TIMESTAMP)
		sink_printf(sink, "%*s", column->width,
			    cell ? timestamp_text((uint64_t)cell).text : "");
	else
		print_text_change(sink, column, cell);
}

static void print_plain_cell(const struct table *table, enum cell_type type, int64_t cell)
{
	if (type != CELL_PERCENT_CHANGE)
		sink_printf(table->sink, "%" PRId64, cell);
	else if (cell != NO_PERCENT)
		sink_printf(table->sink, "%.2f", (double)cell / 100);
	else if (table->format == FORMAT_JSON)
		sink_text(table->sink, "null");
}

static void print_text_row(const struct table *table, const int64_t *cells, struct row_name name)
{
	struct sink *sink = table->sink;
	sink_text(sink, "  ");
	for (size_t i = 0; i < table->column_count; i++) {
		table_print_cell(sink, &table->columns[i], cells[i]);
		sink_text(sink, table->lower_bounds >> i & 1 ? "+ " : "  ");
	}
	sink_escaped(sink, name.name);
	sink_text(sink, *name.suffix ? " " : "");
	sink_escaped(sink, name.suffix);
	if (*name.source) {
		sink_text(sink, " [");
		sink_escaped(sink, name.source);
		sink_text(sink, "]");
	}
	if (name.group && *name.group) {
		sink_text(sink, "  ");
		sink_escaped(sink, name.group);
	}
	print_texts(table, name.name, name.texts);
	sink_text(sink, "\n");
}

static void print_csv_row(const struct table *table, const int64_t *cells, struct row_name name)
{
	for (size_t i = 0; i < table->column_count; i++) {
		print_plain_cell(table, table->columns[i].type, cells[i]);
		sink_text(table->sink, ",");
	}
	quote_csv(table->sink, name.name);
	if (table->has_suffixes) {
		sink_text(table->sink, ",");
		quote_csv(table->sink, name.suffix);
	}
	if (table->has_sources) {
		sink_text(table->sink, ",");
		quote_csv(table->sink, name.source);
	}
	if (table->group_title) {
		sink_text(table->sink, ",");
		quote_csv(table->sink, name.group);
	}
	EACH_TEXT(i, table) {
		sink_text(table->sink, ",");
		quote_csv(table->sink, name.texts[i]);
	}
	sink_text(table->sink, "\n");
}

static void print_json_row(const struct table *table, const int64_t *cells, struct row_name name)
{
	struct sink *sink = table->sink;
	sink_text(sink, table->row_count ? ",\n{" : "\n{");
	for (size_t i = 0; i < table->column_count; i++) {
		sink_printf(sink, "\"%s\":", table->columns[i].key);
		print_plain_cell(table, table->columns[i].type, cells[i]);
		sink_text(sink, ",");
	}
	sink_printf(sink, "\"%s\":", table->name_key);
	quote_json(sink, name.name);
	if (table->has_suffixes) {
		sink_text(sink, ",\"suffix\":");
		quote_json(sink, name.suffix);
	}
	if (table->has_sources) {
		sink_text(sink, ",\"source\":");
		quote_json(sink, name.source);
	}
	if (table->group_title) {
		sink_text(sink, ",\"by\":");
		quote_json(sink, name.group);
	}
	EACH_TEXT(i, table) {
		sink_printf(sink, ",\"%s\":", table->texts[i].key);
		quote_json(sink, name.texts[i]);
	}
	sink_text(sink, "}");
}

void table_row(struct table *table, const int64_t *cells, struct row_name name)
{
	if (table->format == FORMAT_TEXT)
		print_text_row(table, cells, name);
	else if (table->format == FORMAT_CSV)
		print_csv_row(table, cells, name);
	else
		print_json_row(table, cells, name);
	table->row_count++;
}

void table_end(struct table *table)
{
	if (table->format == FORMAT_JSON)
		sink_text(table->sink, "\n]\n");
}

#include "cli/report_columns.h"

#include "cli/option_values.h"
#include "output/line.h"

enum { KEY_AVG_TOTAL = FIRST_LONG_KEY, KEY_AVG_SELF };

static struct error *take_order(struct invocation *invocation, void *target, int key,
				const char *value)
{
	struct report_columns *columns = target;
	if (key == 's') {
		columns->keys = value;
	} else {
		columns->averages = true;
		columns->time = key == KEY_AVG_SELF ? REPORT_SELF : REPORT_TOTAL;
	}
	return NULL;
}

static const struct argp_option order_options[] = {
	{ "sort", 's', "KEYS", 0, "Sort the report by these fields, or by func", 0 },
	{ "avg-total", KEY_AVG_TOTAL, NULL, 0, "Average, least and greatest total time of a call",
	  0 },
	{ "avg-self", KEY_AVG_SELF, NULL, 0, "The same for self time", 0 },
	{ 0 },
};

const struct option_group report_order_group = { NULL, order_options, take_order };

/// Spells out the short names in a list: `p99` becomes `total-p99`, and `calls` becomes `call`.
static char *spell_out(const struct report_columns *columns, bool tasks, const char *text)
{
	static const char *const statistics[] = { "avg", "min", "max", "median", "p99", "stdv" };
	struct buffer result = { 0 };
	if (*text == '+')
		buffer_append(&result, text++, 1);
	SCOPED(heap) char *copy = text_copy(text);
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		for (size_t i = 0; i < COUNT(statistics); i++)
			if (!strcmp(name, statistics[i]))
				buffer_printf(&result, "%s-", report_field_names[columns->time]);
		buffer_append_text(&result, strcmp(name, "calls") != 0 ? name
					    : tasks		       ? "func"
								       : "call");
		buffer_append_text(&result, rest ? "," : "");
	}
	return buffer_take_text(&result);
}

static struct error *resolve_keys(const struct report_columns *columns, const char *const *names,
				  struct report_options *report)
{
	SCOPED(heap) char *keys = spell_out(columns, report->tasks, columns->keys);
	report->key_count = 0;
	for (char *rest = keys, *name; (name = strsep(&rest, ","));) {
		unsigned key = REPORT_NAME;
		if (report->key_count == REPORT_MAX_KEYS)
			return error_new("-s takes at most %d keys", REPORT_MAX_KEYS);
		if (strcmp(name, "name") != 0 && (report->tasks || strcmp(name, "func") != 0))
			TRY(parse_choice("-s", name, names, &key));
		key = key == REPORT_SUFFIX ? REPORT_NAME : key;
		report->keys[report->key_count++] = key;
		// An order by a column that is not there would look like none.
		if (key != REPORT_NAME && !columns->fields)
			report->fields |= 1u << key;
	}
	return NULL;
}

static struct error *resolve_fields(const struct report_columns *columns, const char *text,
				    const char *const *names, struct report_options *report)
{
	SCOPED(heap) char *fields = spell_out(columns, report->tasks, text);
	TRY(parse_fields("-f", fields, names, &report->fields));
	// `all` leaves these out.
	for (unsigned field = REPORT_TIMESTAMPS; field <= REPORT_SUFFIX; field++)
		report->fields &= strstr(fields, report_field_names[field]) ? ~0u : ~(1u << field);
	return NULL;
}

struct error *report_columns_resolve(const struct report_columns *columns,
				     struct report_options *report)
{
	const char *const *names = report->tasks ? task_field_names : report_field_names;
	if (!report->fields)
		report->fields = report->tasks ? DEFAULT_TASK_FIELDS : DEFAULT_REPORT_FIELDS;
	report->key_count = 1;
	if (columns->averages) {
		report->fields = (1u << STAT_AVG | 1u << STAT_MIN | 1u << STAT_MAX)
				 << columns->time;
		report->keys[0] = columns->time + STAT_AVG;
	}
	// The last one holds, so that the command line overrides a file of options.
	const char *const *last = columns->fields;
	while (last && last[1])
		last++;
	if (last)
		TRY(resolve_fields(columns, *last, names, report));
	return columns->keys ? resolve_keys(columns, names, report) : NULL;
}

static bool are_fields_of(const char *text, const char *const *names)
{
	SCOPED(error) struct error *error = parse_fields("-f", text, names, &(unsigned){ 0 });
	return !error;
}

void report_columns_forget_replay_fields(struct invocation *invocation,
					 struct report_columns *columns, const char *const *names)
{
	for (const char *const *text = TAKE(columns->fields); text && *text; text++) {
		if (!are_fields_of(*text, line_field_names) || are_fields_of(*text, names))
			list_append(invocation, &columns->fields, *text);
	}
}

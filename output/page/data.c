/// The page's figures as JSON. Rows are arrays, whose members model.js names. Times count from the
/// start of the recording, and a function is its index among the profile's methods.
#include "output/flame.h"
#include "output/function.h"
#include "output/page/figures.h"
#include "output/quote.h"
#include "output/slow_survey.h"

#include <inttypes.h>

static uint64_t since_start(const struct reader *reader, uint64_t time)
{
	return time - MIN(reader->start_time, time);
}

/// Ends an array, with one more member if there is a text.
static void end_with_text(const char *text, struct sink *sink)
{
	if (text) {
		sink_text(sink, ",");
		quote_json(sink, text);
	}
	sink_text(sink, "]");
}

/// Its first bucket that is not empty, and then the counts up to the last such.
static void print_histogram(const struct slow_study *study, struct sink *sink)
{
	size_t first = 0, end = SLOW_BUCKETS;
	while (!study->buckets[first])
		first++;
	while (!study->buckets[end - 1])
		end--;
	sink_printf(sink, "[%zu", first);
	for (size_t i = first; i < end; i++)
		sink_printf(sink, ",%" PRIu64, study->buckets[i]);
	sink_text(sink, "]");
}

static void print_study(struct slow_study *study, struct sink *sink)
{
	struct spread *spread = &study->spread;
	sink_printf(sink, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", spread_mean(spread),
		    spread_quantile(spread, 50), spread_quantile(spread, 99));
	print_histogram(study, sink);
	VEC_EACH(call, &study->calls) {
		sink_printf(sink, ",[%" PRIu32 ",%" PRIu32 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
			    call->thread->id, call->depth, since_start(study->reader, call->start),
			    call->end - call->start, call->total);
		end_with_text(call->text, sink);
	}
}

static void print_methods(const struct page_figures *figures, struct sink *sink)
{
	const struct profile *profile = &figures->profile;
	const struct reader *reader = profile->reader;
	sink_text(sink, "\"methods\":[");
	VEC_EACH(method, &profile->methods) {
		bool is_top = method == profile->methods.items;
		sink_text(sink, is_top ? "\n[" : ",\n[");
		const struct trace_name *name = &reader->names.items[method->name];
		quote_json(sink, is_top ? method->label : name->text);
		sink_text(sink, ",");
		quote_json(sink, is_top ? "" : name_suffix(name));
		sink_text(sink, ",");
		quote_json(sink,
			   is_top ? "" : module_name(reader, function_named(reader, method->name)));
		sink_printf(sink, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%u,%d",
			    method->inclusive, method->exclusive, method->calls,
			    method->recursive_calls, flame_hue(reader, method->name),
			    name->partial == PARTIAL_TOTAL_AND_CALLS
				    ? 2
				    : name->partial == PARTIAL_TOTAL);
		if (!is_top && figures->studies.items[method->name])
			print_study(figures->studies.items[method->name], sink);
		sink_text(sink, "]");
	}
	sink_text(sink, "],\n\"buckets\":[0");
	for (size_t i = 1; i <= SLOW_BUCKETS; i++)
		sink_printf(sink, ",%g", (double)slow_bucket_start(i));
	sink_text(sink, "],\n");
}

static void print_links(const char *key, const profile_links *links, struct sink *sink)
{
	sink_printf(sink, "\"%s\":[", key);
	VEC_EACH(link, links)
		sink_printf(sink, "%s[%" PRIu32 ",%" PRIu32 ",%d,%" PRIu64 ",%" PRIu64 "]",
			    link == links->items ? "" : ",", link->method, link->other,
			    link->recursive, link->time, link->calls);
	sink_text(sink, "],\n");
}

static void print_groups(const char *key, const profile_groups *groups, struct sink *sink)
{
	sink_printf(sink, "\"%s\":[", key);
	VEC_EACH(group, groups) {
		sink_text(sink, group == groups->items ? "[" : ",[");
		quote_json(sink, group->name);
		VEC_EACH(index, &group->methods)
			sink_printf(sink, ",%" PRIu32, *index);
		sink_text(sink, "]");
	}
	sink_text(sink, "],\n");
}

static void print_threads(const struct summary *summary, struct sink *sink)
{
	sink_text(sink, "\"threads\":[");
	VEC_EACH(row, &summary->threads) {
		const struct trace_thread *thread = row->thread;
		sink_text(sink, row == summary->threads.items ? "[" : ",[");
		quote_json(sink, thread->name);
		sink_printf(sink,
			    ",%d,%d,%" PRIu32 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64
			    ",%" PRIu64 ",%" PRIu64,
			    thread->tid, thread->pid, thread->id,
			    since_start(summary->reader, row->first_time),
			    row->last_time - row->first_time, row->elapsed, row->total, row->calls,
			    row->waited);
		end_with_text(thread->command_line, sink);
	}
	sink_text(sink, "],\n");
}

/// Starts a block's array. To save digits, its start counts from that of the block before.
static void print_block(const struct timeline_block *block, bool is_first, uint64_t *last_start,
			struct sink *sink)
{
	sink_printf(sink, "%s[%" PRIu32 ",%" PRId64 ",%" PRIu64 ",%" PRIu64, is_first ? "" : ",",
		    block->depth, (int64_t)(block->start - *last_start), block->end - block->start,
		    block->left_out);
	*last_start = block->start;
}

static void print_row(const struct profile *profile, const struct timeline_row *row,
		      struct sink *sink)
{
	sink_printf(sink, "[%" PRIu32 ",[", row->thread->id);
	uint64_t last_start = profile->reader->start_time;
	VEC_EACH(call, &row->calls) {
		print_block(&call->block, call == row->calls.items, &last_start, sink);
		sink_printf(sink, ",%" PRIu32, profile->index_of_name[call->name]);
		end_with_text(call->caption, sink);
	}
	sink_text(sink, "],[");
	VEC_EACH(run, &row->runs) {
		print_block(&run->block, run == row->runs.items, &last_start, sink);
		sink_printf(sink, ",%" PRIu64 ",%zu", run->calls, run->function_count);
		for (size_t i = 0; i < MIN(run->function_count, TIMELINE_RUN_NAMES); i++)
			sink_printf(sink, ",%" PRIu32 ",%" PRIu64,
				    profile->index_of_name[run->members[i].name],
				    run->members[i].calls);
		sink_text(sink, "]");
	}
	sink_text(sink, "]");
	end_with_text(command_line_of(profile->reader, row->thread), sink);
}

void page_figures_print(const struct page_figures *figures, const struct page_options *options,
			struct sink *sink)
{
	const struct profile *profile = &figures->profile;
	sink_text(sink, "{\"path\":");
	quote_json(sink, options->trace_path);
	sink_printf(sink,
		    ",\"onCpu\":%d,\"rawTime\":%d,\"total\":%" PRIu64 ",\"lost\":%" PRIu64 ",\n",
		    options->walk->on_cpu, options->walk->raw_time, profile->total,
		    figures->summary.lost);
	print_methods(figures, sink);
	print_links("callers", &profile->callers, sink);
	print_links("callees", &profile->callees, sink);
	print_groups("classes", &profile->classes, sink);
	print_groups("names", &profile->method_names, sink);
	print_threads(&figures->summary, sink);
	sink_printf(sink, "\"shortest\":%" PRIu64 ",\"deepest\":%d,\"isCut\":%d,\"timeline\":[",
		    figures->timeline.shortest, TIMELINE_MAX_DEPTH, figures->timeline.is_cut);
	VEC_EACH(row, &figures->timeline.rows) {
		sink_text(sink, row == figures->timeline.rows.items ? "\n" : ",\n");
		print_row(profile, row, sink);
	}
	sink_text(sink, "]}");
}

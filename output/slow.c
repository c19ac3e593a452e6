/// After the survey, the slowest calls and some typical ones are read again, for their values and
/// their trees.
#include "output/slow_survey.h"

#include "output/call_tree.h"
#include "output/number.h"
#include "output/summary.h"

#include <inttypes.h>
#include <stdio.h>

enum { BAR_WIDTH = 30, MOST_PATH_STEPS = 12 };

/// The function's own node, in the tree of one call.
enum { CALL_NODE = 1 };

struct examined {
	struct slow_call *call;
	struct call_tree tree;
};

struct examination {
	const struct slow_study *study;
	const struct walk_options *options;
	struct line_printer *printer;
};

static uint64_t key_of(const struct trace_thread *thread, uint64_t start)
{
	return hash_bytes((const uint64_t[]){ thread->id, start }, 2 * sizeof(start));
}

/// Goes on from the call's first step to its last.
static void read_call(const struct examination *examination, struct walker *walker,
		      const struct step *step, struct examined *out)
{
	struct line line = line_from_step(step);
	SCOPED(heap) uint8_t *arguments = (uint8_t *)values_copy(line.arguments).bytes;
	uint32_t depth = step->depth;
	for (; step; step = walker_next(walker)) {
		struct step inner = *step;
		inner.depth -= depth;
		call_tree_add(&out->tree, examination->study->reader, &inner);
		if (!inner.depth && (step->kind == STEP_LEAVE || step->kind == STEP_LEAF))
			break;
	}
	line = (struct line){ STEP_LEAF,
			      line.thread,
			      .function = line.function,
			      .closing = out->call->closing,
			      .arguments = { arguments, line.arguments.size },
			      .result = step ? step->result : (struct values){ 0 } };
	struct sink text = { .fd = -1 };
	line_print(examination->printer, &line, &text);
	text.buffer.size -= strlen("\n");
	text.buffer.size -= text.buffer.bytes[text.buffer.size - 1] == ';';
	if (out->call->opening)
		sink_printf(&text, " /* %s */", opening_name(out->call->opening));
	free(out->call->text);
	out->call->text = buffer_take_text(&text.buffer);
}

/// Reads these calls in one walk.
static struct error *examine(const struct examination *examination, struct examined *calls,
			     size_t count)
{
	const struct slow_study *study = examination->study;
	struct walk_options options = *examination->options;
	const int tids[] = { calls->call->thread->tid, 0 };
	SCOPED(map) struct map wanted = { 0 };
	options.from = (struct time_bound){ .given = true, .time = UINT64_MAX };
	options.to = (struct time_bound){ .given = true };
	options.tids = count == 1 ? tids : options.tids;
	for (struct examined *one = calls; one < calls + count; one++) {
		options.from.time = MIN(options.from.time, one->call->start);
		options.to.time = MAX(options.to.time, one->call->end);
		map_put_pointer(&wanted, key_of(one->call->thread, one->call->start), one);
	}
	SCOPED(walker) struct walker *walker = NULL;
	TRY(walker_new(study->reader, &options, TOTALS_WALK, &walker));
	for (const struct step *step; wanted.count && (step = walker_next(walker));) {
		if ((step->kind != STEP_ENTER && step->kind != STEP_LEAF) ||
		    study->reader->functions.items[step->frame->function].name != study->name)
			continue;
		struct examined *one = map_get_pointer(&wanted, key_of(step->thread, step->time));
		if (!one || one->call->opening != step->frame->opening)
			continue;
		map_remove(&wanted, key_of(step->thread, step->time));
		read_call(examination, walker, step, one);
	}
	return NULL;
}

/// The mean of some calls.
struct typical {
	struct call_tree tree;
	uint64_t count;
};

/// A call that is less than this part longer than a typical one is explained by its own time.
enum { LEAST_EXTRA_PART = 12 };

static int64_t extra_time(const struct typical *typical, const struct call_node *node,
			  uint32_t twin, bool is_self)
{
	const struct call_node *usual = &typical->tree.nodes.items[twin];
	return (int64_t)((is_self ? node->self : node->total) -
			 (is_self ? usual->self : usual->total) / MAX(typical->count, 1));
}

/// Goes down the call's tree for as long as one callee has most of the extra time. NULL if it has
/// next to none.
static char *find_cause(const struct reader *reader, const struct slow_call *call,
			const struct call_tree *tree, struct typical *typical)
{
	const struct call_node *nodes = tree->nodes.items;
	if (tree->nodes.count <= CALL_NODE)
		return NULL;
	SCOPED(vec) node_list path = { 0 };
	uint32_t node = CALL_NODE, twin = call_tree_child(&typical->tree, 0, nodes[node].name);
	int64_t extra = extra_time(typical, &nodes[node], twin, false), whole = extra;
	if (typical->count && extra < (int64_t)(nodes[node].total / LEAST_EXTRA_PART))
		return NULL;
	for (;;) {
		uint32_t best = 0, best_twin = 0;
		int64_t most = 0, own = extra_time(typical, &nodes[node], twin, true);
		for (uint32_t child = nodes[node].first_child; child;
		     child = nodes[child].next_sibling) {
			uint32_t other = call_tree_child(&typical->tree, twin, nodes[child].name);
			if (extra_time(typical, &nodes[child], other, false) > most) {
				best = child;
				best_twin = other;
				most = extra_time(typical, &nodes[child], other, false);
			}
		}
		if (!best || most < own || (path.count && most < whole / 2)) {
			extra = path.count ? extra : own;
			break;
		}
		VEC_PUSH(&path, best);
		node = best;
		twin = best_twin;
		extra = most;
		whole = path.count == 1 ? MIN(whole, most) : whole;
	}
	if (extra <= 0)
		return NULL;
	struct sink text = { .fd = -1 };
	sink_printf(&text, "%s%s in ", typical->count ? "+" : "",
		    duration_text((uint64_t)extra).text);
	for (size_t i = 0; i < path.count; i++) {
		bool is_left_out = i >= MOST_PATH_STEPS / 2 && i + MOST_PATH_STEPS / 2 < path.count;
		if (!is_left_out || i == MOST_PATH_STEPS / 2) {
			sink_text(&text, i ? " > " : "");
			sink_escaped(
				&text,
				is_left_out ? "..."
					    : reader->names.items[nodes[path.items[i]].name].label);
		}
	}
	uint64_t calls = nodes[node].calls;
	uint64_t usual = typical->tree.nodes.items[twin].calls / MAX(typical->count, 1);
	if (!path.count)
		sink_text(&text, call->thread->is_goroutine ? "its own code or its waits"
							    : "its own code");
	else if (calls > 2 * MAX(usual, 1))
		sink_printf(&text,
			    typical->count ? " (%" PRIu64 " calls, against %" PRIu64 ")"
					   : " (%" PRIu64 " calls)",
			    calls, usual);
	return buffer_take_text(&text.buffer);
}

/// A trace may hold only slow calls, and then the typical one is slow too.
static char *explain(const struct reader *reader, const struct slow_call *call,
		     const struct call_tree *tree, struct typical *typical)
{
	char *cause = find_cause(reader, call, tree, typical);
	struct typical none = { 0 };
	call_tree_init(&none.tree);
	cause = cause ? cause : find_cause(reader, call, tree, &none);
	call_tree_deinit(&none.tree);
	return cause;
}

struct error *slow_study_make(struct slow_study *study, struct walker *walker,
			      const struct walk_options *options, const struct line_style *style)
{
	struct slow_call examples[SLOW_MOST_TYPICAL];
	size_t example_count = slow_survey(study, walker, examples),
	       slow_count = study->calls.count;
	if (!slow_count)
		return NULL;
	SCOPED(heap) struct examined *all = mem_zeroed(slow_count + example_count, sizeof(*all));
	size_t count = 0;
	VEC_EACH(call, &study->calls)
		all[count++].call = call;
	// A typical call may be among the slowest, and is then read only once.
	size_t places[SLOW_MOST_TYPICAL] = { 0 };
	for (size_t i = 0; i < example_count; i++) {
		for (places[i] = 0;
		     places[i] < count && (all[places[i]].call->thread != examples[i].thread ||
					   all[places[i]].call->start != examples[i].start);)
			places[i]++;
		if (places[i] == count)
			all[count++].call = &examples[i];
	}
	for (size_t i = 0; i < count; i++)
		call_tree_init(&all[i].tree);

	struct line_style bare = *style;
	bare.fields = 0;
	SCOPED(line_printer) struct line_printer *printer = line_printer_new(study->reader, &bare);
	struct error *error = NULL;
	size_t together = walker_can_seek(walker) ? 1 : count;
	for (size_t i = 0; i < count && !error; i += together)
		error = examine(&(struct examination){ study, options, printer }, all + i,
				together);

	struct typical typical = { .count = study->spread.count > 1 ? example_count : 0 };
	call_tree_init(&typical.tree);
	for (size_t i = 0; i < typical.count; i++)
		call_tree_merge(&typical.tree, 0, &all[places[i]].tree, 0);
	for (size_t i = 0; i < count; i++) {
		if (i < slow_count)
			all[i].call->cause =
				explain(study->reader, all[i].call, &all[i].tree, &typical);
		else
			free(all[i].call->text);
		call_tree_deinit(&all[i].tree);
	}
	call_tree_deinit(&typical.tree);
	return error;
}

static void print_bound(struct sink *sink, uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s " };
	size_t unit = 0;
	for (; ns >= 1000 && unit + 1 < COUNT(units); unit++)
		ns /= 1000;
	sink_printf(sink, "%4" PRIu64 " %s", ns, units[unit]);
}

void slow_print_summary(struct slow_study *study, struct sink *sink)
{
	struct spread *spread = &study->spread;
	sink_escaped(sink, study->reader->names.items[study->name].label);
	uint64_t calls = spread->count - study->resumed;
	sink_printf(sink, ": %" PRIu64 " call%s", calls, calls == 1 ? "" : "s");
	if (study->resumed)
		sink_printf(sink, " and %" PRIu64 " resumed", study->resumed);
	if (study->nested)
		sink_printf(sink, " with %" PRIu64 " more inside", study->nested);
	sink_printf(sink, ", median %s, p99 %s, max %s\n",
		    duration_text(spread_quantile(spread, 50)).text,
		    duration_text(spread_quantile(spread, 99)).text,
		    duration_text(spread->max).text);
	uint64_t most = 1, left = spread->count;
	for (size_t i = 0; i < SLOW_BUCKETS; i++)
		most = MAX(most, study->buckets[i]);
	int width = snprintf(NULL, 0, "%" PRIu64, most);
	for (size_t i = 0; i < SLOW_BUCKETS && left; i++) {
		uint64_t count = study->buckets[i];
		if (!count) {
			sink_text(sink, i && study->buckets[i - 1] ? "          ...\n" : "");
			continue;
		}
		left -= count;
		sink_text(sink, "  ");
		print_bound(sink, slow_bucket_start(i));
		sink_text(sink, " ..");
		print_bound(sink, slow_bucket_start(i + 1));
		sink_printf(sink, "  %*" PRIu64 "  ", width, count);
		for (uint64_t bar = 0; bar * most < count * BAR_WIDTH; bar++)
			sink_text(sink, "#");
		sink_text(sink, "\n");
	}
}

void slow_print_call(const struct slow_study *study, const struct slow_call *call,
		     struct sink *sink)
{
	uint64_t origin = MIN(study->reader->start_time, call->start);
	uint64_t from = (call->start - origin) / NS_PER_US,
		 to = (call->end - origin) / NS_PER_US + 1;
	print_duration_column(sink, 1, call->total, true);
	sink_printf(sink,
		    "  [%6d]  %s   -r %" PRIu64 ".%03" PRIu64 "ms~%" PRIu64 ".%03" PRIu64 "ms\n",
		    call->thread->tid, call->text ? call->text : "?", from / 1000, from % 1000,
		    to / 1000, to % 1000);
	if (call->cause)
		sink_printf(sink, "%*s%s\n", DURATION_WIDTH + 3, "", call->cause);
}

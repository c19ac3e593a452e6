/// The Firefox Profiler's processed format, in a version that it upgrades by itself. Each stretch
/// of a call's self time is a sample that weighs its length, and a call with values is a marker
/// too. A table is an object of columns, and each thread has its own.
#include "output/call_tree.h"
#include "output/captions.h"
#include "output/dump/dump.h"
#include "output/dump/stretches.h"
#include "output/function.h"
#include "output/lengths.h"
#include "output/number.h"
#include "output/quote.h"

#include <inttypes.h>

/// The profiler reads its file as one string, of which Chromium allows 512 MB.
enum { MOST_SAMPLES = 2000000, MOST_MARKERS = 100000, CAPTION_LIMIT = 400 };

/// What any thread may have, beyond its share of MOST_SAMPLES.
enum { SPARE_SAMPLES = 16 };

enum { PHASE_INSTANT, PHASE_INTERVAL };
enum { CATEGORY_OTHER, CATEGORY_PROGRAM, CATEGORY_LIBRARY, CATEGORY_KERNEL, CATEGORY_WAIT };

struct marker {
	uint64_t start, end;
	const char *name;
	char *text;
	bool is_instant;
};

/// The tables of the thread that is being walked.
struct tables {
	struct call_tree tree; ///< Its nodes but the root are the stacks.
	struct stretches samples;
	VEC(struct marker) markers;
	VEC(uint32_t) names;	   ///< Of its functions. Each has one frame.
	VEC(const char *) modules; ///< Its resources.
	VEC(const char *) strings;
	struct map name_places, module_places, string_places; ///< Plus one.
	struct stretch current;
	uint64_t first_time, clock; ///< At the thread's start, and at that of `current`.
};

struct firefox {
	const struct dump_job *job;
	struct captions captions;
	struct tables tables;
	uint64_t *step_counts, step_count; ///< By a thread's index, and of all.
	struct map process_names;
	uint64_t shortest_marker;
	uint64_t widest_window;
	bool has_threads, is_cut;
};

static void tables_deinit(struct tables *tables)
{
	call_tree_deinit(&tables->tree);
	stretches_deinit(&tables->samples);
	VEC_EACH(marker, &tables->markers)
		free(marker->text);
	VEC_FREE(&tables->markers);
	VEC_FREE(&tables->names);
	VEC_FREE(&tables->modules);
	VEC_FREE(&tables->strings);
	map_deinit(&tables->name_places);
	map_deinit(&tables->module_places);
	map_deinit(&tables->string_places);
	*tables = (struct tables){ 0 };
}

/// The place of `item` in `vec`, where it is added if `places` does not know its `key`.
#define PLACE_OF(vec, places, key, item)                                                           \
	({                                                                                         \
		if (!map_get(places, key)) {                                                       \
			VEC_PUSH(vec, item);                                                       \
			map_put(places, key, (vec)->count);                                        \
		}                                                                                  \
		(int64_t) map_get(places, key) - 1;                                                \
	})

/// -1 for NULL.
static int64_t string_of(struct tables *tables, const char *text)
{
	return text ? PLACE_OF(&tables->strings, &tables->string_places, (uintptr_t)text, text)
		    : -1;
}

static int64_t frame_of(struct tables *tables, uint32_t name)
{
	return PLACE_OF(&tables->names, &tables->name_places, (uint64_t)name + 1, name);
}

static int64_t resource_of(struct tables *tables, const char *module)
{
	return PLACE_OF(&tables->modules, &tables->module_places,
			hash_bytes(module, strlen(module)), module);
}

static int category_of(const struct reader *reader, uint32_t name)
{
	const struct trace_function *function = function_named(reader, name);
	if (function->kind)
		return function->kind == KIND_SYSCALL ? CATEGORY_KERNEL
		       : function->kind == KIND_PROBE ? CATEGORY_OTHER
						      : CATEGORY_WAIT;
	return !function->library && reader->modules.items[function->module].is_program
		       ? CATEGORY_PROGRAM
		       : CATEGORY_LIBRARY;
}

/// A negative one is null.
static void print_number(struct sink *sink, int64_t number)
{
	if (number < 0)
		sink_text(sink, "null");
	else
		sink_commit(sink,
			    put_decimal(sink_reserve(sink, NUMBER_SIZE), (uint64_t)number, 0));
}

static void print_ms(struct sink *sink, uint64_t ns)
{
	print_number(sink, (int64_t)(ns & INT64_MAX));
	sink_text(sink, ns ? "e-6" : "");
}

static void print_time(const struct dump_job *job, uint64_t time)
{
	print_ms(job->sink, time - MIN(job->reader->start_time, time));
}

static void print_caption(struct sink *sink, const char *text)
{
	sink_text(sink, "{\"type\":\"Call\",\"text\":");
	quote_json(sink, text);
	sink_text(sink, "}");
}

/// Prints a column, with `statement` for each row `i`.
#define COLUMN(sink, key, count, statement)                                                        \
	do {                                                                                       \
		sink_text(sink, ",\"" key "\":[");                                                 \
		for (size_t i = 0; i < (count); i++) {                                             \
			sink_text(sink, i ? "," : "");                                             \
			statement; /* NOLINT(bugprone-macro-parentheses) */                        \
		}                                                                                  \
		sink_text(sink, "]");                                                              \
	} while (0)

#define NUMBERS(sink, key, count, value) COLUMN(sink, key, count, print_number(sink, value))

/// Ends the table before, and starts one whose columns all have the same value in each row.
/// `constants` holds pairs of a key and a value, and ends in NULL.
static void next_table(struct sink *sink, const char *name, size_t count,
		       const char *const *constants)
{
	sink_printf(sink, "},\n\"%s\":{\"length\":%zu", name, count);
	for (; *constants; constants += 2) {
		sink_printf(sink, ",\"%s\":[", constants[0]);
		for (size_t i = 0; i < count; i++) {
			sink_text(sink, i ? "," : "");
			sink_text(sink, constants[1]);
		}
		sink_text(sink, "]");
	}
}

#define NEXT_TABLE(sink, name, count, ...)                                                         \
	next_table(sink, name, count, (const char *const[]){ __VA_ARGS__, NULL })

static void print_samples(const struct dump_job *job, const struct stretches *stretches)
{
	struct sink *sink = job->sink;
	const struct stretch *samples = stretches->list.items;
	size_t count = stretches->list.count;
	sink_printf(sink, ",\n\"samples\":{\"length\":%zu,\"weightType\":\"tracing-ms\"", count);
	NUMBERS(sink, "stack", count, (int64_t)samples[i].node - 1);
	COLUMN(sink, "time", count, print_time(job, samples[i].start));
	COLUMN(sink, "weight", count, print_ms(sink, samples[i].node ? samples[i].length : 0));
}

static void print_markers(const struct dump_job *job, struct tables *tables)
{
	struct sink *sink = job->sink;
	const struct marker *markers = tables->markers.items;
	size_t count = tables->markers.count;
	NEXT_TABLE(sink, "markers", count, "category", "0");
	NUMBERS(sink, "name", count, string_of(tables, markers[i].name));
	NUMBERS(sink, "phase", count, markers[i].is_instant ? PHASE_INSTANT : PHASE_INTERVAL);
	COLUMN(sink, "startTime", count, print_time(job, markers[i].start));
	COLUMN(sink, "endTime", count, print_time(job, markers[i].end));
	COLUMN(sink, "data", count, print_caption(sink, markers[i].text));
}

static void print_stacks(const struct dump_job *job, struct tables *tables)
{
	struct sink *sink = job->sink;
	const struct call_node *stacks = tables->tree.nodes.items + 1;
	size_t count = tables->tree.nodes.count - 1;
	NEXT_TABLE(sink, "stackTable", count, "subcategory", "0");
	NUMBERS(sink, "prefix", count, (int64_t)stacks[i].parent - 1);
	NUMBERS(sink, "frame", count, frame_of(tables, stacks[i].name));
	NUMBERS(sink, "category", count, category_of(job->reader, stacks[i].name));
}

static void print_frames(const struct dump_job *job, const struct tables *tables)
{
	struct sink *sink = job->sink;
	size_t count = tables->names.count;
	NEXT_TABLE(sink, "frameTable", count, "address", "-1", "inlineDepth", "0", "subcategory",
		   "0", "nativeSymbol", "null", "innerWindowID", "0", "implementation", "null",
		   "line", "null", "column", "null");
	NUMBERS(sink, "func", count, (int64_t)i);
	NUMBERS(sink, "category", count, category_of(job->reader, tables->names.items[i]));
}

static int64_t line_of(const struct trace_function *function)
{
	return function->file ? (int64_t)function->line : -1;
}

static void print_functions(const struct dump_job *job, struct tables *tables)
{
	struct sink *sink = job->sink;
	const struct reader *reader = job->reader;
	const uint32_t *names = tables->names.items;
	size_t count = tables->names.count;
	NEXT_TABLE(sink, "funcTable", count, "isJS", "false", "relevantForJS", "false",
		   "columnNumber", "null");
	NUMBERS(sink, "name", count, string_of(tables, reader->names.items[names[i]].label));
	NUMBERS(sink, "resource", count,
		resource_of(tables, module_name(reader, function_named(reader, names[i]))));
	NUMBERS(sink, "fileName", count, string_of(tables, function_named(reader, names[i])->file));
	NUMBERS(sink, "lineNumber", count, line_of(function_named(reader, names[i])));
}

/// Each table adds the rows that it refers to, to those that are printed after it.
static void print_tables(const struct dump_job *job, struct tables *tables)
{
	struct sink *sink = job->sink;
	print_samples(job, &tables->samples);
	print_markers(job, tables);
	print_stacks(job, tables);
	print_frames(job, tables);
	print_functions(job, tables);
	NEXT_TABLE(sink, "resourceTable", tables->modules.count, "lib", "null", "host", "null",
		   "type", "0");
	NUMBERS(sink, "name", tables->modules.count, string_of(tables, tables->modules.items[i]));
	NEXT_TABLE(sink, "nativeSymbols", 0, "libIndex", "", "address", "", "name", "",
		   "functionSize", "");
	sink_text(sink, "}");
	COLUMN(sink, "stringArray", tables->strings.count,
	       quote_json(sink, tables->strings.items[i]));
}

/// Looked up once for each process, which may have a great many goroutines.
static const char *process_name(struct firefox *firefox, const struct trace_thread *thread)
{
	const struct reader *reader = firefox->job->reader;
	const char *name = map_get_pointer(&firefox->process_names, (uint64_t)thread->pid);
	if (name && !thread->command_line)
		return name;
	name = command_line_of(reader, thread);
	name = name ? name : dump_process_name(reader, thread);
	map_put_pointer(&firefox->process_names, (uint64_t)thread->pid, name);
	return name;
}

static void print_thread(struct firefox *firefox, const struct step *last)
{
	const struct dump_job *job = firefox->job;
	const struct trace_thread *thread = last->thread;
	struct sink *sink = job->sink;
	sink_text(sink, firefox->has_threads ? ",\n{\"name\":" : "\n{\"name\":");
	quote_json(sink, thread->name);
	sink_text(sink, ",\"processName\":");
	quote_json(sink, process_name(firefox, thread));
	sink_printf(sink,
		    ",\"pid\":\"%d\",\"tid\":%" PRId64
		    ",\"isMainThread\":%s,\"processType\":\"default\",\"processStartupTime\":0,"
		    "\"processShutdownTime\":null,\"pausedRanges\":[],\"registerTime\":",
		    thread->pid, dump_thread_number(thread),
		    dump_thread_number(thread) == thread->pid ? "true" : "false");
	print_time(job, firefox->tables.first_time);
	sink_text(sink, ",\"unregisterTime\":");
	print_time(job, last->time);
	print_tables(job, &firefox->tables);
	sink_text(sink, "}");
	firefox->has_threads = true;
}

static void begin_thread(struct firefox *firefox, const struct step *step)
{
	uint64_t steps = firefox->step_counts[step->thread->index];
	double share = (double)MOST_SAMPLES / (double)MAX(firefox->step_count, MOST_SAMPLES);
	firefox->tables =
		(struct tables){ .samples.most = (size_t)((double)steps * share) + SPARE_SAMPLES,
				 .current.start = step->time,
				 .first_time = step->time,
				 .clock = step->clock };
	call_tree_init(&firefox->tables.tree);
	firefox->tables.tree.max_depth = DUMP_MAX_DEPTH;
}

static void move_to(struct tables *tables, const struct step *step, uint32_t node)
{
	tables->current.length = step->clock - tables->clock;
	if (tables->current.length || step->time > tables->current.start)
		stretches_add(&tables->samples, tables->current);
	tables->current = (struct stretch){ .start = step->time, .node = node };
	tables->clock = step->clock;
}

static void end_thread(struct firefox *firefox, const struct step *step)
{
	struct tables *tables = &firefox->tables;
	move_to(tables, step, 0);
	stretches_finish(&tables->samples);
	// A sample lasts until the next.
	VEC_PUSH(&tables->samples.list, tables->current);
	print_thread(firefox, step);
	firefox->widest_window = MAX(firefox->widest_window, tables->samples.window);
	firefox->is_cut |= tables->tree.cut;
	tables_deinit(tables);
}

static bool may_have_marker(const struct dump_job *job, const struct step *step)
{
	return step->kind == STEP_LEAVE && !job->options.no_args &&
	       job->reader->functions.items[step->frame->function].signature;
}

static void add_call(struct firefox *firefox, const struct step *step)
{
	const struct reader *reader = firefox->job->reader;
	struct tables *tables = &firefox->tables;
	call_tree_add(&tables->tree, reader, step);
	uint64_t node = step->kind == STEP_ENTER ? step->frame->data
			: step->depth		 ? step->frame[-1].data
						 : 0;
	move_to(tables, step, (uint32_t)node);
	if (may_have_marker(firefox->job, step) &&
	    step->end_time - step->frame->time >= firefox->shortest_marker) {
		char *text = captions_make(&firefox->captions, step, CAPTION_LIMIT);
		if (text)
			VEC_PUSH(&tables->markers,
				 (struct marker){
					 step->frame->time, step->end_time,
					 reader_function_name(reader, step->frame->function),
					 .text = text });
	}
	captions_follow(&firefox->captions, step);
}

static void add_step(struct firefox *firefox, const struct step *step)
{
	if (step->kind <= STEP_LEAVE)
		add_call(firefox, step);
	else if (step->kind == STEP_THREAD_BEGIN)
		begin_thread(firefox, step);
	else if (step->kind == STEP_THREAD_END)
		end_thread(firefox, step);
	else
		VEC_PUSH(&firefox->tables.markers,
			 (struct marker){ step->time, step->time,
					  step->kind == STEP_SIGNAL ? "signal" : "lost",
					  dump_note_name(firefox->job->reader, step), true });
}

static void survey(struct firefox *firefox)
{
	struct lengths lengths = { 0 };
	for (const struct step *step; (step = walker_next(firefox->job->walker));) {
		firefox->step_counts[step->thread->index]++;
		firefox->step_count++;
		if (may_have_marker(firefox->job, step))
			lengths_add(&lengths, step);
	}
	firefox->shortest_marker = lengths_threshold(&lengths, MOST_MARKERS);
}

static void print_meta(const struct dump_job *job)
{
	static const char *const categories[][2] = {
		[CATEGORY_OTHER] = { "Other", "grey" },
		[CATEGORY_PROGRAM] = { "Program", "yellow" },
		[CATEGORY_LIBRARY] = { "Library", "orange" },
		[CATEGORY_KERNEL] = { "System call", "green" },
		[CATEGORY_WAIT] = { "Wait", "blue" },
	};
	struct sink *sink = job->sink;
	sink_text(
		sink,
		"{\"libs\":[],\"meta\":{\"version\":29,\"preprocessedProfileVersion\":48,\"importedFrom\":\"ptr-trace\","
		"\"interval\":0.001,\"startTime\":0,\"processType\":0,\"stackwalk\":0,\"symbolicated\":true,"
		"\"symbolicationNotSupported\":true,\"usesOnlyOneStackType\":true,\"markerSchema\":[{\"name\":\"Call\","
		"\"display\":[\"marker-chart\",\"marker-table\"],\"chartLabel\":\"{marker.data.text}\","
		"\"tableLabel\":\"{marker.data.text}\",\"data\":[{\"key\":\"text\",\"label\":\"Details\","
		"\"format\":\"string\",\"searchable\":true}]}],\"product\":");
	quote_json(sink, reader_program(job->reader));
	COLUMN(sink, "categories", COUNT(categories),
	       sink_printf(sink, "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			   categories[i][0], categories[i][1]));
	sink_text(sink, "},\n\"threads\":[");
}

static void warn_of_cuts(const struct firefox *firefox)
{
	const struct dump_job *job = firefox->job;
	if (firefox->is_cut)
		dump_warn_of_depth(job, DUMP_MAX_DEPTH);
	if (firefox->widest_window)
		warner_say(
			&job->warner,
			"to stay within %d samples, calls on one path within %s are merged; totals are exact, and -r or -t keeps the order",
			MOST_SAMPLES, duration_text(firefox->widest_window).text);
	if (firefox->shortest_marker)
		warner_say(&job->warner,
			   "to stay within %d markers, calls under %s have none with their values",
			   MOST_MARKERS, duration_text(firefox->shortest_marker).text);
}

struct error *dump_firefox(const struct dump_job *job)
{
	SCOPED(walker) struct walker *second = NULL;
	TRY(walker_new(job->reader, job->walk, FIREFOX_WALK, &second));
	SCOPED(heap) uint64_t *counts = mem_zeroed(job->reader->threads.count, sizeof(*counts));
	struct firefox firefox = {
		.job = job,
		.captions.values = { .reader = job->reader, .names = job->options.arg_names },
		.step_counts = counts,
	};
	survey(&firefox);
	print_meta(job);
	for (const struct step *step; !job->sink->error && (step = walker_next(second));)
		add_step(&firefox, step);
	sink_text(job->sink, "]}\n");
	warn_of_cuts(&firefox);
	tables_deinit(&firefox.tables);
	captions_deinit(&firefox.captions);
	map_deinit(&firefox.process_names);
	return NULL;
}

/// The correction of times, fed with known events and samples.
#include "output/summary.h"
#include "trace_script.h"

#define US NS_PER_US

static struct script begin_with(struct cost_options options, uint64_t min_duration)
{
	struct script script = script_begin(min_duration);
	writer_set_costs(script.writer, &options);
	return script;
}

static int trace_with(struct cost_options options, const char *words)
{
	struct script script = begin_with(options, 0);
	script_run(&script, words);
	return script_end(&script);
}

static void repeat(struct script *script, int times, const char *words)
{
	while (times--)
		script_run(script, words);
}

static struct function_totals totals_under(int fd, struct walk_options options, const char *name)
{
	SCOPED(reader) struct reader *reader = open_trace(fd);
	SCOPED(walker) struct walker *walker = walk(reader, &options, TOTALS_WALK);
	SCOPED(summary) struct summary summary;
	summary_init(&summary, reader, 0);
	summary_collector.collect(&summary, walker);
	for (uint32_t id = 1; id < reader->functions.count; id++) {
		if (!strcmp(reader_function_name(reader, id), name))
			return summary.functions[reader->functions.items[id].name];
	}
	fail_msg("the trace has no %s", name);
	return (struct function_totals){ 0 };
}

static struct function_totals totals_of(int fd, const char *name)
{
	return totals_under(fd, (struct walk_options){ 0 }, name);
}

static void with_no_samples_each_stretch_loses_one_probe(void **state)
{
	SCOPED(fd)
	int fd = trace_with((struct cost_options){ .probe_cost = US },
			    "main{ +3 f{ +5 *40 } +3 f{ +7 } +2 }");
	assert_int_equal(totals_of(fd, "f").total, (4 + 6) * US);
	assert_int_equal(totals_of(fd, "main").self, (2 + 2 + 1) * US);
	assert_int_equal(totals_of(fd, "main").total, 15 * US);
	assert_int_equal(totals_under(fd, (struct walk_options){ .raw_time = true }, "main").total,
			 60 * US);
}

static void a_stretch_that_seems_shorter_than_its_probe_keeps_a_little(void **state)
{
	SCOPED(fd)
	int fd = trace_with((struct cost_options){ .probe_cost = 5 * US }, "main{ f{ +1 } }");
	assert_in_range(totals_of(fd, "f").total, 1, US / 10);
	assert_int_equal(totals_of(fd, "main").total, totals_of(fd, "f").total);
}

/// All of tiny() is probes, and a fifth of work(). The calibrated cost suits neither.
static void samples_tell_what_probes_cost_in_each_function(void **state)
{
	struct script script = begin_with(
		(struct cost_options){ .sample_period = 100 * US, .probe_cost = 100 }, 0);
	script_run(&script, "main{");
	for (int i = 0; i < 500; i++) {
		repeat(&script, 99, "tiny{ +1 }");
		script_run(&script, "tiny{ ^ +1 }");
		repeat(&script, 9, "work{ +10 }");
		script_run(&script, i % 5 ? "work{ +5 ^^ +5 }" : "work{ ^ +10 }");
	}
	script_run(&script, "sync tiny{ +9000 } }");
	SCOPED(fd) int fd = script_end(&script);

	struct walk_options without_last = { .to = { true, true, 100000 * US } };
	assert_in_range(totals_under(fd, without_last, "tiny").total, 0, 50000 * US / 50);
	assert_in_range(totals_of(fd, "work").total, 39500 * US, 40500 * US);
	// The rare long call keeps its length.
	struct walk_options slow = { .min_duration = 100 * US };
	assert_int_equal(totals_under(fd, slow, "tiny").calls, 1);
	assert_in_range(totals_under(fd, slow, "tiny").total, 8990 * US, 9000 * US);
	assert_int_equal(totals_of(fd, "main").total,
			 totals_of(fd, "tiny").total + totals_of(fd, "work").total);
}

static void the_time_that_samples_take_is_left_out(void **state)
{
	SCOPED(fd)
	int fd = trace_with(
		(struct cost_options){ .sample_period = 100 * US, .sample_cost = 5 * US },
		"f{ +90 ^^ +100 ^^ +100 ^^ +10 }");
	assert_int_equal(totals_of(fd, "f").total, (300 - 3 * 5) * US);
}

static void a_probes_page_fault_is_what_a_stretch_has_over_its_usual_length(void **state)
{
	struct script script = begin_with((struct cost_options){ 0 }, 0);
	script_run(&script, "f{ +2 } f{ +2 } f{");
	writer_page_fault(script_thread(&script, 1));
	script_run(&script, "+7 } f{ +7 }");
	SCOPED(fd) int fd = script_end(&script);
	assert_int_equal(totals_of(fd, "f").total, (2 + 2 + 2 + 7) * US);
}

static void a_function_with_no_frames_gets_its_samples_from_its_caller(void **state)
{
	SCOPED(fd)
	int fd = trace_with((struct cost_options){ .sample_period = 100 * US },
			    "main{ f{ +100 ^hot +100 ^hot +100 ^^ +100 ^hot hot=70 hot=5 +50 } }");
	assert_int_equal(totals_of(fd, "hot").self, 300 * US);
	assert_int_equal(totals_of(fd, "hot").calls, 75);
	assert_int_equal(totals_of(fd, "f").self, 150 * US);
	assert_int_equal(totals_of(fd, "main").total, 450 * US);
	SCOPED(heap) char *tree = tree_of(fd, NULL);
	assert_string_equal(tree, "main{ f }");
}

/// One call of f in 41 is long, and three quarters of that one are the probes that count hot.
static void a_longer_stretch_of_counted_calls_loses_more(void **state)
{
	struct script script = begin_with((struct cost_options){ .sample_period = 10 * US,
								 .probe_cost = 100,
								 .has_hidden_probes = true,
								 .applies_at_once = true },
					  0);
	for (int i = 0; i < 200; i++) {
		for (int j = 0; j < 4; j++) {
			repeat(&script, 9, "f{ +1 }");
			script_run(&script, "f{ ^ +1 }");
		}
		script_run(&script, "f{ ^hot +10 ^ +10 ^ +10 ^ +10 }");
	}
	SCOPED(fd) int fd = script_end(&script);
	assert_in_range(totals_of(fd, "f").total, 1900 * US, 2400 * US);
}

/// A sample stands for a whole period, which may be far more than the call that it fell in.
static void a_sample_never_makes_a_child_longer_than_its_parent(void **state)
{
	struct script script = begin_with((struct cost_options){ .sample_period = 100 * US }, 0);
	script_run(&script, "f{ +2 ^hot +2 }");
	repeat(&script, 49, "f{ +4 }");
	SCOPED(fd) int fd = script_end(&script);
	assert_int_equal(totals_of(fd, "f").total, 200 * US);
	assert_int_equal(totals_of(fd, "f").self, 100 * US);
	assert_int_equal(totals_of(fd, "hot").total, 100 * US);
}

/// What is still due after the wait must not go to the next frame that has one.
static void a_sample_stays_under_the_function_that_it_fell_in(void **state)
{
	SCOPED(fd)
	int fd = trace_with((struct cost_options){ .sample_period = 100 * US },
			    "f{ wait +2 ^hot +2 } g{ wait +500 }");
	assert_int_equal(totals_of(fd, "hot").total, 4 * US);
	assert_int_equal(totals_of(fd, "g").self, 500 * US);
}

static void the_time_filter_judges_the_corrected_time_while_recording(void **state)
{
	struct script script = begin_with(
		(struct cost_options){ .probe_cost = US, .applies_at_once = true }, 20 * US);
	script_run(&script, "probed{");
	repeat(&script, 30, "tiny{ +1 } +1");
	script_run(&script, "} slow{ +22 }");
	SCOPED(fd) int fd = script_end(&script);
	SCOPED(heap) char *tree = tree_of(fd, NULL);
	assert_string_equal(tree, "slow");
	assert_int_equal(totals_of(fd, "slow").total, 21 * US);
}

/// The clock sees 20 us of each stop, and 2 more that it cannot tell from the program's.
static void the_unseen_part_of_stops_is_learnt_from_the_shortest_stretches(void **state)
{
	struct script script = begin_with((struct cost_options){ .has_stops = true }, 0);
	repeat(&script, 1000, "tiny{ *20 +2 } *20 +2");
	script_run(&script, "work{ *20 +102 }");
	SCOPED(fd) int fd = script_end(&script);
	assert_in_range(totals_of(fd, "tiny").total, 0, 2000 * US / 10);
	assert_int_equal(totals_of(fd, "work").total, 100 * US);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_no_samples_each_stretch_loses_one_probe),
		cmocka_unit_test(a_stretch_that_seems_shorter_than_its_probe_keeps_a_little),
		cmocka_unit_test(samples_tell_what_probes_cost_in_each_function),
		cmocka_unit_test(the_time_that_samples_take_is_left_out),
		cmocka_unit_test(a_probes_page_fault_is_what_a_stretch_has_over_its_usual_length),
		cmocka_unit_test(a_function_with_no_frames_gets_its_samples_from_its_caller),
		cmocka_unit_test(a_longer_stretch_of_counted_calls_loses_more),
		cmocka_unit_test(a_sample_never_makes_a_child_longer_than_its_parent),
		cmocka_unit_test(a_sample_stays_under_the_function_that_it_fell_in),
		cmocka_unit_test(the_time_filter_judges_the_corrected_time_while_recording),
		cmocka_unit_test(the_unseen_part_of_stops_is_learnt_from_the_shortest_stretches),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "trace_script.h"

#define ELAPSED(us)                                                                                \
	{                                                                                          \
		.given = true, .elapsed = true, .time = (us)*NS_PER_US                             \
	}

static const char calls[] = "main{ twice{ leaf leaf } down{ down{ down } } @puts }";

static void every_kind_of_event_comes_back(void **state)
{
	assert_tree("start>{ a{ b{ }! sig14 }~ co~{ lost3 } c{ }? d{",
		    "start>{ a{ b! sig14 }~ co~{ lost3 } c? d? }?", 0);
}

static void an_empty_trace_has_no_steps(void **state)
{
	assert_tree("", "", 0);
	assert_tree("#1 #2 +5", "", 0);
}

static void threads_merge_by_time_and_a_leaf_stays_whole(void **state)
{
	assert_tree("main{ +1 wait{ +1 #2 work{ step +1 } +1 #1 } +1 }",
		    "main{ wait 2:work{ 2:step 2:} }", 0);
}

static void the_quick_mode_takes_one_thread_after_another(void **state)
{
	SCOPED(fd) int fd = trace_of("a #2 b #1 c #2 d");
	SCOPED(reader) struct reader *reader = open_trace(fd);
	SCOPED(walker) struct walker *walker = walk(reader, NULL, WALK_BY_THREAD);
	SCOPED(heap) char *tree = tree_from(reader, walker);
	assert_string_equal(tree, "a{ } c{ } 2:b{ 2:} 2:d{ 2:}");
}

static void depth_counts_anew_at_each_shown_function(void **state)
{
	assert_tree(calls, "main{ twice down puts }",
		    .filter = { .show = LIST("main"), .depth = 2 });
	assert_tree(calls, "twice down{ down{ down } }",
		    .filter = { LIST("twice", "down"), LIST("leaf"), 2 });
	assert_tree(calls, "main", .filter.depth = 1);
}

static void a_dropped_function_hides_even_a_shown_one(void **state)
{
	assert_tree(calls, "", .filter = { LIST("leaf"), LIST("twice") });
}

static void a_mistyped_filter_shows_nothing(void **state)
{
	assert_tree(calls, "", .filter.show = LIST("mian"));
}

static void functions_left_out_do_not_count_as_levels(void **state)
{
	assert_tree(calls, "main{ leaf leaf }", .except = LIST("twice", "down"), .no_libcall = true,
		    .filter.depth = 2);
	assert_tree(calls, "leaf leaf puts", .only = LIST("leaf", "^pu"));
}

static void signals_follow_the_filter_and_losses_always_show(void **state)
{
	const char *script = "sig1 a{ sig2 b{ sig3 lost9 } }";
	assert_tree(script, "a{ sig2 lost9 }", .filter = { LIST("a"), LIST("b") });
	assert_tree(script, "a{ b{ lost9 } }", .no_event = true);
}

static void chosen_threads_are_shown_alone(void **state)
{
	assert_tree("a #2 b #3 c", "a 3:c", .tids = (const int[]){ 3, 1, 0 });
}

static void a_range_cuts_the_frames_that_cross_it(void **state)
{
	const char *script = "main{ early +9 long{ +10 in +9 } late +9 }";
	assert_tree(script, "main>{ long>{ in }? }?", .from = ELAPSED(15), .to = ELAPSED(25));
	assert_tree(script, "main>{ long>{ }? }?", .from = ELAPSED(12), .to = ELAPSED(13));
	assert_tree(script, "main{ early }?", .to = ELAPSED(5));
	assert_tree(script, "main>{ }",
		    .from = { .given = true, .time = SCRIPT_START + 35 * NS_PER_US });
	assert_tree(script, "", .from = ELAPSED(50));
}

static void assert_times(const struct walk_options *options, uint64_t total_us, uint64_t self_us)
{
	SCOPED(fd) int fd = trace_of("main{ *30 +2 f{ *30 +5 } *30 +3 }");
	SCOPED(reader) struct reader *reader = open_trace(fd);
	SCOPED(walker) struct walker *walker = walk(reader, options, WALK_BY_THREAD);
	const struct step *step = walker_next(walker);
	while (step->kind != STEP_LEAVE || step->depth)
		step = walker_next(walker);
	assert_int_equal(step->total, total_us * NS_PER_US);
	assert_int_equal(step->self, self_us * NS_PER_US);
}

static void durations_leave_out_stops_unless_raw(void **state)
{
	assert_times(NULL, 10, 5);
	assert_times(&(struct walk_options){ .raw_time = true }, 100, 65);
	assert_times(&(struct walk_options){ .except = LIST("f") }, 10, 10);
	assert_times(&(struct walk_options){ .from = ELAPSED(10), .to = ELAPSED(64) }, 4, 2);
}

static void short_calls_vanish_with_their_signals_but_not_their_losses(void **state)
{
	assert_tree("main{ a{ sig1 b lost2 } c{ sig2 +5 d } e{ *50 +1 } }",
		    "main{ lost2 c{ sig2 } }", .min_duration = 5 * NS_PER_US);
}

static char *random_script(unsigned seed, size_t words)
{
	static const char *const choices[] = {
		"a{", "b{", "c{", "d~{", "}",	 "}",	  "}",	"}!",
		"e",  "+1", "+7", "*9",	 "sig5", "lost1", "#1", "#2"
	};
	struct buffer text = { 0 };
	for (size_t i = 0; i < words; i++)
		buffer_printf(&text, "%s ",
			      i % 97 == 96 ? "sync"
					   : choices[(size_t)rand_r(&seed) % COUNT(choices)]);
	return buffer_take_text(&text);
}

static void the_time_filter_gives_one_replay_when_recording_or_viewing(void **state)
{
	const struct replay_options style = { .style.fields = DEFAULT_LINE_FIELDS | FIELD_TIME };
	for (unsigned seed = 1; seed <= 100; seed++) {
		SCOPED(heap) char *text = random_script(seed, 2000);
		uint64_t limit = seed * NS_PER_US;
		struct script script = script_begin(limit);
		script_run(&script, text);
		SCOPED(fd) int filtered = script_end(&script);
		SCOPED(fd) int whole = trace_of(text);
		SCOPED(heap) char *recorded = replay_of(filtered, NULL, &style);
		SCOPED(heap)
		char *viewed =
			replay_of(whole, &(struct walk_options){ .min_duration = limit }, &style);
		assert_true(strlen(recorded) > 100);
		assert_string_equal(recorded, viewed);
	}
}

static void a_range_is_the_same_whether_sought_or_read_up_to(void **state)
{
	const struct replay_options style = { .style.fields = DEFAULT_LINE_FIELDS | FIELD_TIME };
	for (unsigned seed = 1; seed <= 100; seed++) {
		SCOPED(heap) char *text = random_script(seed, 2000);
		SCOPED(fd) int chunked = trace_of(text);
		for (char *word; (word = strstr(text, "sync"));)
			memset(word, ' ', 4);
		SCOPED(fd) int whole = trace_of(text);
		const struct walk_options options = { .from = ELAPSED(15 * seed),
						      .to = ELAPSED(15 * seed + 300),
						      .raw_time = true,
						      .filter = { .show = LIST("a"), .depth = 4 },
						      .min_duration = seed % 2 * 9 * NS_PER_US };
		SCOPED(heap) char *sought = replay_of(chunked, &options, &style);
		SCOPED(heap) char *read = replay_of(whole, &options, &style);
		assert_string_equal(sought, read);
	}
}

static void assert_news(struct reader *reader, struct walker *walker, const char *expected)
{
	reader_refresh(reader);
	walker_refresh(walker);
	SCOPED(heap) char *tree = tree_from(reader, walker);
	assert_string_equal(tree, expected);
}

static void a_growing_trace_is_shown_up_to_each_promise(void **state)
{
	struct script script = script_begin(0);
	SCOPED(reader) struct reader *reader = NULL;
	assert_ok(reader_open(script.fd, "trace", &(struct reader_options){ .follow = true },
			      &reader));
	SCOPED(walker) struct walker *walker = walk(reader, NULL, REPLAY_WALK | WALK_FORGET);

	script_run(&script, "main{ a #2 b exit #1");
	assert_news(reader, walker, "");
	script_run(&script, "+1 quick{ +1 sync");
	assert_news(reader, walker, "main{ a 2:b");
	assert_int_equal(reader->threads.count, 1);
	script_run(&script, "} read{ +1 sync");
	assert_news(reader, walker, "quick");
	script_run(&script, "+600000 sync");
	assert_news(reader, walker, "read{");
	script_run(&script, "}");
	SCOPED(fd) int fd = script_end(&script);
	assert_news(reader, walker, "} }?");
	assert_int_equal(reader->damage.count, 0);
}

static bool give_up(void *context, double share)
{
	*(double *)context = share;
	return false;
}

static void an_abandoned_walk_still_balances(void **state)
{
	struct script script = script_begin(0);
	script_run(&script, "main{");
	for (int i = 0; i < 400000; i++)
		script_run(&script, "f");
	SCOPED(fd) int fd = script_end(&script);
	SCOPED(reader) struct reader *reader = open_trace(fd);
	SCOPED(walker) struct walker *walker = walk(reader, NULL, WALK_BY_THREAD);
	double share = 0;
	walker_on_progress(walker, give_up, &share);
	size_t counts[STEP_THREAD_END + 1] = { 0 };
	for (const struct step *step; (step = walker_next(walker));)
		counts[step->kind]++;
	assert_true(share > 0 && share < 1);
	assert_in_range(counts[STEP_ENTER], 1000, 200000);
	assert_int_equal(counts[STEP_ENTER], counts[STEP_LEAVE]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_event_comes_back),
		cmocka_unit_test(an_empty_trace_has_no_steps),
		cmocka_unit_test(threads_merge_by_time_and_a_leaf_stays_whole),
		cmocka_unit_test(the_quick_mode_takes_one_thread_after_another),
		cmocka_unit_test(depth_counts_anew_at_each_shown_function),
		cmocka_unit_test(a_dropped_function_hides_even_a_shown_one),
		cmocka_unit_test(a_mistyped_filter_shows_nothing),
		cmocka_unit_test(functions_left_out_do_not_count_as_levels),
		cmocka_unit_test(signals_follow_the_filter_and_losses_always_show),
		cmocka_unit_test(chosen_threads_are_shown_alone),
		cmocka_unit_test(a_range_cuts_the_frames_that_cross_it),
		cmocka_unit_test(durations_leave_out_stops_unless_raw),
		cmocka_unit_test(short_calls_vanish_with_their_signals_but_not_their_losses),
		cmocka_unit_test(the_time_filter_gives_one_replay_when_recording_or_viewing),
		cmocka_unit_test(a_range_is_the_same_whether_sought_or_read_up_to),
		cmocka_unit_test(a_growing_trace_is_shown_up_to_each_promise),
		cmocka_unit_test(an_abandoned_walk_still_balances),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

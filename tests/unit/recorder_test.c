/// The call recorder and its filter, from hits to packets. A function is a letter, and the packets
/// are written as text: `a(` for a call, `)` for a return, `~` for an unwinding.
#include "calls/recorder.h"

#include "base/buffer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { STACK_END = 0x800000, STACK_START = 0x400000, OTHER_STACK = 0x100000, CAPACITY = 8 };

struct bench {
	struct recorder recorder;
	struct frame frames[CAPACITY + 1];
	uint64_t packet[PACKET_MAX_SIZE / 8];
	struct buffer text;
	enum return_kind return_kind;
	uint8_t marks[128], flags[128];
	uint64_t details[128];
};

static uint64_t *place(struct recorder *recorder)
{
	return ((struct bench *)recorder)->packet;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the host's interface says so.
static void publish(struct recorder *recorder, uint64_t *packet, uint32_t words)
{
	struct buffer *text = &((struct bench *)recorder)->text;
	const struct full_packet *full = (const void *)packet;
	unsigned kind = packet_kind(*packet), letter = packet_id(*packet);
	if (kind == PACKET_COUNT)
		buffer_printf(text, "%c+", letter);
	else if (kind == PACKET_CALL || (kind == PACKET_FULL && full->type == FULL_OPEN))
		buffer_printf(text, "%c(", letter);
	else if (kind == PACKET_RETURN)
		buffer_printf(text, ")");
	else if (full->type == FULL_CLOSE)
		buffer_printf(text, "%c", ")~:?"[full->how]);
}

static enum return_kind return_kind(struct recorder *recorder, const struct probe_step *step,
				    uint64_t address)
{
	return ((struct bench *)recorder)->return_kind;
}

static struct range own_stack(struct recorder *recorder)
{
	return (struct range){ STACK_START, STACK_END };
}

static int set_up(void **state)
{
	static const struct recorder_host host = {
		.place = place,
		.publish = publish,
		.return_kind = return_kind,
		.own_stack = own_stack,
	};
	struct bench *bench = *state = NEW(struct bench);
	bench->frames[0] = (struct frame){ .state.levels = UINT32_MAX, .segment = 1 };
	bench->recorder = (struct recorder){ .stack = { bench->frames, .capacity = CAPACITY },
					     &host,
					     UINT32_MAX };
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;
	free(buffer_take_text(&bench->text));
	free(bench);
	return 0;
}

/// The stack pointer of a caller that is `level` frames deep.
static uint64_t sp_at(unsigned level)
{
	return STACK_END - 256 * (level + 1);
}

/// Each level makes its calls from one place.
static void take(struct bench *bench, struct probe_step step, uint64_t sp)
{
	bench->recorder.has_added = bench->recorder.has_returned = false;
	recorder_hit(&bench->recorder, &(struct hit){ sp + 1, sp, sp + 1, &step, 1 });
}

static void call_at(struct bench *bench, unsigned char letter, uint64_t sp)
{
	take(bench,
	     (struct probe_step){ letter, STEP_FUNCTION, bench->marks[letter], bench->flags[letter],
				  .details = bench->details[letter] },
	     sp);
}

/// In `script`, a letter is a call and `.` a return. `<` leaves a level unseen.
static void play(struct bench *bench, unsigned level, const char *script)
{
	for (; *script; script++) {
		if (*script == '.')
			take(bench, (struct probe_step){ .kind = STEP_RETURN }, sp_at(--level));
		else if (*script == '<')
			level--;
		else
			call_at(bench, (unsigned char)*script, sp_at(level++));
	}
}

static void expect(struct bench *bench, const char *text)
{
	assert_false(bench->recorder.gave_up);
	assert_string_equal(buffer_text(&bench->text), text);
}

static void returns_match_their_calls(void **state)
{
	play(*state, 0, "ab.aa...c.");
	expect(*state, "a(b()a(a()))c()");
}

static void a_return_with_no_frame_is_ignored(void **state)
{
	play(*state, 0, "a");
	play(*state, 2, "..");
	expect(*state, "a()");
}

static void a_tail_call_returns_with_its_caller(void **state)
{
	play(*state, 0, "ab<c..");
	expect(*state, "a(b(c()))");
}

static void a_second_call_from_one_place_ends_the_first(void **state)
{
	play(*state, 0, "ab<b..");
	expect(*state, "a(b(~b())");
}

static void a_loop_to_the_first_instruction_is_no_call(void **state)
{
	struct bench *bench = *state;
	bench->flags['b'] = STEP_LOOPS;
	play(bench, 0, "ab<b<b..");
	expect(bench, "a(b())");
}

static void a_return_further_out_unwinds(void **state)
{
	play(*state, 0, "abc<<.");
	expect(*state, "a(b(c(~~)");
}

static void a_landing_unwinds_at_once(void **state)
{
	play(*state, 0, "abc");
	take(*state, (struct probe_step){ .kind = STEP_LAND }, sp_at(1));
	expect(*state, "a(b(c(~~");
}

static void a_handler_on_its_own_stack_nests(void **state)
{
	struct bench *bench = *state;
	play(bench, 0, "a");
	bench->recorder.stack.is_signalled = true;
	bench->return_kind = RETURN_FOREIGN;
	call_at(bench, 'h', OTHER_STACK);
	take(bench, (struct probe_step){ .kind = STEP_EXIT }, OTHER_STACK);
	play(bench, 1, ".");
	expect(bench, "a(h())");
}

static void finishing_closes_all(void **state)
{
	struct bench *bench = *state;
	play(bench, 0, "ab");
	recorder_finish(&bench->recorder);
	expect(bench, "a(b(??");
}

static void a_full_stack_gives_up_and_changes_nothing(void **state)
{
	struct bench *bench = *state;
	play(bench, 0, "abcdefghi");
	assert_true(bench->recorder.gave_up);
	assert_int_equal(bench->recorder.stack.depth, CAPACITY);
	assert_string_equal(buffer_text(&bench->text), "a(b(c(d(e(f(g(h(");
}

static void a_counted_call_gets_no_frame(void **state)
{
	struct bench *bench = *state;
	bench->flags['b'] = STEP_COUNTS;
	play(bench, 0, "abc..b..");
	expect(bench, "a(b+c()b+)");
}

static void depth_counts_from_each_shown_function(void **state)
{
	struct bench *bench = *state;
	bench->recorder.filter_depth = 2;
	bench->frames[0].state = (struct filter_state){ .outside = true };
	bench->marks['f'] = MARK_SHOW;
	play(bench, 0, "afbcfb......b.");
	expect(bench, "f(b(f(b())))");
}

static void nothing_shows_under_a_dropped_function(void **state)
{
	struct bench *bench = *state;
	bench->marks['n'] = MARK_DROP;
	bench->marks['f'] = MARK_SHOW;
	play(bench, 0, "anf..b..");
	expect(bench, "a(b())");
}

static void a_hidden_function_takes_no_level(void **state)
{
	struct bench *bench = *state;
	bench->frames[0].state.levels = 2;
	bench->marks['h'] = MARK_HIDE;
	play(bench, 0, "ahbc....");
	expect(bench, "a(b())");
}

struct ruled {
	struct step_details details;
	struct call_rule rule;
};

static void give_rule(struct bench *bench, unsigned char letter, struct ruled *ruled)
{
	ruled->details = (struct step_details){ sizeof(*ruled), .rules_size = sizeof(ruled->rule) };
	ruled->rule.size = sizeof(ruled->rule);
	bench->marks[letter] = MARK_RULES;
	bench->details[letter] = (uintptr_t)ruled;
}

static void trace_off_outlasts_its_frame(void **state)
{
	struct bench *bench = *state;
	struct ruled off = { .rule.actions = ACTION_TRACE_OFF };
	struct ruled on = { .rule.actions = ACTION_TRACE_ON };
	give_rule(bench, 'x', &off);
	give_rule(bench, 'o', &on);
	play(bench, 0, "ax..b.o.c.");
	expect(bench, "a()o()c()");
}

static bool is_dropped(struct value_test test, int32_t argument)
{
	uint8_t bytes[5] = { 0 };
	for (size_t i = 0; i < 4; i++)
		bytes[1 + i] = (uint8_t)((uint32_t)argument >> 8 * i);
	test.offset = 1;
	test.size = 4;
	test.if_true = TEST_HOLDS;
	test.if_false = TEST_FAILS;
	const struct {
		struct call_rule rule;
		struct value_test test;
	} both = { { .size = sizeof(both), .actions = ACTION_NOTRACE }, test };
	return !filter_enter_fully((struct filter_limits){ UINT32_MAX, UINT32_MAX },
				   &(struct filter_state){ .levels = 1 },
				   &(struct call_rules){ MARK_RULES, sizeof(both), &both.rule },
				   OPEN_CALL, (struct values){ bytes, sizeof(bytes) },
				   &(struct call_effect){ 0 });
}

static void conditions_heed_the_sign(void **state)
{
	struct value_test less = { 5, .kind = TEST_SIGNED, .comparison = LESS };
	assert_true(is_dropped(less, -1));
	assert_true(is_dropped(less, 4));
	assert_false(is_dropped(less, 5));
	less.kind = TEST_UNSIGNED;
	assert_false(is_dropped(less, -1));
	less.fixed_size = 6;
	assert_false(is_dropped(less, 4));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(returns_match_their_calls),
		TEST(a_return_with_no_frame_is_ignored),
		TEST(a_tail_call_returns_with_its_caller),
		TEST(a_second_call_from_one_place_ends_the_first),
		TEST(a_loop_to_the_first_instruction_is_no_call),
		TEST(a_return_further_out_unwinds),
		TEST(a_landing_unwinds_at_once),
		TEST(a_handler_on_its_own_stack_nests),
		TEST(finishing_closes_all),
		TEST(a_full_stack_gives_up_and_changes_nothing),
		TEST(a_counted_call_gets_no_frame),
		TEST(depth_counts_from_each_shown_function),
		TEST(nothing_shows_under_a_dropped_function),
		TEST(a_hidden_function_takes_no_level),
		TEST(trace_off_outlasts_its_frame),
		TEST(conditions_heed_the_sign),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

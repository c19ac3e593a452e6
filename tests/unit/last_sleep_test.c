/// Which sleep a stop has interrupted.
#include "source/last_sleep.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define US NS_PER_US

enum { FELL_ASLEEP = 1000 * US, WOKE = 301000 * US, LIMIT = 500000 * US };

static struct last_sleep woken(void)
{
	struct last_sleep sleep = { 0 };
	last_sleep_note(&sleep, &(struct wait){ FELL_ASLEEP, WOKE, .kind = WAIT_ASLEEP }, 0);
	return sleep;
}

static void preempt(struct last_sleep *sleep, uint64_t start, uint64_t end, uint64_t last_event)
{
	last_sleep_note(sleep, &(struct wait){ start, end, .kind = WAIT_PREEMPTED }, last_event);
}

static uint64_t start_at_stop(struct last_sleep sleep, uint64_t time, uint64_t last_event)
{
	last_sleep_stop(&sleep, time, last_event, 1);
	return last_sleep_start(&sleep, LIMIT);
}

static void a_stop_just_after_the_waking_has_cut_that_sleep(void **state)
{
	assert_int_equal(start_at_stop(woken(), WOKE + 20 * US, WOKE), FELL_ASLEEP);
	struct last_sleep sleep = woken();
	assert_int_equal(last_sleep_start(&sleep, WOKE - FELL_ASLEEP), 0);
}

static void a_preemption_on_the_way_to_the_stop_changes_nothing(void **state)
{
	struct last_sleep sleep = woken();
	preempt(&sleep, WOKE + 10 * US, WOKE + LIMIT, WOKE);
	assert_int_equal(start_at_stop(sleep, WOKE + LIMIT + 10 * US, WOKE + LIMIT), FELL_ASLEEP);
}

static void a_thread_that_has_run_on_is_in_another_call(void **state)
{
	assert_int_equal(start_at_stop(woken(), WOKE + 600 * US, WOKE), 0);
	struct last_sleep sleep = woken();
	preempt(&sleep, WOKE + 300 * US, WOKE + 9000 * US, WOKE);
	assert_int_equal(start_at_stop(sleep, WOKE + 9300 * US, WOKE + 9000 * US), 0);
}

static void so_is_one_that_has_met_a_probe(void **state)
{
	assert_int_equal(start_at_stop(woken(), WOKE + 20 * US, WOKE + 10 * US), 0);
	struct last_sleep sleep = woken();
	preempt(&sleep, WOKE + 20 * US, WOKE + 9000 * US, WOKE + 10 * US);
	assert_int_equal(start_at_stop(sleep, WOKE + 9010 * US, WOKE + 9000 * US), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stop_just_after_the_waking_has_cut_that_sleep),
		cmocka_unit_test(a_preemption_on_the_way_to_the_stop_changes_nothing),
		cmocka_unit_test(a_thread_that_has_run_on_is_in_another_call),
		cmocka_unit_test(so_is_one_that_has_met_a_probe),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

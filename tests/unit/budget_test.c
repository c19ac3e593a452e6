/// Which processes get rare samples.
#include "policy/budget.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static struct thread_times ran(uint64_t milliseconds, uint64_t turns)
{
	return (struct thread_times){ .ran = milliseconds * NS_PER_MS, .turns = turns };
}

static void a_running_process_is_judged_by_its_present(void **state)
{
	assert_false(budget_turns_are_short(ran(1000, 50000), ran(1010, 50001)));
	assert_true(budget_turns_are_short(ran(1000, 10), ran(1005, 110)));
}

static void an_idle_process_is_judged_by_its_past(void **state)
{
	assert_true(budget_turns_are_short(ran(1000, 50000), ran(1000, 50000)));
	assert_false(budget_turns_are_short(ran(1000, 10), ran(1000, 10)));
}

static void a_thread_that_has_ended_takes_its_turns_along(void **state)
{
	assert_false(budget_turns_are_short(ran(1000, 90), ran(1005, 10)));
	assert_true(budget_turns_are_short(ran(1000, 50000), ran(900, 50010)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_running_process_is_judged_by_its_present),
		cmocka_unit_test(an_idle_process_is_judged_by_its_past),
		cmocka_unit_test(a_thread_that_has_ended_takes_its_turns_along),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

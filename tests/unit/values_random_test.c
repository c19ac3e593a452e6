/// Random prototypes, built by gcc and clang: every value shown is the one that was passed.
/// FIRST_SEED and SEEDS pick other programs.
#include "fixtures/value_tracer.h"

static unsigned long setting(const char *name, unsigned long fallback)
{
	const char *text = getenv(name);
	return text ? strtoul(text, NULL, 10) : fallback;
}

static void every_value_is_the_one_passed(void **state)
{
	unsigned long first = setting("FIRST_SEED", 0);
	size_t differences = 0;
	for (unsigned long seed = first; seed < first + setting("SEEDS", 8); seed++) {
		run("n=%lu && python3 -B $ROOT/tests/generators/prototypes.py $n && sh $n.command && "
		    "mv $n program && mv $n.expected expected && mv $n.command command",
		    seed);
		SCOPED(buffer) struct buffer expected = read_file("expected");
		SCOPED(buffer) struct buffer command = read_file("command");
		SCOPED(heap)
		char *text = trace_values(&(struct value_options){ .automatic = true }, false);
		assert_true(expected.size > 0);
		command.size--;
		differences +=
			count_differences(buffer_text(&command), text, buffer_text(&expected));
	}
	assert_int_equal(differences, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_value_is_the_one_passed) };
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}

/// The patterns of `~` against the C library's matchers.
#include "trace/automaton.h"

#include "base/buffer.h"

#include <fnmatch.h>
#include <regex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define PICK(words) words[(size_t)rand() % COUNT(words)]

static void add_regex(struct buffer *out, int depth)
{
	static const char *const atoms[] = { "a",    "b",    "c",	    ".",
					     "[ab]", "[^a]", "[[:digit:]]", "\\." };
	static const char *const repeats[] = { "", "", "", "*", "+", "?", "{2}", "{1,2}" };
	for (int count = 1 + rand() % 3; count; count--) {
		if (depth && rand() % 4 == 0) {
			buffer_append_text(out, "(");
			add_regex(out, depth - 1);
			buffer_append_text(out, "|");
			add_regex(out, depth - 1);
			buffer_append_text(out, ")");
		} else {
			buffer_append_text(out, PICK(atoms));
		}
		buffer_append_text(out, PICK(repeats));
	}
}

/// Returns how many of some random texts match. `regex` is NULL for a glob.
static int compare(const char *pattern, const regex_t *regex)
{
	struct automaton *automaton;
	struct error *error =
		automaton_compile(pattern, regex ? MATCH_REGEX : MATCH_GLOB, &automaton);
	if (error)
		fail_msg("%s: %s", pattern, error->message);
	int matches = 0;
	for (int round = 0; round < 40; round++) {
		char text[8] = "";
		for (int length = rand() % 7; length; length--)
			text[length - 1] = "aabbc.1"[rand() % 7];
		bool wanted =
			regex ? !regexec(regex, text, 0, NULL, 0) : !fnmatch(pattern, text, 0);
		if (automaton_matches(automaton,
				      (struct values){ (const uint8_t *)text, strlen(text) },
				      false) != wanted)
			fail_msg("%s should%s match \"%s\"", pattern, wanted ? "" : " not", text);
		matches += wanted;
	}
	free(automaton);
	return matches;
}

static void random_regexes_match_as_regexec_does(void **state)
{
	int matches = 0;
	for (int round = 0; round < 2000; round++) {
		SCOPED(buffer) struct buffer pattern = { 0 };
		buffer_append_text(&pattern, rand() % 2 ? "^" : "");
		add_regex(&pattern, 1);
		buffer_append_text(&pattern, rand() % 2 ? "$" : "");
		regex_t regex;
		assert_false(regcomp(&regex, buffer_text(&pattern), REG_EXTENDED | REG_NOSUB));
		matches += compare(buffer_text(&pattern), &regex);
		regfree(&regex);
	}
	assert_in_range(matches, 10000, 70000);
}

static void random_globs_match_as_fnmatch_does(void **state)
{
	static const char *const parts[] = { "a", "b",	  ".",	  "*",	   "*",
					     "?", "[ab]", "[!a]", "[a-c]", "\\1" };
	int matches = 0;
	for (int round = 0; round < 2000; round++) {
		SCOPED(buffer) struct buffer pattern = { 0 };
		for (int count = 1 + rand() % 4; count; count--)
			buffer_append_text(&pattern, PICK(parts));
		matches += compare(buffer_text(&pattern), NULL);
	}
	assert_in_range(matches, 5000, 70000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_regexes_match_as_regexec_does),
		cmocka_unit_test(random_globs_match_as_fnmatch_does),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

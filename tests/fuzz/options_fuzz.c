/// Reads one text as each kind of option value, and as a pattern.
#include "cli/option_values.h"
#include "fuzz.h"
#include "output/line.h"

#include <ctype.h>

static void read_values(const char *text)
{
	uint64_t number;
	struct time_bound from = { 0 }, to = { 0 };
	unsigned choice, fields = 0;

	if (accepted(parse_number("-D", text, 1, 1000, &number)))
		assert(number >= 1 && number <= 1000);
	accepted(parse_time("-t", text, 1, &number));
	if (accepted(parse_time_range("-r", text, &from, &to)))
		assert(from.given || to.given);
	if (accepted(parse_choice("-f", text, line_field_names, &choice)))
		assert(line_field_names[choice]);
	accepted(parse_fields("-f", text, line_field_names, &fields));
}

static void match(const char *text, enum match_style style)
{
	SCOPED(pattern_set) struct pattern_set *set = NULL;
	if (!accepted(pattern_set_new("-F", (const char *const[]){ text, NULL }, style, &set)))
		return;

	const struct function_name names[] = {
		{ "main", "main", "prog" },
		{ "app::operator+.constprop.0", "_ZN3appplEii.constprop.0", "libapp.so.1" },
		{ "sub_1a2b", NULL, "prog" },
	};
	for (size_t i = 0; i < COUNT(names); i++)
		pattern_set_learn(set, &names[i]);
	for (size_t i = 0; i < COUNT(names); i++) {
		bool matches = pattern_set_match(set, &names[i]);
		assert(matches || strcmp(text, names[i].shown) != 0);
	}
	pattern_set_names_module(set, "libapp.so.1");
	pattern_set_may_match_unnamed(set);
	pattern_set_warn(set, NULL, NULL, &(struct warner){ 0 });
}

/// glibc's regex engine takes exponential time and memory over nested repeats, counted repeats
/// and back-references. A fuzzer that may write those finds nothing else.
static bool is_cheap_regex(const char *text)
{
	size_t repeats = 0;
	for (const char *at = text; *at; at++) {
		if (strchr("{,\\", *at) && isdigit((unsigned char)at[1]))
			return false;
		repeats += strchr("*+?{\\^$", *at) != NULL;
	}
	return repeats <= 5;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(heap) char *text = text_copy_n((const char *)data, size);
	read_values(text);
	if (is_cheap_regex(text))
		match(text, MATCH_REGEX);
	match(text, MATCH_GLOB);
	return 0;
}

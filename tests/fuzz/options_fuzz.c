/// Reads one text as each kind of option value, as a pattern, and as a Go name.
#include "cli/option_file.h"
#include "cli/option_values.h"
#include "fuzz.h"
#include "output/line.h"
#include "symbols/demangle.h"
#include "trace/given_names.h"
#include "trace/trigger.h"
#include "values/spec.h"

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
	accepted(parse_size("--last", text, &number));
	accepted(parse_percentage("--max-overhead", text, &(double){ 0 }));
	int signal;
	if (accepted(parse_signal("--signal", text, &signal)))
		assert(signal >= 1 && signal <= 64);
}

/// Judges a call of `f(const char *s, int n, double x) = int` whose captured bytes are the text
/// itself.
static void try_condition(struct condition *condition, const char *text)
{
	static const struct {
		const char *name;
		enum type_kind kind;
		uint32_t size;
	} parameters[] = { { "s", TYPE_STRING, 8 },
			   { "n", TYPE_SIGNED, 4 },
			   { "x", TYPE_FLOAT, 8 } };
	SCOPED(signature) struct signature *signature = signature_new(8);
	for (size_t i = 0; i < COUNT(parameters); i++) {
		uint32_t type = signature_scalar(signature, parameters[i].kind, parameters[i].size);
		VEC_PUSH(&signature->parameters,
			 (struct parameter){ text_copy(parameters[i].name), .type = type });
	}
	signature->has_result = true;
	signature->result.type = signature->parameters.items[1].type;
	signature_lay_out(signature);
	SCOPED(buffer) struct buffer tests = { 0 };
	condition_compile(condition, "f", signature, &tests);
	const struct values bytes = { (const uint8_t *)text, strlen(text) };
	struct call_facts facts = { bytes, bytes, .duration = bytes.size };
	enum verdict early =
		tests.size ? tests_judge((const void *)tests.bytes, &facts) : VERDICT_YES;
	facts.has_ended = true;
	enum verdict late =
		tests.size ? tests_judge((const void *)tests.bytes, &facts) : VERDICT_YES;
	assert(late != VERDICT_OPEN && (early == VERDICT_OPEN || early == late));
	VEC_EACH(test, &condition->tests) {
		if (test->automaton)
			automaton_matches(test->automaton, bytes, false);
	}
}

static void read_trigger(const char *text)
{
	struct trigger trigger;
	for (enum match_style style = MATCH_REGEX; style <= MATCH_GLOB; style++) {
		if (!accepted(trigger_parse("-T", text, 0, style, &trigger)))
			continue;
		try_condition(&trigger.condition, text);
		trigger_deinit(&trigger);
	}
}

static void read_words(const char *text)
{
	word_list words = { 0 };
	accepted(words_split("options", text, &words));
	VEC_EACH(word, &words)
		free(*word);
	VEC_FREE(&words);
}

static void read_specification(const char *text, const struct spec_target *target)
{
	for (int is_result = 0; is_result < 2; is_result++) {
		struct value_spec spec = { 0 };
		if (accepted(value_spec_parse(text, is_result, target->convention, &spec))) {
			VEC_EACH(item, &spec.items)
				spec_item_place(item, target, &(struct type){ 0 });
		}
		value_spec_deinit(&spec);
	}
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
	read_trigger(text);
	read_words(text);
	given_names names = { 0 };
	accepted(given_names_add(&names, "names", text));
	given_names_deinit(&names);
	read_specification(text, &(struct spec_target){ &x86_64_convention, DIALECT_C, 0 });
	read_specification(text, &(struct spec_target){ &arm_convention, DIALECT_C, 0 });
	read_specification(text, &(struct spec_target){ &aarch64_convention, DIALECT_GO, 19 });
	// The other languages' names go to libiberty.
	if (*text != '_')
		free(demangle(text, DEMANGLE_SIMPLE));
	if (is_cheap_regex(text))
		match(text, MATCH_REGEX);
	match(text, MATCH_GLOB);
	return 0;
}

/// Plans, the interpreter and the formatter, on made-up registers and memory.
#include "fixtures/workshop.h"
#include "output/values/literal.h"
#include "output/values/text.h"
#include "values/libc.h"
#include "values/plan.h"
#include "values/recipe.h"

#include <math.h>

enum {
	RDX = 1,
	RCX = 2,
	RSI = 4,
	RDI = 5,
	RSP = 7,
	PAGE = 4096,
	START = 0x10000,
	END = START + 2 * PAGE
};

/// The target's only memory, from START to END.
static char memory[END - START];

static size_t read_memory(void *context, void *to, uint64_t from, size_t size)
{
	if (from < START || from >= END)
		return 0;
	assert_int_equal(from / PAGE, (from + size - 1) / PAGE);
	memcpy(to, memory + (from - START), size);
	return size;
}

/// Copies `size` bytes so that they end at `end`, and returns their address.
static uint64_t put_before(uint64_t end, const char *bytes, size_t size)
{
	memcpy(memory + (end - size - START), bytes, size);
	return end - size;
}

static struct recipe *recipe_of(const char *name, struct value_options options)
{
	SCOPED(value_rules) struct value_rules *rules = NULL;
	options.automatic = true;
	assert_null(value_rules_new(&options, &x86_64_convention, &rules));
	return recipe_for(rules, &(struct recipe_subject){ { name, name, .module = "program" },
							   .is_library_call = true });
}

/// The arguments of a call to `name`. The text is valid until the next call.
static const char *show(const char *name, struct value_options options, struct value_style style,
			struct capture_registers registers)
{
	static struct buffer text;
	SCOPED(recipe) struct recipe *recipe = recipe_of(name, options);
	SCOPED(heap) uint8_t *bytes = mem_alloc(recipe->entry->max_size);
	struct capture_source source = { &registers, .read = read_memory };
	struct values values = { bytes, capture_run(recipe->entry, &source, bytes) };
	assert_true(values.size <= recipe->entry->max_size &&
		    recipe->entry->max_size <= CAPTURED_MAX_SIZE);
	text.size = 0;
	values_format_arguments(recipe->signature, values, &style, &text);
	return buffer_text(&text);
}

#define WITH(...) ((struct capture_registers){ .general = { __VA_ARGS__ } })
#define CUT_AT(size) ((struct value_options){ .string_size = (size) })
#define LISTED(text) ((struct value_options){ .arguments = (const char *[]){ text, NULL } })
static const struct value_style plain;

static const char *show_string(uint64_t address, uint32_t string_size)
{
	return show("puts", CUT_AT(string_size), plain, WITH([RDI] = address));
}

static void a_string_is_read_up_to_its_end_or_a_fault(void **state)
{
	assert_string_equal(show_string(put_before(END, "last", 5), 0), "\"last\"");
	assert_string_equal(show_string(put_before(END, "open", 4), 0), "\"open\"...");
	assert_string_equal(show_string(put_before(START + PAGE + 3, "across", 7), 0),
			    "\"across\"");
	assert_string_equal(show_string(END, 0), "0x12000");
	assert_string_equal(show_string(UINT64_MAX, 0), "0xffffffffffffffff");
	assert_string_equal(show_string(0, 0), "NULL");
}

static void a_string_is_cut_only_beyond_the_limit(void **state)
{
	uint64_t address = put_before(END, "12345", 6);
	assert_string_equal(show_string(address, 5), "\"12345\"");
	assert_string_equal(show_string(address, 4), "\"1234\"...");
}

static void strings_share_what_room_there_is(void **state)
{
	memset(memory, 'x', sizeof(memory));
	const char *text =
		show("strcmp", CUT_AT(MAX_STRING_SIZE), plain, WITH([RDI] = START, [RSI] = START));
	assert_int_equal(strspn(text + 1, "x"), MAX_STRING_SIZE);
	assert_contains(text, "x\"..., \"x");
	assert_in_range(strlen(text), MAX_STRING_SIZE, CAPTURED_MAX_SIZE);

	uint64_t format = put_before(END, "%s%s%s", 7);
	text = show("printf", CUT_AT(MAX_STRING_SIZE), plain,
		    WITH([RDI] = format, [RSI] = START, [RDX] = START, [RCX] = START));
	assert_string_equal(strrchr(text, 'x'), "x\"..., ...");
}

static void an_unreadable_stack_or_format_is_not_guessed_at(void **state)
{
	assert_string_equal(
		show("f", LISTED("f@arg1,arg7,arg2/S"), plain, WITH([RDI] = 1, [RSP] = END)),
		"1, ?, ?");
	assert_string_equal(show("printf", CUT_AT(0), plain, WITH([RDI] = END)), "0x12000, ...");
	assert_string_equal(show("printf", CUT_AT(0), plain,
				 WITH([RDI] = put_before(END, "%d%y%d", 7), [RSI] = 1)),
			    "\"%d%y%d\", 1, ...");
}

static void a_format_is_followed_beyond_the_part_shown(void **state)
{
	uint64_t format = put_before(END, "a format of more than thirty-two letters: %o", 45);
	assert_string_equal(show("printf", CUT_AT(3), plain, WITH([RDI] = format, [RSI] = 8)),
			    "\"a f\"..., 010");
}

static void untyped_words_are_decimal_only_when_small(void **state)
{
	assert_string_equal(show("f", LISTED("f@arg1,arg2,arg3,arg4/d"), plain,
				 WITH([RDI] = (uint64_t)-100000, [RSI] = 100001, [RDX] = UINT32_MAX,
				      [RCX] = 100001)),
			    "-100000, 0x186a1, -1, 100001");
}

static const char *name_table(void *context, uint64_t address, uint64_t *offset)
{
	*offset = address - START;
	return *offset < 16 ? "table\n" : NULL;
}

static void names_and_symbols_are_shown_on_request(void **state)
{
	assert_string_equal(show("memcpy", CUT_AT(0),
				 (struct value_style){ true, .find_symbol = name_table },
				 WITH([RDI] = START + 8, [RSI] = END, [RDX] = 3)),
			    "to=&table\\n+8, from=0x12000, size=3");
}

static void add_address(void *sum, uint64_t address)
{
	*(uint64_t *)sum += address;
}

static void pointers_are_listed_for_the_recorder(void **state)
{
	SCOPED(recipe) struct recipe *recipe = recipe_of("fprintf", CUT_AT(0));
	struct capture_registers registers =
		WITH([RDI] = 0x100, [RSI] = put_before(END, "%d%p", 5), [RDX] = 0x20, [RCX] = 0x3);
	uint8_t bytes[CAPTURED_MAX_SIZE];
	size_t size = capture_run(
		recipe->entry, &(struct capture_source){ &registers, .read = read_memory }, bytes);
	uint64_t sum = 0;
	values_each_pointer(recipe->signature, VALUES_ARGUMENTS, (struct values){ bytes, size },
			    add_address, &sum);
	assert_int_equal(sum, 0x103);
}

static void libcxx_keeps_short_text_in_place(void **state)
{
	SCOPED(signature) struct signature *signature = signature_new(8);
	signature->has_result = true;
	signature->result.type = signature_add_type(
		signature, (struct type){ TYPE_INLINE_TEXT, .size = 24, .pointer_offset = 16,
					  .length_offset = 8 });
	signature_lay_out(signature);
	const uint8_t bytes[1 + 24 + CAPTURED_TEXT_HEADER] = { 0, 2 << 1, 'h', 'i' };
	SCOPED(buffer) struct buffer text = { 0 };
	values_format_result(signature, (struct values){ bytes, sizeof(bytes) }, &plain, &text);
	assert_string_equal(buffer_text(&text), "\"hi\"");
}

#define assert_literal(expected, writer, ...)                                                      \
	do {                                                                                       \
		SCOPED(buffer) struct buffer out = { 0 };                                          \
		writer(&out, __VA_ARGS__);                                                         \
		assert_string_equal(buffer_text(&out), expected);                                  \
	} while (0)
#define BYTES(type, ...) (const uint8_t *)(type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ })

static void reals_have_the_shortest_digits_that_read_back(void **state)
{
	assert_literal("1e-09", literal_float, BYTES(double, 1e-9));
	assert_literal("0.30000000000000004", literal_float, BYTES(double, 0.1 + 0.2));
	assert_literal("5e-324", literal_float, BYTES(uint64_t, 1));
	assert_literal("-0", literal_float, BYTES(double, -0.0));
	assert_literal("-inf", literal_float, BYTES(double, -INFINITY));
	assert_literal("nan", literal_float, BYTES(float, NAN));
	assert_literal("0.1", literal_float, BYTES(float, 0.1F));
	assert_literal("16777215", literal_float, BYTES(float, 16777215.0F));
	assert_literal("0.3333", literal_float, BYTES(uint16_t, 0x3555));
	assert_literal("-1.5", literal_float, BYTES(uint64_t, 0, 0xbfff800000000000));
	assert_literal("0.1", literal_float,
		       BYTES(uint64_t, 0x999999999999999a, 0x3ffb999999999999));
	assert_literal("6e-4966", literal_float, BYTES(uint64_t, 1, 0));
	assert_literal("1.189731495357231765085759326628007e+4932", literal_float,
		       BYTES(uint64_t, UINT64_MAX, 0x7ffeffffffffffff));
	assert_literal("1e+23", literal_float, BYTES(double, 1e23));
	assert_literal("100000", literal_float, BYTES(float, 1e5F));
	assert_literal("0.0001", literal_float, BYTES(double, 1e-4));
}

static void doubles_have_the_digits_that_printf_finds(void **state)
{
	for (uint64_t round = 0, seed = 1; round < 5000; round++) {
		uint64_t bits = next_random(&seed);
		double value;
		memcpy(&value, &bits, sizeof(value));
		if (!isnormal(value))
			continue;
		char text[400];
		int digits = 15;
		do
			snprintf(text, sizeof(text), "%.*g", digits++, value);
		while (strtod(text, NULL) != value);
		assert_literal(text, literal_float, BYTES(double, value));
	}
}

/// Runs a plan of a function that returns a 24-byte struct on AArch64. Returns its first word, or
/// -1 if that is not available.
static int64_t run_hidden(const struct capture_plan *plan, struct capture_kept *kept, uint64_t sp,
			  uint64_t x8)
{
	struct capture_registers registers = WITH([8] = x8, [31] = sp);
	uint8_t bytes[CAPTURED_MAX_SIZE] = { 0 };
	capture_run(plan, &(struct capture_source){ &registers, .read = read_memory, .kept = kept },
		    bytes);
	return bytes[0] ? -1 : bytes[1];
}

static void a_results_address_is_kept_from_the_entry(void **state)
{
	SCOPED(signature) struct signature *signature = signature_new(8);
	signature->has_result = true;
	signature->result.type = signature_add_type(
		signature, (struct type){ TYPE_ARRAY, .size = 24, .alignment = 8,
					  .element = signature_scalar(signature, TYPE_SIGNED, 8) });
	struct call_placement placement;
	aarch64_convention.place(&(struct prototype){ .signature = signature }, &placement);
	SCOPED(recipe) struct recipe *recipe = NEW(struct recipe);
	SCOPED(readings) struct readings readings = { 0 };
	plans_build(signature, &placement, &readings,
		    &(struct plan_options){ .convention = &aarch64_convention }, &recipe->entry,
		    &recipe->exit);

	struct capture_kept kept = { 0 };
	for (int depth = 0; depth <= CAPTURE_KEPT_COUNT; depth++) {
		memory[depth] = (char)depth;
		for (int repeat = 0; repeat < 2; repeat++)
			run_hidden(recipe->entry, &kept, 9000 - 16 * depth, START + depth);
	}
	// Every other call is unwound, and the outermost has been replaced.
	for (int depth = CAPTURE_KEPT_COUNT; depth >= 0; depth -= 2)
		assert_int_equal(run_hidden(recipe->exit, &kept, 9000 - 16 * depth, 0),
				 depth ? depth : -1);
}

static void text_cannot_act_on_a_terminal(void **state)
{
	static const char text[] = "\"\\\n\x1b[2J\xc3\xa9\xff\xc2\x9b\xe2\x80\xae\0001\xc3";
	assert_literal("\\\"\\\\\\n\\x1b[2J\xc3\xa9\\xff\\xc2\\x9b\\xe2\\x80\\xae\\x001\\xc3",
		       literal_escaped, text, sizeof(text) - 1, '"');
	assert_literal("'\\0'", literal_character, 0, false);
	assert_literal("'\\u{202e}'", literal_character, 0x202e, true);
}

static uint32_t result_size(const char *name, bool is_musl)
{
	SCOPED(signature)
	struct signature *signature = libc_signature(name, &arm_convention, is_musl);
	assert_non_null(signature);
	return signature_type(signature, signature->result.type)->size;
}

static void offsets_and_times_have_the_width_of_their_variant(void **state)
{
	assert_int_equal(result_size("lseek", false), 4);
	assert_int_equal(result_size("lseek", true), 8);
	assert_int_equal(result_size("lseek64", false), 8);
	assert_int_equal(result_size("sinf64", false), 8);
	assert_int_equal(result_size("strtof64", false), 8);
	assert_int_equal(result_size("time", true), 4);
	assert_int_equal(result_size("__time64", false), 8);
	assert_int_equal(result_size("__stat64_time64", false), 4);
}

static void every_libc_prototype_is_understood(void **state)
{
	size_t count = 0;
	const char *start = NULL;
	for (const char *const *line = libc_prototypes; *line; line += !start, count++) {
		start = (start ? start : strchr(*line, ' ')) + 1;
		SCOPED(heap) char *name = text_copy_n(start, strcspn(start, "|("));
		start = start[strlen(name)] == '|' ? start + strlen(name) : NULL;
		SCOPED(signature)
		struct signature *signature = libc_signature(name, &x86_64_convention, false);
		bool is_whole = signature && (!signature->has_result || signature->result.type);
		for (size_t i = 0; is_whole && i < signature->parameters.count; i++)
			is_whole = signature->parameters.items[i].type &&
				   signature->parameters.items[i].name[0];
		if (!is_whole)
			fail_msg("%s", *line);
	}
	assert_true(count >= 650);
	assert_string_equal(show("lseek64", CUT_AT(0), plain, WITH([RDI] = 3, [RDX] = 2)),
			    "3, 0, SEEK_END");
	assert_null(recipe_of("lseek6", CUT_AT(0)));
}

static void assert_refused(const char *arguments, const char *results, const char *message)
{
	struct value_options options = { .arguments = (const char *[]){ arguments, NULL },
					 .results = (const char *[]){ results, NULL } };
	struct value_rules *rules;
	SCOPED(error) struct error *error = value_rules_new(&options, &x86_64_convention, &rules);
	assert_non_null(error);
	assert_string_equal(error->message, message);
}

static void a_bad_specification_is_pointed_at(void **state)
{
	assert_refused(
		"f@arg1,arg2/q", NULL,
		"-A f@arg1,arg2/q: expected a format (d, i, u, x, o, s, c, f, S or p) at column 13, \"q\"");
	assert_refused("f@arg0", NULL,
		       "-A f@arg0: expected a number from 1 to 100 at column 6, \"0\"");
	assert_refused("f@arg1/x7", NULL,
		       "-A f@arg1/x7: expected a size of 8, 16, 32 or 64 at column 9, \"7\"");
	assert_refused("f@fparg1/", NULL,
		       "-A f@fparg1/: expected a size of 32, 64 or 80 at the end");
	assert_refused("f@arg1%rux", NULL,
		       "-A f@arg1%rux: expected a register or stack+N at column 8, \"rux\"");
	assert_refused("f@arg1,", NULL, "-A f@arg1,: expected a name, argN or retval at the end");
	assert_refused("f@arg1 arg2", NULL,
		       "-A f@arg1 arg2: expected a comma at column 8, \"arg2\"");
	assert_refused("@arg1", NULL, "-A @arg1: expected a function at column 1, \"@arg1\"");
	assert_refused("f@retval", NULL, "-A f@retval: retval is known only at the return; use -R");
}

static void a_cut_signature_is_refused(void **state)
{
	SCOPED(recipe) struct recipe *recipe = recipe_of("openat", CUT_AT(0));
	SCOPED(buffer) struct buffer bytes = { 0 };
	signature_encode(recipe->signature, &bytes);
	for (size_t size = 0; size < bytes.size; size++) {
		struct signature *signature;
		SCOPED(error) struct error *error = signature_decode(bytes.bytes, size, &signature);
		assert_non_null(error);
	}
}

static void damaged_signatures_and_values_give_one_line(void **state)
{
	const char *names[] = { "openat", "snprintf", "write", "div", "mmap", "powl" };
	uint64_t seed = 1;
	size_t accepted = 0;
	for (size_t round = 0; round < 20000; round++) {
		SCOPED(recipe)
		struct recipe *recipe = recipe_of(names[round % COUNT(names)], CUT_AT(0));
		SCOPED(buffer) struct buffer bytes = { 0 }, text = { 0 };
		signature_encode(recipe->signature, &bytes);
		for (int i = 0; i < 2; i++)
			bytes.bytes[next_random(&seed) % bytes.size] =
				next_random(&seed) % TYPE_KIND_COUNT;
		SCOPED(signature) struct signature *signature = NULL;
		SCOPED(error)
		struct error *error = signature_decode(bytes.bytes, bytes.size, &signature);
		if (error)
			continue;
		size_t size = next_random(&seed) % 80;
		SCOPED(heap) uint8_t *captured = mem_zeroed(size, 1);
		for (size_t i = 1; i < size; i += 1 + next_random(&seed) % 3)
			captured[i] = (uint8_t)next_random(&seed);
		values_format_arguments(signature, (struct values){ captured, size }, &plain,
					&text);
		values_format_result(signature, (struct values){ captured, size }, &plain, &text);
		for (size_t i = 0; i < text.size; i++)
			assert_true(text.bytes[i] >= ' ');
		accepted++;
	}
	assert_true(accepted > 1000);
}

static void the_interpreter_can_be_injected(void **state)
{
	const char *compilers[] = { "gcc -O2", "gcc -Os", "clang -O2" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		run("%s -I$ROOT/tracer -ffreestanding -fPIC -mgeneral-regs-only -fno-jump-tables "
		    "-fno-stack-protector -fno-asynchronous-unwind-tables -fstack-usage "
		    "-include calls/python_objects.c -c $ROOT/tracer/calls/capture.c",
		    compilers[i]);
		run("ld -shared -Bsymbolic capture.o -o capture.so");
		run("! nm -u capture.o | grep . && ! readelf -r capture.so | grep R_");
		run("size -A capture.o | awk '/data|bss/ && $2 { exit 1 }'");
		// capture_run() calls the others, and they call only the callback.
		run("awk '/capture_interpret/ { top = $2; next } $2 > most { most = $2 } "
		    "END { exit !(top && top + most < 400) }' capture.su");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_string_is_read_up_to_its_end_or_a_fault),
		cmocka_unit_test(a_string_is_cut_only_beyond_the_limit),
		cmocka_unit_test(strings_share_what_room_there_is),
		cmocka_unit_test(an_unreadable_stack_or_format_is_not_guessed_at),
		cmocka_unit_test(a_format_is_followed_beyond_the_part_shown),
		cmocka_unit_test(untyped_words_are_decimal_only_when_small),
		cmocka_unit_test(names_and_symbols_are_shown_on_request),
		cmocka_unit_test(pointers_are_listed_for_the_recorder),
		cmocka_unit_test(libcxx_keeps_short_text_in_place),
		cmocka_unit_test(reals_have_the_shortest_digits_that_read_back),
		cmocka_unit_test(doubles_have_the_digits_that_printf_finds),
		cmocka_unit_test(a_results_address_is_kept_from_the_entry),
		cmocka_unit_test(text_cannot_act_on_a_terminal),
		cmocka_unit_test(offsets_and_times_have_the_width_of_their_variant),
		cmocka_unit_test(every_libc_prototype_is_understood),
		cmocka_unit_test(a_bad_specification_is_pointed_at),
		cmocka_unit_test(a_cut_signature_is_refused),
		cmocka_unit_test(damaged_signatures_and_values_give_one_line),
		cmocka_unit_test(the_interpreter_can_be_injected),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}

/// Values from DWARF, the C library's table and -A, captured from running programs.
#include "fixtures/value_tracer.h"

static const struct value_options automatic = { .automatic = true };

static void assert_calls(const char *label, const struct value_options *options, bool with_imports,
			 const char *expected)
{
	SCOPED(heap) char *text = trace_values(options, with_imports);
	assert_int_equal(count_differences(label, text, expected), 0);
}

/// Builds `fixture` with `command`, in which $S is its path, and expects the calls in its comments.
static void assert_as_commented(const char *fixture, const char *command, bool with_imports)
{
	run("S=$FIXTURES/%s && %s && sed -n 's|^\\s*// \\x7c ||p' $S | "
	    "sed '/=$/ { N; s/\\n/ /; }' >expected",
	    fixture, command);
	SCOPED(buffer) struct buffer expected = read_file("expected");
	assert_true(expected.size > 0);
	assert_calls(command, &automatic, with_imports, buffer_text(&expected));
}

static void c_types_are_shown(void **state)
{
	assert_as_commented("values.c", "gcc -w -Wno-psabi -O2 -g $S -o program", false);
	assert_as_commented("values.c", "gcc -w -Wno-psabi -gdwarf-2 $S -o program", false);
	assert_as_commented("values.c", "clang -w -O2 -g $S -o program", false);
}

static void dwarf_is_found_wherever_it_was_put(void **state)
{
#define GCC "gcc -w -Wno-psabi -O2 -g $S -o program"
	const char *commands[] = {
		GCC " -gsplit-dwarf",
		GCC " -gsplit-dwarf -gdwarf-4",
		GCC " -gz -flto -rdynamic",
		GCC " && objcopy --only-keep-debug program apart && "
		    "objcopy -S --add-gnu-debuglink=apart program",
		GCC " && cp program twin && dwz -m shared -M $PWD/shared program twin",
		"clang -w -O2 -g -gsplit-dwarf -c $S && clang values.o -o program",
	};
	for (size_t i = 0; i < COUNT(commands); i++)
		assert_as_commented("values.c", commands[i], false);
}

static void cxx_classes_are_shown(void **state)
{
	assert_as_commented("values.cc", "g++ -std=c++17 -g -fdebug-types-section $S -o program",
			    false);
	assert_as_commented("values.cc", "g++ -std=c++17 -O1 -g $S -o program", false);
	assert_as_commented("values.cc", "clang++ -std=c++17 -g $S -o program", false);
}

static void a_class_defined_in_another_unit_is_found(void **state)
{
	run("echo 'namespace n { struct C { C(); int v; }; }' >c.h && "
	    "echo 'n::C::C() : v(4) {}' >a.cc && "
	    "echo 'int t_take(n::C c, int n) { return n; } int main() { t_take({}, 5); }' >b.cc && "
	    "clang++ -g -include c.h a.cc b.cc -o program");
	assert_calls("defined", &automatic, false, "t_take({v=4}, 5) = 5;\n");
	run("clang++ -c -include c.h a.cc && clang++ -g -include c.h a.o b.cc -o program");
	assert_calls("only declared", &automatic, false, "t_take(?, ?) = 5;\n");
}

static void rust_values_are_shown(void **state)
{
	assert_as_commented("values.rs", "rustc -g -C prefer-dynamic -C rpath $S -o program",
			    false);
}

static void optimised_clones_show_what_is_left(void **state)
{
	run("gcc -O2 -g $FIXTURES/clones.c -o program");
	assert_calls("gcc", &automatic, false,
		     "t_constant.constprop.0(\"ab\", 3, 1) = 101;\n"
		     "t_constant.constprop.0(\"ab\", 3, 2) = 104;\n"
		     "t_unused.constprop.0(?, 5, ?) = 6;\n"
		     "t_loaded.isra.0(?, 6);\n");
	run("clang -O3 -g $FIXTURES/clones.c -o program");
	assert_calls("clang", &automatic, false,
		     "t_constant(?, 3, 1) = 101;\n"
		     "t_constant(?, 3, 2) = 104;\n"
		     "t_unused(?, 5, ?) = 6;\n"
		     "t_loaded(?, 6);\n");
}

static void another_convention_is_read_from_the_locations(void **state)
{
	run("echo '__attribute__((ms_abi, noipa)) int t_windows(int a, int b) { return a - b; }"
	    "int main(void) { return t_windows(9, 2) != 7; }' >ms.c && gcc -O2 -g ms.c -o program");
	assert_calls("ms_abi", &automatic, false, "t_windows(9, 2) = 7;\n");
	run("gcc -g ms.c -o program");
	assert_calls("ms_abi, not optimised", &automatic, false, "t_windows(?, ?) = 7;\n");
}

static void a_transparent_union_is_its_pointer(void **state)
{
	run("echo 'void t_to(__CONST_SOCKADDR_ARG to, int n) {} int main(void) { t_to((void *)0, 2); }' >u.c && "
	    "gcc -g -D_GNU_SOURCE -include sys/socket.h u.c -o program");
	assert_calls("transparent", &automatic, false, "t_to(NULL, 2);\n");
}

static void library_calls_need_no_debug_information(void **state)
{
	assert_as_commented("libcalls.c", "gcc -w -fno-builtin $S -lm -o program", true);
}

static void listed_values_need_none_either(void **state)
{
	run("echo 'double t_f(char *s, int n, double x, long c, long d, long e, long f, long g)"
	    "{ return x; } int main(void) { t_f(\"hi\", -1, 0.5, 65, 1L << 32, 5, 6, 8); }' >f.c && "
	    "gcc f.c -o program");
	struct value_options options = {
		.arguments = (const char *[]){ "t_f@arg1/s,arg2/x,fparg1,arg3/c,arg4",
					       "t_.@arg2/i32,arg7/x32,arg8%r9,arg9%stack+1", NULL },
		.results = (const char *[]){ "t_f@retval/f", NULL },
	};
	assert_calls("listed", &options, false,
		     "t_f(\"hi\", -1, 0.5, 'A', 0x100000000, 0x8, 6, 8) = 0.5;\n");
	assert_calls("no types", &automatic, false, "t_f();\n");

	run("gcc -g f.c -o program");
	options = (struct value_options){ .results = (const char *[]){ "t_f", NULL } };
	assert_calls("own result", &options, false, "t_f() = 0.5;\n");
	options = (struct value_options){ true, (const char *[]){ "t_f@arg1/s", NULL },
					  .string_size = 1 };
	assert_calls("both", &options, false, "t_f(\"h\"...) = 0.5;\n");
}

static void a_function_knows_its_source_line(void **state)
{
	const char *ways[] = { "gcc -g", "gcc -gdwarf-4 -gsplit-dwarf", "clang -g" };
	run("printf '\\n\\nint main(void)\\n{\\n\\treturn 0;\\n}\\n' >line.c");
	for (size_t i = 0; i < COUNT(ways); i++) {
		run("%s line.c -o program", ways[i]);
		SCOPED(image) struct image *image = open_image("program");
		struct source_line line;
		assert_true(image_source_line(image, image_lookup(image, "main"), &line));
		assert_string_equal(path_name(line.file), "line.c");
		assert_int_equal(line.line, 3);
		assert_false(image_source_line(image, image_header(image)->entry, &line));
	}
}

static void damaged_dwarf_still_gives_sound_recipes(void **state)
{
	run("gcc -w -Wno-psabi -O2 -g $FIXTURES/values.c $FIXTURES/clones.c -z muldefs -o program");
	uint64_t start = number_from("objdump -h program | awk '/debug_info/ { print $6 }'");
	uint64_t end = number_from("objdump -h program | awk '/debug_rnglists/ { print $6 }'");
	SCOPED(value_rules) struct value_rules *rules = NULL;
	assert_null(value_rules_new(&automatic, &x86_64_convention, &rules));

	const char *setting = getenv("MUTATIONS");
	size_t rounds = setting ? strtoul(setting, NULL, 10) : 1000, made = 0;
	for (uint64_t round = 0, seed = 1; round < rounds; round++) {
		SCOPED(buffer) struct buffer file = read_file("program");
		for (int i = 0; i < 6; i++)
			file.bytes[start + next_random(&seed) % (end - start)] =
				(uint8_t)next_random(&seed);
		write_file("mutated", file.bytes, file.size);
		SCOPED(image) struct image *image = open_image("mutated");
		const struct symbol_table *table = image_symbols(image, SEARCH_FILE);
		for (const struct symbol *symbol = table->symbols;
		     symbol < table->symbols + table->count; symbol++) {
			image_source_line(image, symbol->address, &(struct source_line){ 0 });
			struct recipe_subject subject = {
				{ "f", "f", "m" }, false, image, symbol, 0, NULL
			};
			SCOPED(recipe) struct recipe *recipe = recipe_for(rules, &subject);
			if (!recipe)
				continue;
			SCOPED(buffer) struct buffer bytes = { 0 };
			SCOPED(signature) struct signature *decoded = NULL;
			signature_encode(recipe->signature, &bytes);
			assert_null(signature_decode(bytes.bytes, bytes.size, &decoded));
			assert_int_equal(decoded->entry.fixed_size,
					 recipe->entry ? recipe->entry->fixed_size : 0);
			made++;
		}
	}
	assert_true(made > rounds);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(c_types_are_shown),
		cmocka_unit_test(dwarf_is_found_wherever_it_was_put),
		cmocka_unit_test(cxx_classes_are_shown),
		cmocka_unit_test(a_class_defined_in_another_unit_is_found),
		cmocka_unit_test(rust_values_are_shown),
		cmocka_unit_test(optimised_clones_show_what_is_left),
		cmocka_unit_test(another_convention_is_read_from_the_locations),
		cmocka_unit_test(a_transparent_union_is_its_pointer),
		cmocka_unit_test(library_calls_need_no_debug_information),
		cmocka_unit_test(listed_values_need_none_either),
		cmocka_unit_test(a_function_knows_its_source_line),
		cmocka_unit_test(damaged_dwarf_still_gives_sound_recipes),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}

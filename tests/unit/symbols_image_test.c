/// What an image says of one ELF file by itself.
#include "fixtures/images.h"

#include <elf.h>

static int build(void **state)
{
	if (workshop_enter(state))
		return -1;
	run("gcc -O1 -g -c $FIXTURES/functions.c $FIXTURES/shapes.s && "
	    "gcc functions.o shapes.o -o whole && strip whole -o stripped && "
	    "gcc -static functions.o shapes.o -o static && strip static -o static-stripped");
	return 0;
}

static void assert_kind(struct image *image, const char *name, enum symbol_kind kind)
{
	const struct symbol *symbol = symbol_named(image, name);
	if (!symbol || symbol->kind != kind)
		fail_msg("%s has kind %d, not %d", name, symbol ? symbol->kind : -1, kind);
}

static void header_and_bytes_are_the_files(void **state)
{
	run("gcc functions.o -Wl,--build-id=0x0123abcd -o marked");
	SCOPED(image) struct image *image = open_image("marked");
	const struct image_header *header = image_header(image);
	assert_string_equal(header->build_id, "0123abcd");
	assert_contains(header->interpreter, "ld-linux");
	assert_int_equal(header->machine, EM_X86_64);
	assert_int_equal(header->word_size, 8);
	assert_int_equal(header->entry, address_of("marked", "_start"));

	size_t size;
	assert_memory_equal(image_bytes(image, 0, &size), ELFMAG, SELFMAG);
	assert_int_equal(size, header->segments[0].file_size);
	assert_null(image_bytes(image, address_of("marked", "table"), &size));
}

static void symtab_names_local_functions(void **state)
{
	SCOPED(image) struct image *image = open_image("whole");
	const struct symbol *hidden = symbol_named(image, "hidden");
	assert_int_equal(hidden->address, address_of("whole", "hidden"));
	assert_int_equal(hidden->size, number_from("nm -S whole | awk '/ hidden$/ { print $2 }'"));
	assert_int_equal(hidden->source, SOURCE_SYMTAB);
	assert_false(image_symbols(image, SEARCH_EVERYWHERE)->stripped);
	assert_string_equal(warnings, "");
}

static void the_best_known_alias_names_an_address(void **state)
{
	SCOPED(image) struct image *image = open_image("static");
	assert_string_equal(symbol_at(image, address_of("static", "__impl_known"))->name, "known");
	assert_string_equal(symbol_at(image, address_of("static", "feeble"))->name, "strong");
	assert_string_equal(symbol_at(image, address_of("static", "_IO_puts"))->name, "puts");
	assert_int_equal(image_lookup(image, "feeble"), address_of("static", "strong"));
	assert_int_equal(image_lookup(image, "strlen"), 0); // An IFUNC.
	assert_int_equal(image_lookup(image, "constants"), 0);
}

static void only_code_that_a_call_enters_is_a_function(void **state)
{
	SCOPED(image) struct image *image = open_image("static");
	const char *functions[] = { "sizeless", "bare", "untyped_with_fde", "after_pop", "main" };
	const char *fragments[] = { "after_push", "mid_frame", "outermost",   "frameless.cold.1",
				    "trampoline", "_start",    "__restore_rt" };
	const char *glue[] = { "frame_dummy", "_init", "__libc_start_main" };
	const char *absent[] = { "constants", "inside_constants", "inner_label", "table" };
	for (size_t i = 0; i < COUNT(functions); i++)
		assert_kind(image, functions[i], SYMBOL_FUNCTION);
	for (size_t i = 0; i < COUNT(fragments); i++)
		assert_kind(image, fragments[i], SYMBOL_FRAGMENT);
	for (size_t i = 0; i < COUNT(glue); i++)
		assert_kind(image, glue[i], SYMBOL_GLUE);
	for (size_t i = 0; i < COUNT(absent); i++)
		assert_null(symbol_at(image, address_of("static", absent[i])));
	assert_kind(image, "loose_label", SYMBOL_LABEL);
	assert_int_equal(symbol_named(image, "sizeless")->size, 3);
	assert_int_equal(symbol_named(image, "bare")->size, 0);
}

static void assert_found_by_eh_frame(const char *path, const char *original)
{
	SCOPED(image) struct image *image = open_image(path);
	SCOPED(image) struct image *named = open_image(original);
	assert_true(image_symbols(image, SEARCH_EVERYWHERE)->stripped);
	const struct symbol *hidden = symbol_at(image, image_lookup(named, "hidden"));
	assert_non_null(hidden);
	assert_null(hidden->name);
	assert_int_equal(hidden->kind, SYMBOL_FUNCTION);
	assert_int_equal(hidden->source, SOURCE_EH_FRAME);
	assert_int_equal(hidden->size, symbol_named(named, "hidden")->size);

	uint64_t trampoline = image_lookup(named, "trampoline");
	assert_int_equal(symbol_at(image, trampoline - 1)->kind, SYMBOL_FRAGMENT);
	assert_true(image_is_signal_frame(image, trampoline));
	assert_false(image_is_signal_frame(image, hidden->address));
	assert_int_equal(symbol_at(image, image_lookup(named, "mid_frame"))->kind, SYMBOL_FRAGMENT);
	assert_int_equal(symbol_at(image, image_header(image)->entry)->kind, SYMBOL_FRAGMENT);
	assert_string_equal(warnings, "");
}

static void eh_frame_finds_the_functions_of_stripped_programs(void **state)
{
	assert_found_by_eh_frame("stripped", "whole");
	assert_found_by_eh_frame("static-stripped", "static");
}

static void eh_frame_is_found_without_section_headers(void **state)
{
	drop_section_headers("stripped", "bare");
	assert_found_by_eh_frame("bare", "whole");
	drop_section_headers("static-stripped", "bare");
	assert_found_by_eh_frame("bare", "static");
}

static const struct import *import_named(struct image *image, const char *name)
{
	size_t count;
	const struct import *imports = image_imports(image, &count);
	for (size_t i = 0; i < count; i++) {
		assert_true(!i || imports[i - 1].slot < imports[i].slot);
		if (!strcmp(imports[i].name, name))
			return &imports[i];
	}
	return NULL;
}

static void assert_imports(const char *path)
{
	SCOPED(image) struct image *image = open_image(path);
	assert_int_equal(import_named(image, "puts")->slot,
			 number_from("readelf -rW linked | awk '/ puts@/ { print $1 }'"));
	assert_false(import_named(image, "puts")->never_returns);
	assert_false(import_named(image, "puts")->glue);
	assert_true(import_named(image, "exit")->never_returns);
	assert_true(import_named(image, "__libc_start_main")->glue);
	assert_null(import_named(image, "stderr"));
	assert_int_equal(image_pointer_at(image, address_of("linked", "pointer")),
			 address_of("linked", "hidden"));
	assert_int_equal(symbol_at(image, address_of("linked", "hidden"))->kind, SYMBOL_FUNCTION);
	assert_string_equal(warnings, "");
}

static void imports_and_pointers_are_read_whatever_linked_them(void **state)
{
	const char *ways[] = { "-fuse-ld=bfd",		 "-fuse-ld=gold",
			       "-fuse-ld=lld",		 "-fuse-ld=mold",
			       "-fno-plt -z now",	 "-no-pie -fcf-protection -z ibtplt",
			       "-z pack-relative-relocs" };
	for (size_t i = 0; i < COUNT(ways); i++) {
		run("gcc -O1 -fPIC %s $FIXTURES/functions.c -o linked", ways[i]);
		assert_imports("linked");
		drop_section_headers("linked", "bare");
		assert_imports("bare");
	}
}

static void plt_stubs_are_not_functions(void **state)
{
	SCOPED(image) struct image *image = open_image("stripped");
	size_t count;
	const struct range *plts = image_plt_ranges(image, &count);
	assert_int_equal(count, 2);
	assert_int_equal(plts[0].start,
			 number_from("objdump -h whole | awk '$2 == \".plt\" { print $4 }'"));
	assert_int_equal(symbol_at(image, plts[0].start)->kind, SYMBOL_FRAGMENT);
	assert_int_equal(symbol_at(image, plts[1].start)->kind, SYMBOL_FRAGMENT);
}

static void exports_are_found_through_either_hash_table(void **state)
{
	const char *styles[] = { "gnu", "sysv" };
	for (size_t i = 0; i < COUNT(styles); i++) {
		run("gcc -shared -fPIC -Wl,--hash-style=%s $FIXTURES/functions.c -o library",
		    styles[i]);
		drop_section_headers("library", "bare");
		SCOPED(image) struct image *image = open_image("bare");
		uint64_t strong = address_of("library", "strong");
		assert_int_equal(image_lookup_export(image, "feeble"), strong);
		assert_int_equal(symbol_at(image, strong)->source, SOURCE_DYNSYM);
		assert_int_equal(image_lookup_export(image, "hidden"), 0);
		assert_int_equal(image_lookup_export(image, "puts"), 0);
		assert_int_equal(image_lookup_export(image, "table"), 0);
	}
}

static void a_versioned_export_means_its_default_version(void **state)
{
	run("ln -s $(gcc -print-file-name=libc.so.6) libc");
	SCOPED(image) struct image *image = open_image("libc");
	assert_int_equal(image_lookup_export(image, "realpath"),
			 number_from("nm -D libc | awk '/ realpath@@/ { print $1 }'"));
	assert_int_equal(image_lookup_export(image, "memcpy"), 0); // Only the old one is no IFUNC.
	assert_string_equal(symbol_at(image, image_lookup_export(image, "cfree"))->name, "free");
}

static void landing_pads_are_found_in_stripped_programs(void **state)
{
	const char *ways[] = { "g++", "g++ -static", "clang++" };
	for (size_t i = 0; i < COUNT(ways); i++) {
		run("%s $FIXTURES/throwing.cc -o throwing && strip throwing -o thrower", ways[i]);
		SCOPED(image) struct image *image = open_image("thrower");
		uint64_t after_call = number_from("objdump -d --disassemble=guarded throwing | "
						  "awk '/call.*<fail>/ { getline; print $1 }'");
		assert_in_range(image_landing_pad(image, after_call), after_call + 1,
				address_of("throwing", "in_handler"));
		assert_true(image_has_exception_table(image, after_call));
		assert_int_equal(image_landing_pad(image, address_of("throwing", "guarded") + 1),
				 0);
		assert_false(image_has_exception_table(image, address_of("throwing", "main")));
	}
}

static void a_search_table_is_built_where_the_file_has_none(void **state)
{
	const char *paths[] = { "whole", "static" };
	for (size_t i = 0; i < COUNT(paths); i++) {
		SCOPED(image) struct image *image = open_image(paths[i]);
		struct unwind_table table;
		assert_true(image_unwind_table(image, &table));
		const int32_t(*pairs)[2] = table.entries;
		uint64_t fde = 0, main_address = image_lookup(image, "main");
		for (size_t n = 0; n < table.count; n++) {
			assert_true(!n || pairs[n - 1][0] <= pairs[n][0]);
			if (table.base + (uint64_t)pairs[n][0] == main_address)
				fde = table.base + (uint64_t)pairs[n][1];
		}
		// An FDE's third word is its function, relative to that word.
		size_t size;
		int32_t distance;
		memcpy(&distance, image_bytes(image, fde + 8, &size), sizeof(distance));
		assert_int_equal(fde + 8 + (uint64_t)distance, main_address);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(header_and_bytes_are_the_files),
		cmocka_unit_test(symtab_names_local_functions),
		cmocka_unit_test(the_best_known_alias_names_an_address),
		cmocka_unit_test(only_code_that_a_call_enters_is_a_function),
		cmocka_unit_test(eh_frame_finds_the_functions_of_stripped_programs),
		cmocka_unit_test(eh_frame_is_found_without_section_headers),
		cmocka_unit_test(imports_and_pointers_are_read_whatever_linked_them),
		cmocka_unit_test(plt_stubs_are_not_functions),
		cmocka_unit_test(exports_are_found_through_either_hash_table),
		cmocka_unit_test(a_versioned_export_means_its_default_version),
		cmocka_unit_test(landing_pads_are_found_in_stripped_programs),
		cmocka_unit_test(a_search_table_is_built_where_the_file_has_none),
	};
	return cmocka_run_group_tests(tests, build, workshop_leave);
}

/// Files that are missing, foreign, cut short or corrupt.
#include "fixtures/images.h"

static int build(void **state)
{
	if (workshop_enter(state))
		return -1;
	run("g++ -g $FIXTURES/throwing.cc -o whole && strip whole -o stripped && "
	    "objcopy --strip-all --keep-section='.debug_*' whole dwarf-only");
	return 0;
}

static void assert_refused(const char *path, const char *message)
{
	struct image *image = NULL;
	SCOPED(error) struct error *error = image_open(path, NULL, &image);
	assert_non_null(error);
	assert_string_equal(error->message, message);
	assert_null(image);
}

static void a_file_that_is_no_program_is_refused_with_the_cause(void **state)
{
	run("touch empty && echo words >text && echo '#!/bin/sh' >script && mkfifo pipe && "
	    "head -c 20 whole >stub && as $FIXTURES/shapes.s -o object");
	assert_refused("missing", "cannot open missing: No such file or directory");
	assert_refused(".", ". is a folder, not an ELF file");
	assert_refused("pipe", "pipe is not a regular file");
	assert_refused("empty", "empty is empty, not an ELF file");
	assert_refused("text", "text is not an ELF file");
	assert_refused("script", "script is a script, not an ELF file");
	assert_refused("stub", "stub has a damaged ELF header");
	assert_refused("object", "object is an object file, not a program or library");
}

static void a_cut_file_gives_one_warning_and_what_is_left(void **state)
{
	run("head -c -100 whole >cut");
	SCOPED(image) struct image *image = open_image("cut");
	assert_int_equal(symbol_at(image, address_of("whole", "guarded"))->kind, SYMBOL_FUNCTION);
	assert_contains(warnings, "cut is cut short at");
	assert_string_equal(strchr(warnings, '\n'), "\n");
}

/// Copies `from` to "spoilt", with 0xff over four bytes of a section.
static void spoil(const char *from, const char *section, size_t offset)
{
	SCOPED(heap)
	char *command =
		text_format("objdump -h %s | awk '$2 == \"%s\" { print $6 }'", from, section);
	SCOPED(buffer) struct buffer file = read_file(from);
	memset(file.bytes + number_from(command) + offset, 0xff, 4);
	write_file("spoilt", file.bytes, file.size);
}

static void damaged_parts_are_named_together_and_the_rest_is_used(void **state)
{
	spoil("dwarf-only", ".eh_frame", 0);
	spoil("spoilt", ".debug_info", 4);
	SCOPED(image) struct image *image = open_image("spoilt");
	assert_int_equal(symbol_at(image, address_of("whole", "guarded"))->kind, SYMBOL_FUNCTION);
	assert_string_equal(
		warnings,
		"spoilt has damaged unwind tables (.eh_frame) and DWARF; using the parts that are sound\n");
}

static void a_damaged_search_table_gives_way_to_the_records(void **state)
{
	spoil("stripped", ".eh_frame_hdr", 8);
	SCOPED(image) struct image *image = open_image("spoilt");
	assert_int_equal(symbol_at(image, address_of("whole", "guarded"))->kind, SYMBOL_FUNCTION);
	assert_contains(warnings, "damaged unwind tables");
}

static void a_damaged_exception_table_gives_no_landing_pad(void **state)
{
	spoil("stripped", ".gcc_except_table", 2);
	SCOPED(image) struct image *image = open_image("spoilt");
	assert_int_equal(image_landing_pad(image, address_of("whole", "guarded") + 20), 0);
	assert_contains(warnings, "damaged exception tables");
}

static bool is_executable(const struct image_header *header, uint64_t address)
{
	for (size_t i = 0; i < header->segment_count; i++)
		if (header->segments[i].executable &&
		    address - header->segments[i].address < header->segments[i].memory_size)
			return true;
	return false;
}

/// Asks everything of a file, and checks the promises that hold however damaged it is.
static bool read_everything(const char *path)
{
	SCOPED(image) struct image *image = NULL;
	SCOPED(error) struct error *error = image_open(path, NULL, &image);
	if (error)
		return false;

	const struct image_header *header = image_header(image);
	const struct symbol_table *table = image_symbols(image, SEARCH_EVERYWHERE);
	for (size_t i = 0; i < table->count; i++) {
		const struct symbol *symbol = &table->symbols[i];
		assert_true(!i || symbol[-1].address < symbol->address);
		assert_true(symbol->kind == SYMBOL_FRAGMENT ||
			    is_executable(header, symbol->address));
		assert_true(!symbol->name || strlen(symbol->name));
		uint64_t pad = image_landing_pad(image, symbol->address + 22);
		assert_true(!pad || is_executable(header, pad));
	}
	size_t count;
	const struct import *imports = image_imports(image, &count);
	for (size_t i = 0; i < count; i++) {
		assert_true(strlen(imports[i].name));
		image_lookup_export(image, imports[i].name);
		image_pointer_at(image, imports[i].slot);
	}
	struct unwind_table unwind;
	assert_true(!image_unwind_table(image, &unwind) || unwind.entries);
	return true;
}

static void a_file_cut_anywhere_is_read_safely(void **state)
{
	SCOPED(buffer) struct buffer file = read_file("whole");
	size_t opened = 0;
	for (size_t size = 0; size < file.size; size += 37) {
		write_file("cut", file.bytes, size);
		opened += read_everything("cut");
	}
	assert_true(opened > file.size / 37 / 2);
}

static void mutated_files_are_read_safely(void **state)
{
	const char *setting = getenv("MUTATIONS");
	size_t rounds = setting ? strtoul(setting, NULL, 10) : 1000, opened = 0;
	const char *paths[] = { "whole", "dwarf-only" };
	uint64_t seed = 1;
	for (size_t round = 0; round < rounds; round++) {
		SCOPED(buffer) struct buffer file = read_file(paths[round % COUNT(paths)]);
		for (uint64_t left = 1 + next_random(&seed) % 24; left;) {
			// Most of a small program is padding, so aim near bytes that are in use.
			size_t at = next_random(&seed) % (file.size - 8);
			if (!file.bytes[at])
				continue;
			uint64_t choice = next_random(&seed);
			file.bytes[at + choice % 8] = choice & 8 ? 0xff : (uint8_t)(choice >> 8);
			left--;
		}
		write_file("mutated", file.bytes, file.size);
		opened += read_everything("mutated");
	}
	assert_true(opened > rounds / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_that_is_no_program_is_refused_with_the_cause),
		cmocka_unit_test(a_cut_file_gives_one_warning_and_what_is_left),
		cmocka_unit_test(damaged_parts_are_named_together_and_the_rest_is_used),
		cmocka_unit_test(a_damaged_search_table_gives_way_to_the_records),
		cmocka_unit_test(a_damaged_exception_table_gives_no_landing_pad),
		cmocka_unit_test(a_file_cut_anywhere_is_read_safely),
		cmocka_unit_test(mutated_files_are_read_safely),
	};
	return cmocka_run_group_tests(tests, build, workshop_leave);
}

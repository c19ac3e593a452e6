/// Go's own tables, with the symbol table and DWARF of the unstripped program as witnesses. The
/// variable GO names another toolchain.
#include "fixtures/images.h"
#include "symbols/frame.h"
#include "symbols/go.h"

static const char *const ways[] = { "plain", "pie", "external" };

static int build(void **state)
{
	if (workshop_enter(state))
		return -1;
	run("cp $FIXTURES/tables.go . && "
	    "printf 'package main\\n// int in_c(void) { return 1; }\\nimport \"C\"\\n' >c.go && "
	    "export GOCACHE=$(cd $ROOT && realpath -m ${BUILD:-build}/go-cache) && "
	    "export GOTOOLCHAIN=local CC=gcc go=${GO:-go} && "
	    "$go build -o plain tables.go && $go build -buildmode=pie -o pie tables.go && "
	    "CGO_ENABLED=1 $go build -buildmode=pie -o external "
	    "-ldflags='-linkmode=external -extldflags=-fuse-ld=lld' tables.go c.go && "
	    "for way in plain pie external; do strip $way -o $way.stripped; done");
	return 0;
}

static struct image *open_stripped(const char *way)
{
	SCOPED(heap) char *path = text_format("%s.stripped", way);
	return open_image(path);
}

static struct go_function function_named(struct image *image, const char *name)
{
	struct go_function function;
	assert_true(image_go_function(image, image_lookup(image, name), &function));
	return function;
}

static void assert_functions(const char *path, const char *original)
{
	SCOPED(image) struct image *image = open_image(path);
	assert_true(image_go(image)->has_tables);
	const struct symbol *framed = symbol_named(image, "main.framed");
	SCOPED(heap)
	char *command = text_format("nm -S %s | awk '/ main.framed$/ { print $2 }'", original);
	assert_int_equal(framed->address, address_of(original, "main.framed"));
	assert_int_equal(framed->size, number_from(command));
	assert_int_equal(framed->source, SOURCE_PCLNTAB);
	assert_int_equal(framed->kind, SYMBOL_FUNCTION);

	struct source_line line;
	assert_true(image_source_line(image, framed->address, &line));
	assert_string_equal(path_name(line.file), "tables.go");
	assert_int_equal(line.line, 4);
	assert_string_equal(warnings, "");
}

static void functions_and_lines_survive_stripping(void **state)
{
	for (size_t i = 0; i < COUNT(ways); i++) {
		SCOPED(heap) char *stripped = text_format("%s.stripped", ways[i]);
		assert_functions(ways[i], ways[i]);
		assert_functions(stripped, ways[i]);
		drop_section_headers(stripped, "bare");
		assert_functions("bare", ways[i]);
	}
}

static void the_version_is_the_toolchains(void **state)
{
	run("${GO:-go} env GOVERSION | tr -d '\\n' >version");
	SCOPED(buffer) struct buffer version = read_file("version");
	SCOPED(image) struct image *image = open_stripped("plain");
	assert_string_equal(image_go(image)->version, buffer_text(&version));
	assert_int_equal(image_go(image)->release, strtoul(buffer_text(&version) + 4, NULL, 10));

	SCOPED(image) struct image *other = open_image("/bin/sh");
	assert_null(image_go(other));
}

static void functions_are_told_apart(void **state)
{
	SCOPED(image) struct image *image = open_stripped("external");
	struct go_function own = function_named(image, "main.framed"), other;
	assert_false(own.is_runtime || own.is_assembly || own.is_wrapper || own.is_abi_wrapper);
	assert_int_equal(own.arguments_size, 8);
	assert_true(function_named(image, "runtime.newstack").is_runtime);
	assert_true(function_named(image, "runtime.memmove").is_assembly);
	assert_true(function_named(image, "runtime.systemstack").switches_stack);
	assert_int_equal(symbol_named(image, "runtime.goexit")->kind, SYMBOL_FRAGMENT);
	assert_int_equal(symbol_named(image, "main.cold")->kind, SYMBOL_FUNCTION);
	assert_false(image_go_function(image, address_of("external", "in_c"), &other));

	// The symbol table marks whichever of the two has the older convention.
	uint64_t wrapper = address_of("external", "runtime.newstack.abi0");
	assert_true(image_go_function(image, wrapper, &other) && other.is_abi_wrapper);
	assert_int_equal(symbol_at(image, wrapper)->kind, SYMBOL_GLUE);
	assert_int_equal(image_lookup(image, "runtime.newstack"),
			 address_of("external", "runtime.newstack"));
}

static uint64_t offset_in_dwarf(const char *type, const char *field)
{
	SCOPED(heap)
	char *command = text_format(
		"awk '/^ <1>/ { depth = 1 } /^ <2>/ { depth = 2 } "
		"/DW_AT_name/ { if (depth == 1) type = $NF; else field = $NF } "
		"/member_location/ && type == \"%s\" && field == \"%s\" { printf \"%%x\\n\", $NF }' dwarf",
		type, field);
	return number_from(command);
}

static void the_runtimes_offsets_are_those_in_dwarf(void **state)
{
	run("readelf --debug-dump=info plain 2>/dev/null | grep '^ <\\|AT_name\\|member_loc' >dwarf");
	const struct go_offsets expected = {
		offset_in_dwarf("runtime.g", "stack"),
		offset_in_dwarf("runtime.g", "goid"),
		offset_in_dwarf("runtime.g", "sched"),
	};
	for (size_t i = 0; i < COUNT(ways); i++) {
		SCOPED(image) struct image *image = open_stripped(ways[i]);
		struct go_offsets offsets;
		assert_true(image_go_offsets(image, &offsets));
		assert_memory_equal(&offsets, &expected, sizeof(expected));
	}
}

/// A stack on which each word holds its own address.
static bool read_own_address(void *context, uint64_t address, void *out, size_t size)
{
	memcpy(out, &address, size);
	return true;
}

static void frames_have_the_sizes_in_debug_frame(void **state)
{
	enum { RSP = 7, START = 0x1000 };
	uint64_t entry = address_of("plain", "main.framed"), size;
	uint64_t after_call = number_from("objdump -d --disassemble=main.framed plain | "
					  "awk '/call.*<main.leaf>/ { getline; print $1 }'");
	SCOPED(heap)
	char *command = text_format(
		"readelf --debug-dump=frames plain | awk '/pc=/ { own = /pc=0*%llx[.]/ } "
		"own && /cfa_offset/ && $2 > most { most = $2 } END { printf \"%%x\\n\", most }'",
		(unsigned long long)entry);
	uint64_t cfa = number_from(command);

	SCOPED(image) struct image *image = open_stripped("plain");
	assert_true(image_go_frame_size(image, entry, &size) && !size);
	struct frame_source source = { .read = read_own_address };
	struct machine_frame frame = { after_call, { [RSP] = START }, .known = 1 << RSP };
	assert_int_equal(image_step_frame(image, &source, &frame), FRAME_STEPPED);
	assert_int_equal(frame.general[RSP], START + cfa);
	assert_int_equal(frame.pc, START + cfa - 8);
	frame.pc = image_lookup(image, "runtime.goexit") + 1;
	assert_int_equal(image_step_frame(image, &source, &frame), FRAME_OUTERMOST);
}

static void damaged_tables_are_read_safely(void **state)
{
	uint64_t start = number_from("objdump -h plain.stripped | awk '/gopclntab/ { print $6 }'");
	uint64_t size = number_from("objdump -h plain.stripped | awk '/gopclntab/ { print $3 }'");
	SCOPED(buffer) struct buffer file = read_file("plain.stripped");
	for (uint64_t round = 0, seed = 1; round < 20; round++) {
		for (int i = 0; i < 500; i++)
			file.bytes[start + 72 + next_random(&seed) % (size - 72)] =
				(uint8_t)next_random(&seed);
		write_file("mutated", file.bytes, file.size);
		SCOPED(image) struct image *image = open_image("mutated");
		const struct symbol_table *table = image_symbols(image, SEARCH_FILE);
		assert_true(table->count > 100);
		for (size_t i = 0; i < table->count; i++) {
			struct source_line line;
			assert_true(range_has(image_go(image)->text, table->symbols[i].address));
			assert_true(!image_source_line(image, table->symbols[i].address, &line) ||
				    strlen(line.file));
		}
	}
	file.bytes[start] = 0;
	write_file("mutated", file.bytes, file.size);
	SCOPED(image) struct image *image = open_image("mutated");
	assert_int_equal(image_symbols(image, SEARCH_FILE)->count, 0);
	assert_false(image_go(image)->has_tables);
	assert_contains(warnings, "damaged Go tables");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_and_lines_survive_stripping),
		cmocka_unit_test(the_version_is_the_toolchains),
		cmocka_unit_test(functions_are_told_apart),
		cmocka_unit_test(the_runtimes_offsets_are_those_in_dwarf),
		cmocka_unit_test(frames_have_the_sizes_in_debug_frame),
		cmocka_unit_test(damaged_tables_are_read_safely),
	};
	return cmocka_run_group_tests(tests, build, workshop_leave);
}

/// Files of every architecture, and unwinding stacks that their programs left under qemu-user.
#include "fixtures/images.h"
#include "fixtures/snapshot.h"
#include "symbols/frame.h"

#include <elf.h>

#define ARM "arm-linux-gnueabihf-"

/// The symbol's value as it is in the file. nm takes the Thumb bit off.
static uint64_t value_of(const char *path, const char *name)
{
	SCOPED(heap)
	char *command =
		text_format("readelf -sW %s | awk '$NF == \"%s\" { print $2; exit }'", path, name);
	return number_from(command);
}

static const struct import *import_named(struct image *image, const char *name)
{
	size_t count;
	const struct import *imports = image_imports(image, &count);
	for (size_t i = 0; i < count; i++)
		if (!strcmp(imports[i].name, name))
			return &imports[i];
	return NULL;
}

static void functions_and_imports_are_read(void **state)
{
	static const struct {
		const char *compiler;
		uint16_t machine;
		uint8_t word_size, mode;
		bool soft_float;
	} ways[] = {
		{ "i686-linux-gnu-gcc", EM_386, 4, .mode = 0 },
		{ "aarch64-linux-gnu-gcc", EM_AARCH64, 8, .mode = 0 },
		{ "riscv64-linux-gnu-gcc", EM_RISCV, 8, .mode = 0 },
		{ ARM "gcc -marm", EM_ARM, 4, .mode = 0 },
		{ ARM "gcc -mthumb", EM_ARM, 4, .mode = 1 },
		{ "arm-linux-gnueabi-gcc", EM_ARM, 4, .soft_float = true },
	};
	run("echo 'int getpid(void); int (*own_pointer)(void) = getpid;' >pointer.c");
	for (size_t i = 0; i < COUNT(ways); i++) {
		run("%s -O1 -rdynamic $FIXTURES/functions.c pointer.c -o program",
		    ways[i].compiler);
		SCOPED(image) struct image *image = open_image("program");
		const struct image_header *header = image_header(image);
		assert_int_equal(header->machine, ways[i].machine);
		assert_int_equal(header->word_size, ways[i].word_size);
		assert_int_equal(header->soft_float, ways[i].soft_float);

		const struct symbol *hidden = symbol_named(image, "hidden");
		uint64_t pointer = value_of("program", "hidden");
		assert_int_equal(hidden->kind, SYMBOL_FUNCTION);
		assert_int_equal(hidden->mode, ways[i].mode);
		assert_int_equal(hidden->address + hidden->mode, pointer);
		assert_int_equal(image_lookup(image, "hidden"), pointer);
		assert_int_equal(image_lookup_export(image, "strong"),
				 value_of("program", "strong"));
		assert_int_equal(image_pointer_at(image, value_of("program", "pointer")), pointer);
		assert_int_equal(symbol_named(image, "_start")->kind, SYMBOL_FRAGMENT);

		assert_int_equal(import_named(image, "puts")->slot,
				 number_from("readelf -rW program | awk '/ puts@/ { print $1 }'"));
		const struct import *pointed_to = import_named(image, "getpid");
		assert_true(!pointed_to || pointed_to->slot != value_of("program", "own_pointer"));
		assert_int_equal(image_plt_got(image),
				 number_from("readelf -d program | awk '/PLTGOT/ { print $3 }'"));
		assert_string_equal(warnings, "");
	}
}

static void a_program_with_no_unwind_tables_is_not_taken_for_stripped(void **state)
{
	run("echo 'int main(void) { return 0; }' >small.c && " ARM "gcc small.c -o small && " ARM
	    "strip small -o stripped");
	SCOPED(image) struct image *whole = open_image("small");
	SCOPED(image) struct image *stripped = open_image("stripped");
	assert_false(image_symbols(whole, SEARCH_FILE)->stripped);
	assert_true(image_symbols(stripped, SEARCH_FILE)->stripped);
}

static void mapping_symbols_tell_code_from_data(void **state)
{
	static const struct {
		const char *tools, *first, *second;
		enum code_kind second_kind;
	} ways[] = {
		{ ARM, ".arm", ".thumb", CODE_THUMB },
		{ "aarch64-linux-gnu-", "", "", CODE_PLAIN },
		{ "riscv64-linux-gnu-", "", "", CODE_PLAIN },
	};
	for (size_t i = 0; i < COUNT(ways); i++) {
		const char *tools = ways[i].tools;
		run("echo '%s; first: nop; nop; pool: .word 1, 2; %s; second: nop' | %sas -o marks.o && "
		    "%sld -e 0 marks.o -o marks && %sstrip marks -o stripped",
		    ways[i].first, ways[i].second, tools, tools, tools);
		SCOPED(image) struct image *image = open_image("marks");
		uint64_t pool = value_of("marks", "pool");
		struct range extent;
		assert_int_equal(image_code_kind(image, pool - 2, NULL), CODE_PLAIN);
		assert_int_equal(image_code_kind(image, pool + 4, &extent), CODE_DATA);
		assert_int_equal(extent.start, pool);
		assert_int_equal(extent.end, pool + 8);
		assert_int_equal(image_code_kind(image, pool + 8, NULL), ways[i].second_kind);
		assert_int_equal(symbol_named(image, "second")->mode,
				 ways[i].second_kind == CODE_THUMB);

		SCOPED(image) struct image *stripped = open_image("stripped");
		assert_int_equal(image_code_kind(stripped, pool, NULL), CODE_UNMARKED);
	}
}

static void exidx_gives_landing_pads_and_only_true_functions(void **state)
{
	const char *modes[] = { "-marm", "-mthumb" };
	for (unsigned mode = 0; mode < COUNT(modes); mode++) {
		run(ARM "g++ -static %s $FIXTURES/throwing.cc -o whole && " ARM
			"strip whole -o stripped",
		    modes[mode]);
		SCOPED(image) struct image *whole = open_image("whole");
		SCOPED(image) struct image *image = open_image("stripped");
		uint64_t after_call = number_from(ARM "objdump -d --disassemble=guarded whole | "
						      "awk '/bl.*<fail>/ { getline; print $1 }'");
		uint64_t pad = image_landing_pad(image, after_call | mode);
		assert_in_range(pad, after_call + 2, value_of("whole", "in_handler"));
		assert_int_equal(pad & 1, mode);
		assert_true(image_has_exception_table(image, after_call));
		assert_false(image_has_exception_table(image, image_lookup(whole, "main")));
		assert_true(
			image_is_signal_frame(image, image_lookup(whole, "__default_sa_restorer")));

		assert_int_equal(symbol_at(image, symbol_named(whole, "guarded")->address)->source,
				 SOURCE_EXIDX);
		const struct symbol_table *table = image_symbols(image, SEARCH_FILE);
		assert_true(table->count > 100);
		for (const struct symbol *found = table->symbols;
		     found < table->symbols + table->count; found++) {
			const struct symbol *real = symbol_at(whole, found->address);
			assert_true(real && real->name && !found->name);
			assert_int_equal(found->mode, real->mode);
		}
		assert_string_equal(warnings, "");
	}
}

static bool read_stack(void *context, uint64_t address, void *out, size_t size)
{
	const struct buffer *file = context;
	uint64_t offset = address - ((const struct snapshot *)file->bytes)->sp;
	size_t held = file->size - sizeof(struct snapshot);
	if (offset > held || size > held - offset)
		return false;
	memcpy(out, file->bytes + sizeof(struct snapshot) + offset, size);
	return true;
}

/// The functions from where `command` trapped out to main, with `!` after one that was interrupted.
static void assert_frames(const char *command, const char *expected)
{
	run("%s >snapshot", command);
	SCOPED(buffer) struct buffer file = read_file("snapshot"), names = { 0 };
	SCOPED(image) struct image *image = open_image("program");
	const struct snapshot *snapshot = (const struct snapshot *)file.bytes;
	struct machine_frame frame = { snapshot->pc, .known = UINT32_MAX, .interrupted = true };
	memcpy(frame.general, snapshot->general, sizeof(frame.general));
	struct frame_source source = { 0, UINT64_C(0xffff) << 48, read_stack, &file };
	struct pointee function;
	do {
		const char *name = "?";
		if (image_is_signal_frame(image, frame.pc))
			name = "trampoline";
		else if (image_pointee_at(image, frame.pc, &function))
			name = function.name;
		buffer_printf(&names, "%s%s ", name, frame.interrupted ? "!" : "");
	} while (!strstr(buffer_text(&names), "main ") &&
		 image_step_frame(image, &source, &frame) == FRAME_STEPPED);
	assert_string_equal(buffer_text(&names), expected);
}

#define CHAIN "leaf! with_alloca with_large_frame with_floats handler "

static void stacks_unwind_by_each_kind_of_table(void **state)
{
	static const struct {
		const char *compiler, *runner, *frames;
	} ways[] = {
		{ "gcc", "", CHAIN "main " },
		{ "i686-linux-gnu-gcc", "qemu-i386", CHAIN "main " },
		{ "aarch64-linux-gnu-gcc -mbranch-protection=standard", "qemu-aarch64",
		  CHAIN "main " },
		{ "riscv64-linux-gnu-gcc -fasynchronous-unwind-tables", "qemu-riscv64",
		  CHAIN "main " },
		{ "riscv64-linux-gnu-gcc -g -gz", "qemu-riscv64", CHAIN "main " },
		{ ARM "gcc -marm -funwind-tables", "qemu-arm", CHAIN "main " },
		{ ARM "gcc -mthumb -funwind-tables", "qemu-arm", CHAIN "main " },
		{ ARM "gcc -g", "qemu-arm", CHAIN "main " },
		{ ARM "gcc", "qemu-arm", "leaf! " },
	};
	for (size_t i = 0; i < COUNT(ways); i++) {
		run("%s -O2 -static $FIXTURES/snapshot.c -o program", ways[i].compiler);
		SCOPED(heap) char *command = text_format("%s ./program", ways[i].runner);
		assert_frames(command, ways[i].frames);
	}
}

static void stacks_unwind_through_a_signal(void **state)
{
	run("gcc -O2 -static $FIXTURES/snapshot.c -o program");
	assert_frames("./program signal", CHAIN "trampoline kill! main ");
	run(ARM "gcc -O2 -funwind-tables -static $FIXTURES/snapshot.c -o program");
	assert_frames("qemu-arm ./program signal", CHAIN "trampoline kill! main ");
}

static void a_leaf_whose_frame_size_comes_early_is_a_function(void **state)
{
	run("echo '.type leaf, %%function; leaf: .cfi_startproc; .cfi_def_cfa_offset 16;"
	    "stp x0, x1, [sp, -16]!; 1: add sp, sp, 16; ret; .cfi_endproc;"
	    "part: .cfi_startproc; .cfi_def_cfa_offset 16; b 1b; .cfi_endproc' >leaf.s && "
	    "aarch64-linux-gnu-gcc -shared leaf.s -o leaf && aarch64-linux-gnu-strip leaf -o bare");
	SCOPED(image) struct image *image = open_image("bare");
	assert_int_equal(symbol_at(image, address_of("leaf", "leaf"))->kind, SYMBOL_FUNCTION);
	assert_int_equal(symbol_at(image, address_of("leaf", "part"))->kind, SYMBOL_FRAGMENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_and_imports_are_read),
		cmocka_unit_test(a_program_with_no_unwind_tables_is_not_taken_for_stripped),
		cmocka_unit_test(mapping_symbols_tell_code_from_data),
		cmocka_unit_test(exidx_gives_landing_pads_and_only_true_functions),
		cmocka_unit_test(a_leaf_whose_frame_size_comes_early_is_a_function),
		cmocka_unit_test(stacks_unwind_by_each_kind_of_table),
		cmocka_unit_test(stacks_unwind_through_a_signal),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
